// The instances that a task gets while its run is going.

#include "dagward/model/definition/instances.hpp"
#include "engine/graph/instances.hpp"
#include "engine/run/task_sequencer.hpp"

namespace dagward::engine {

// Returns the reason if the matrix cannot be made.
std::optional<std::string> TaskSequencer::make_matrix(Run& run, TaskIndex task, Unblocked& unblocked) {
  const std::size_t earlier_records = run.tasks.size();
  const auto instances = make_instances(run, task);
  if (!instances) return instances.error();
  save_instances(run, task, *instances, earlier_records);
  if (instances->empty()) return std::nullopt;
  for (const TaskIndex follower : all_followers(run, task)) {
    make_follower(run, follower);
    if (run.tasks[follower].open_needs == 0) unblocked.push_back(follower);
  }
  return std::nullopt;
}

void TaskSequencer::make_follower(Run& run, TaskIndex task) {
  const std::size_t earlier_records = run.tasks.size();
  save_instances(run, task, copy_instances(run, task), earlier_records);
  context_.batch.save(run.tasks[task].record);
}

void TaskSequencer::save_instances(Run& run, TaskIndex task, const std::vector<TaskIndex>& instances,
                                   std::size_t earlier_records) {
  const Task& spec = run.spec(task);
  const auto since = run.tasks[task].record.since.or_else([&] { return run.record.since; });
  std::vector<std::string> parts;
  for (const TaskIndex index : instances) {
    TaskRecord& record = run.tasks[index].record;
    if (index >= earlier_records) record.since = since_.since_of(run.record, *run.definition, record, since);
    context_.batch.save(record);
    const std::string& part = parts.emplace_back(part_of_name(record.id));
    if (run.uses_cursors && spec.extras->cursor && spec.extras->cursor->changes_within)
      cursors_.watch_from_now(run.record.dag, spec.extras->cursor->name + part);
  }
  baselines_.remember_parts(run.record, spec, std::move(parts));
}

}  // namespace dagward::engine
