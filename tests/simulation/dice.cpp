#include "simulation/dice.hpp"

namespace dagward::test {

Dag random_dag(Dice& dice, const std::string& id) {
  Dag dag{.id = id,
          .catchup = dice.any<Catchup>(),
          .max_active_runs = dice.between(1, 3),
          .max_active_tasks = dice.between(0, 3),
          .timeout = dice.percent(30) ? dice.up_to(5min) : 24h};
  if (dice.percent(70)) dag.schedules = {dice.percent(50) ? "every 1m" : "every 5m"};
  if (dice.percent(20)) dag.freshness = 10min;
  const auto size = static_cast<TaskIndex>(dice.between(1, 6));
  for (TaskIndex index = 0; index < size; ++index) {
    Task task{.id = "t" + std::to_string(index),
              .script = "x",
              .retries = dice.percent(40) ? dice.between(1, 2) : 0,
              .retry_delay = dice.percent(50) ? 0s : 20s,
              .fatal_exit_codes = {kFatalCode},
              .skip_exit_codes = {kSkipCode},
              .allow_failure = dice.percent(10),
              .memory = dice.percent(25) ? dice.between(1, 4) * kMiB : 0};
    for (TaskIndex need = 0; need < index; ++need) {
      if (dice.percent(40)) task.needs.push_back(need);
    }
    if (!task.needs.empty() && dice.percent(40)) task.when = dice.any<When>();
    if (dice.percent(20)) task.cursor = CursorSpec{.name = task.id, .initial = "0"};
    if (dice.percent(15)) task.expect = {{.output = "rows", .min = "1", .changes_within = 10min}};
    if (dice.percent(15)) task.slow_after = 1min;
    dag.tasks.push_back(std::move(task));
  }
  return dag;
}

}  // namespace dagward::test
