#include "dagward/model/answers/summaries.hpp"

namespace dagward {

Outline outline_of(const Dag& dag) {
  Outline outline{.task_count = dag.tasks.size()};
  for (const Task& task : std::span(dag.tasks).first(std::min(dag.tasks.size(), kMostOutlinedTasks))) {
    TaskOutline& added = outline.tasks.emplace_back(TaskOutline{.id = task.id, .fans_out = task.fans_out()});
    for (const TaskIndex need : task.needs) added.needs.push_back(dag.tasks[need].id);
  }
  return outline;
}

void ChangeNotice::add(const ChangeNotice& more) {
  constexpr std::size_t kMostListed = 100;
  if (!all) {
    dags.insert(more.dags.begin(), more.dags.end());
    runs.insert(more.runs.begin(), more.runs.end());
    incidents = incidents || more.incidents;
  }
  if (more.all || dags.size() > kMostListed || runs.size() > kMostListed) *this = {.all = true, .incidents = true};
}

}  // namespace dagward
