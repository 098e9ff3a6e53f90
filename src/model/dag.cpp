#include "dagward/model/dag.hpp"

#include <algorithm>

#include "dagward/model/text.hpp"

namespace dagward {

Successors successors_of(const Dag& dag) {
  Successors successors(dag.tasks.size());
  for (TaskIndex task = 0; task < dag.tasks.size(); ++task) {
    for (const TaskIndex need : dag.tasks[task].needs) successors[need].push_back(task);
  }
  return successors;
}

std::vector<TaskIndex> needs_first(const Dag& dag, const Successors& successors) {
  std::vector<TaskIndex> order;
  std::vector<std::size_t> open_needs(dag.tasks.size());
  for (TaskIndex task = 0; task < dag.tasks.size(); ++task) {
    open_needs[task] = dag.tasks[task].needs.size();
    if (open_needs[task] == 0) order.push_back(task);
  }
  for (std::size_t done = 0; done < order.size(); ++done) {
    for (const TaskIndex next : successors[order[done]]) {
      if (--open_needs[next] == 0) order.push_back(next);
    }
  }
  return order;
}

Duration retry_delay_after(const Task& task, int failures) {
  Duration delay = task.retry_delay;
  for (int i = 1; i < failures && delay > 0s && delay < task.max_retry_delay; ++i) delay *= 2;
  return std::min(delay, task.max_retry_delay);
}

std::int64_t source_checksum(const Dag& dag) { return static_cast<std::int64_t>(checksum(dag.source) | 1U); }

std::string run_timeout_cause(const Dag& dag) {
  return "the run passed its timeout of " + format_duration(dag.timeout);
}

}  // namespace dagward
