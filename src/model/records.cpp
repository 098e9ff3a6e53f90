#include "dagward/model/records.hpp"

#include "dagward/model/definition/instances.hpp"

namespace dagward {

void FirstRecords::make(const std::function<void(TaskRecord)>& take, TaskIndex first) const {
  const std::vector<Task>& tasks = definition->tasks;
  const auto size = static_cast<TaskIndex>(tasks.size());
  const auto lists_instances = [](const Task& task) { return task.fans_out() && !is_made_at_run_time(task); };
  for (TaskIndex task = first; task < size; ++task) {
    const auto instances = static_cast<TaskIndex>(lists_instances(tasks[task]) ? count_instances(tasks[task]) : 0);
    take({.run = run, .index = task, .id = tasks[task].id, .instances = instances});
  }
  TaskIndex next = size;
  for (TaskIndex task = first; task < size; ++task) {
    if (!lists_instances(tasks[task])) continue;
    TaskIndex place = 0;
    each_instance(axes_of(tasks[task]), [&](const std::string& part, const std::vector<std::string>& values) {
      take({.run = run,
            .index = next++,
            .id = tasks[task].id + part,
            .part_of = task,
            .place = place++,
            .values = values});
    });
  }
}

}  // namespace dagward
