#include "engine/graph/instances.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "dagward/model/definition/instances.hpp"
#include "dagward/model/invariant.hpp"
#include "dagward/model/text.hpp"
#include "engine/graph/references.hpp"
#include "engine/graph/work_done.hpp"

namespace dagward::engine {
namespace {

Result<std::vector<Axis>> made_axes(const Run& run, TaskIndex task) {
  std::vector<Axis> axes = run.spec(task).extras->matrix;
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

/// Gives a task its instances at run time. After a retry, an instance that comes again keeps its record, and with it
/// its earlier attempts and logs.
class GroupMaker {
 public:
  GroupMaker(Run& run, TaskIndex task) : run_(run), task_(task) {
    for (const TaskIndex index : run.left_out[task]) earlier_.emplace(run.tasks[index].record.id, index);
  }

  void add(const std::string& part, const std::vector<std::string>& values) {
    const std::string id = run_.spec(task_).id + part;
    const auto found = earlier_.find(id);
    const auto index = found != earlier_.end() ? found->second : static_cast<TaskIndex>(run_.tasks.size());
    if (found == earlier_.end())
      run_.tasks.push_back({{.run = run_.record.id, .index = index, .id = id, .part_of = task_}});
    TaskRecord& record = run_.tasks[index].record;
    record.state = TaskState::Pending;
    record.place = static_cast<TaskIndex>(group_.instances.size());
    record.values = values;
    run_.tasks[index].unproven_followers = static_cast<std::uint32_t>(run_.followers_of(task_).size());
    group_.instances.push_back(index);
  }

  std::vector<TaskIndex> finish() {
    if (group_.instances.empty()) return {};
    group_.open = std::ssize(group_.instances);
    run_.instance_count += group_.open - 1;
    run_.tasks[task_].record.instances = static_cast<TaskIndex>(group_.open);
    return run_.groups.emplace(task_, std::move(group_)).first->second.instances;
  }

 private:
  Run& run_;
  TaskIndex task_;
  std::unordered_map<std::string_view, TaskIndex> earlier_;
  InstanceGroup group_;
};

}  // namespace

void add_records(StoredRun& run, TaskIndex first) {
  const auto add = [&](TaskRecord record) {
    invariant(record.index == run.tasks.size(), "tasks are added only to a run that has no instances");
    run.tasks.push_back(std::move(record));
  };
  FirstRecords{run.record.id, run.definition}.make(add, first);
}

void gather_groups(Run& run) {
  for (TaskIndex task = 0; task < run.definition->tasks.size(); ++task) {
    if (const auto source = run.spec(task).each) run.followers[*source].push_back(task);
  }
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
  // The followers get their instances next, and cannot fail in that.
  std::int64_t others = run.instance_count - 2;
  for (const TaskIndex follower : all_followers(run, task)) {
    others += count_instances(*axes);
    if (auto problem = instances_problem(run.spec(follower).id, *axes, others--)) return std::unexpected(*problem);
  }
  GroupMaker maker(run, task);
  each_instance(*axes, std::bind_front(&GroupMaker::add, &maker));
  return maker.finish();
}

std::vector<TaskIndex> copy_instances(Run& run, TaskIndex follower) {
  const TaskIndex source = *run.spec(follower).each;
  GroupMaker maker(run, follower);
  for (const TaskIndex instance : run.groups.at(source).instances) {
    const TaskRecord& record = run.tasks[instance].record;
    maker.add(record.id.substr(run.spec(source).id.size()), record.values);
  }
  return maker.finish();
}

std::vector<TaskIndex> all_followers(const Run& run, TaskIndex task) {
  std::vector<TaskIndex> found{task};
  for (std::size_t next = 0; next < found.size(); ++next)
    std::ranges::copy(run.followers_of(found[next]), std::back_inserter(found));
  found.erase(found.begin());
  return found;
}

InstanceTable::InstanceTable(const StoredRun& run) : run_(run), members_(run.definition->tasks.size()) {
  for (TaskIndex task = 0; task < members_.size(); ++task)
    members_[task].assign(std::max<TaskIndex>(run.tasks[task].instances, 1), task);
  for (const TaskRecord& record : run.tasks) {
    if (record.place) members_[record.spec()].at(*record.place) = record.index;
  }
}

TaskIndex InstanceTable::need_of(TaskIndex member, TaskIndex need) const {
  const TaskRecord& record = run_.tasks[member];
  // A retry may just have given the task another source, with other instances.
  const bool has_own =
      need == run_.definition->tasks[record.spec()].each && record.place && *record.place < run_.tasks[need].instances;
  return has_own ? members_[need][*record.place] : need;
}

// The tasks downstream must be held back if any instance would hold them back, so the worst instance counts.
TaskState sum_up_instances(Run& run, TaskIndex task) {
  const auto weight = [&](TaskIndex instance) {
    const TaskRecord& record = run.tasks[instance].record;
    if (counts_as_failure(run.spec(task), record)) return record.state == TaskState::Failed ? 5 : 4;
    if (record.state == TaskState::Cancelled) return 3;
    if (record.state == TaskState::Skipped) return 2;
    return record.state == TaskState::Failed ? 1 : 0;
  };
  const TaskRecord& worst = run.tasks[std::ranges::max(run.groups.at(task).instances, {}, weight)].record;
  run.tasks[task].record.reason = worst.reason;
  return worst.state;
}

}  // namespace dagward::engine
