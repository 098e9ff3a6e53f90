#include "engine/catalog/called_tasks.hpp"

#include <set>

namespace dagward::engine {

bool any_task_or_callee(std::span<const Task> tasks, const DagRegistry& dags, bool (*holds)(const Task&)) {
  std::set<std::string_view> seen;
  for (std::vector<std::span<const Task>> open{tasks}; !open.empty();) {
    const std::span<const Task> next = open.back();
    open.pop_back();
    for (const Task& task : next) {
      if (holds(task)) return true;
      const auto callee = task.extras->call.empty() ? dags.all().end() : dags.all().find(task.extras->call);
      if (callee != dags.all().end() && callee->second.definition && seen.insert(task.extras->call).second)
        open.emplace_back(callee->second.definition->tasks);
    }
  }
  return false;
}

}  // namespace dagward::engine
