#include "engine/graph/instances.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "dagward/model/instances.hpp"
#include "dagward/model/text.hpp"
#include "engine/graph/references.hpp"
#include "engine/graph/work_done.hpp"

namespace dagward::engine {
namespace {

Result<std::vector<Axis>> made_axes(const Run& run, TaskIndex task) {
  std::vector<Axis> axes = run.spec(task).matrix;
  for (Axis& axis : axes) {
    if (axis.source.empty()) continue;
    const std::string source = std::exchange(axis.source, {});
    const auto text = fill_in(run, task, source, std::string::npos);
    auto values = text ? parse_axis(*text) : std::unexpected(text.error());
    if (!values) {
      return std::unexpected(
          fmt::format("its axis {} cannot be made from {}: {}", axis.name, one_line(trim(source)), values.error()));
    }
    axis.values = std::move(*values);
  }
  return axes;
}

}  // namespace

void add_records(StoredRun& run, TaskIndex first) {
  const auto specs = std::span(run.definition->tasks).subspan(first);
  auto rows = std::ssize(run.tasks);
  for (const Task& spec : specs) rows += spec.fans_out() ? 1 + count_instances(spec) : 1;
  run.tasks.reserve(static_cast<std::size_t>(rows));
  for (const Task& spec : specs)
    run.tasks.push_back({.run = run.record.id, .index = static_cast<TaskIndex>(run.tasks.size()), .id = spec.id});
  for (TaskIndex task = first; const Task& spec : specs) {
    if (spec.fans_out() && !is_made_at_run_time(spec)) {
      each_instance(axes_of(spec), [&](const std::string& part, const std::vector<std::string>& values) {
        const TaskIndex place = run.tasks[task].instances++;
        run.tasks.push_back({.run = run.record.id,
                             .index = static_cast<TaskIndex>(run.tasks.size()),
                             .id = spec.id + part,
                             .part_of = task,
                             .place = place,
                             .values = values});
      });
    }
    ++task;
  }
}

void gather_groups(Run& run) {
  for (const ActiveTask& task : run.tasks) {
    const TaskRecord& record = task.record;
    run.instance_count += record.is_listed() ? 1 : 0;
    if (record.instances > 0) run.groups[record.index].instances.resize(record.instances);
    if (record.part_of && !record.place) run.left_out[*record.part_of].push_back(record.index);
    if (!record.place) continue;
    InstanceGroup& group = run.groups.at(record.spec());
    group.instances.at(*record.place) = record.index;
    group.open += has_ended(record.state) ? 0 : 1;
  }
}

Result<std::vector<TaskIndex>> make_instances(Run& run, TaskIndex task) {
  const Task& spec = run.spec(task);
  const auto axes = made_axes(run, task);
  if (!axes) return std::unexpected(axes.error());
  if (auto problem = instances_problem(spec.id, *axes, run.instance_count - 1)) return std::unexpected(*problem);

  // After a retry, an instance that comes again keeps its record, and with it its earlier attempts and logs.
  std::unordered_map<std::string_view, TaskIndex> earlier;
  for (const TaskIndex index : run.left_out[task]) earlier.emplace(run.tasks[index].record.id, index);
  InstanceGroup group;
  each_instance(*axes, [&](const std::string& part, const std::vector<std::string>& values) {
    const auto found = earlier.find(spec.id + part);
    const auto index = found != earlier.end() ? found->second : static_cast<TaskIndex>(run.tasks.size());
    if (found == earlier.end()) {
      run.tasks.push_back({{.run = run.record.id, .index = index, .id = spec.id + part, .part_of = task}});
    }
    TaskRecord& record = run.tasks[index].record;
    record.state = TaskState::Pending;
    record.place = static_cast<TaskIndex>(group.instances.size());
    record.values = values;
    group.instances.push_back(index);
  });
  if (group.instances.empty()) return {};
  group.open = std::ssize(group.instances);
  run.instance_count += group.open - 1;
  run.tasks[task].record.instances = static_cast<TaskIndex>(group.open);
  return run.groups.emplace(task, std::move(group)).first->second.instances;
}

// The tasks downstream must be held back if any instance would hold them back, so the worst instance counts.
TaskState sum_up_instances(Run& run, TaskIndex task) {
  const auto weight = [&](TaskIndex instance) {
    const TaskRecord& record = run.tasks[instance].record;
    if (counts_as_failure(run.spec(task), record)) return 4;
    if (record.state == TaskState::Cancelled) return 3;
    if (record.state == TaskState::Skipped) return 2;
    return record.state == TaskState::Failed ? 1 : 0;
  };
  const TaskRecord& worst = run.tasks[std::ranges::max(run.groups.at(task).instances, {}, weight)].record;
  run.tasks[task].record.reason = worst.reason;
  return worst.state;
}

}  // namespace dagward::engine
