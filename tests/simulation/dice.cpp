#include "simulation/dice.hpp"

#include <algorithm>

#include "simulation/coverage.hpp"

namespace dagward::test {

namespace {

void add_pipeline_keys(Dice& dice, Task& task) {
  const int shape = dice.between(1, 10);
  const std::string upstream = task.needs.empty() ? "" : "t" + std::to_string(dice.among(task.needs));
  if (shape == 1) task.shards = dice.between(1, 3);
  if (shape == 2) task.extras.edit().matrix = {{"x", {"a", "b"}}};
  if (shape == 3 && !upstream.empty())
    task.extras.edit().matrix = {{.name = "x", .source = "${{ tasks." + upstream + ".items }}"}};
  if (task.fans_out() && dice.percent(50)) task.max_parallel = dice.between(1, 2);
  if (!upstream.empty() && dice.percent(20)) task.env = {{"ROWS", "${{ tasks." + upstream + ".rows }}"}};
  if (dice.percent(25)) task.extras.edit().pools["p"] = dice.between(1, 2);
  if (dice.percent(15)) task.extras.edit().pools["q"] = dice.between(1, 3);
  if (dice.percent(20)) task.priority = dice.between(-1, 1);
  if (dice.percent(8)) task.poll = 15s;
  if (dice.percent(7)) task.extras.edit().approval = "Go on?";
  if (task.poll || !task.extras->approval.empty()) task.timeout = dice.up_to(10min);
  if (!task.extras->approval.empty() && !task.extras->cursor && !task.poll && task.extras->expect.empty() &&
      dice.percent(50))
    task.script.clear();
}

/// Makes some tasks followers, joins or calls, with only the keys that the checker leaves such a task.
void add_links(Dice& dice, const Dag& dag, Task& task) {
  for (const TaskIndex need : task.needs) {
    if (dag.tasks[need].fans_out() && dice.percent(60)) task.each = need;
  }
  if (task.each && dice.percent(25)) task.max_parallel = dice.between(1, 2);
  const std::string callee = "dag" + std::to_string(dice.between(1, 3));
  if (callee > dag.id ? dice.percent(20) : callee < dag.id && dice.percent(2)) {
    task = {
        .id = task.id,
        .needs = task.needs,
        .when = task.when,
        .timeout = !task.extras->approval.empty() || dice.percent(30) ? dice.up_to(3min) : 24h,
        .allow_failure = task.allow_failure,
        .allow_skip = task.allow_skip,
        .max_parallel = task.max_parallel,
        .each = task.each,
        .extras = Shared(TaskExtras{.matrix = task.extras->matrix, .approval = task.extras->approval, .call = callee})};
  } else if (!task.needs.empty() && dice.percent(7)) {
    task = {.id = task.id, .needs = task.needs, .when = dice.percent(50) ? When::Success : When::NoFailure};
  }
}

Task random_task(Dice& dice, const Dag& dag) {
  const auto index = static_cast<TaskIndex>(dag.tasks.size());
  Task task{.id = "t" + std::to_string(index),
            .script = "x",
            .retries = dice.percent(40) ? dice.between(1, 2) : 0,
            .retry_delay = dice.percent(50) ? 0s : 20s,
            .allow_failure = dice.percent(10),
            .allow_skip = dice.percent(25),
            .memory = dice.percent(25) ? dice.between(1, 4) * kMiB : 0,
            .extras = Shared(TaskExtras{.fatal_exit_codes = {kFatalCode}, .skip_exit_codes = {kSkipCode}})};
  for (TaskIndex need = 0; need < index; ++need) {
    if (dice.percent(40)) task.needs.push_back(need);
  }
  if (!task.needs.empty() && dice.percent(40)) task.when = dice.any<When>();
  if (dice.percent(20)) task.extras.edit().cursor = CursorSpec{.name = task.id, .initial = "0"};
  if (dice.percent(15)) task.extras.edit().expect = {{.output = "rows", .min = "1", .changes_within = 10min}};
  if (dice.percent(15)) task.extras.edit().slow_after = 1min;
  add_pipeline_keys(dice, task);
  add_links(dice, dag, task);
  return task;
}

std::vector<std::string> random_schedules(Dice& dice) {
  if (dice.percent(30)) return {};
  return {dice.percent(50) ? "every 1m" : "every 5m"};
}

std::vector<Param> random_params(Dice& dice) {
  const std::string value = dice.percent(50) ? "a" : "b";
  return {{.name = "p", .fallback = value, .choices = {value, kOtherValue}}};
}

}  // namespace

Dag random_dag(Dice& dice, const std::string& id) {
  Dag dag{.id = id,
          .catchup = dice.any<Catchup>(),
          .max_active_runs = dice.between(1, 3),
          .max_active_tasks = dice.between(0, 3),
          .timeout = dice.percent(30) ? dice.up_to(5min) : 24h};
  dag.schedules = random_schedules(dice);
  if (dice.percent(20)) dag.freshness = 10min;
  for (const char* leader : {"dag1", "dag2"}) {
    if (id != leader && dice.percent(25)) dag.after.emplace_back(leader);
  }
  add_date_keys(dice, dag);
  const auto size = static_cast<TaskIndex>(dice.between(1, 6));
  for (TaskIndex index = 0; index < size; ++index) dag.tasks.push_back(random_task(dice, dag));
  if (dice.percent(20)) dag.params = random_params(dice);
  if (dag.schedules.empty() && dag.after.empty() && dice.percent(40)) dag.watch = "/in/*";
  return with_followers_settled(std::move(dag));
}

Dag edited_dag(Dice& dice, Dag dag) {
  const auto size = static_cast<TaskIndex>(dag.tasks.size());
  const auto index = static_cast<TaskIndex>(dice.next() % size);
  Task& task = dag.tasks[index];
  const int roll = dice.between(1, 7);
  if (roll <= 2 && size < 8) {
    dag.tasks.push_back(random_task(dice, dag));
  } else if (roll == 3 && size > 1) {
    dag.tasks.pop_back();
  } else if (roll == 4 && index > 0) {
    const auto need = static_cast<TaskIndex>(dice.next() % index);
    if (std::ranges::count(task.needs, need) == 0) task.needs.push_back(need);
  } else if (roll == 5) {
    dag.schedules = random_schedules(dice);
    dag.watch.clear();
  } else if (roll == 6) {
    dag.params = dice.percent(70) ? random_params(dice) : std::vector<Param>();
  } else {
    task.allow_skip = !task.allow_skip;
  }
  return with_followers_settled(std::move(dag));
}

Dag with_followers_settled(Dag dag) {
  for (Task& task : dag.tasks) {
    if (!task.each) continue;
    const Task& source = dag.tasks[*task.each];
    task.extras.edit().matrix = source.extras->matrix;
    task.shards = source.shards;
    if (!source.fans_out()) task.each.reset();
  }
  return dag;
}

}  // namespace dagward::test
