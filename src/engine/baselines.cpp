#include "baselines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "dagward/model/cursor.hpp"
#include "dagward/model/text.hpp"
#include "fanout.hpp"
#include "frozen.hpp"

namespace dagward::engine {
namespace {

constexpr std::size_t kRemembered = 10;
constexpr std::size_t kFewestDurations = 3;

/// Of a matrix that is made at run time, so many instances that no longer come keep their history.
constexpr std::size_t kMostAbsent = 10'000;

/// A backfill's runs are measured against each other, so that old data neither fails by today's levels nor lowers them.
const std::string kOfBackfill = "backfill: ";

std::string key_of(const RunRecord& run, const std::string& task) { return run.backfill ? kOfBackfill + task : task; }

void forget(State& state, DagState& dag, const std::vector<std::string>& keys) {
  for (const std::string& key : keys) {
    dag.baselines.erase(key);
    state.ledger.save(Baseline{dag.record.id, key});
  }
}

std::vector<std::string> keys_under(const DagState& dag, const std::string& start) {
  std::vector<std::string> keys;
  for (auto each = dag.baselines.lower_bound(start); each != dag.baselines.end() && each->first.starts_with(start);
       ++each)
    keys.push_back(each->first);
  return keys;
}

std::string without_brackets(const std::string& part) { return part.empty() ? "" : part.substr(1, part.size() - 2); }

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] / 2) + (values[values.size() / 2] / 2);
}

void remember(std::vector<double>& values, double value) {
  values.push_back(value);
  if (values.size() > kRemembered) values.erase(values.begin());
}

void note_value(OutputHistory& history, std::string_view output, Time now) {
  const std::string_view value = trim(output);
  if (const auto number = parse_number(value)) remember(history.values, static_cast<double>(*number));
  if (std::exchange(history.checksum, checksum(value)) == checksum(value)) return;
  history.latest = one_line(value, 100);
  history.unchanged_since = now;
}

/// Digits are compared exactly, since an id or a checksum may have more of them than any float holds.
bool is_equal(std::string_view value, std::string_view wanted) {
  if (!cursor_problem(CursorOrder::Number, value) && !cursor_problem(CursorOrder::Number, wanted)) {
    return !steps_back(CursorOrder::Number, value, wanted) && !steps_back(CursorOrder::Number, wanted, value);
  }
  return trim(value) == trim(wanted);
}

std::optional<std::string> violation(const Expectation& expected, std::string_view text,
                                     const std::vector<double>& earlier) {
  if (expected.equals && !is_equal(text, *expected.equals))
    return fmt::format("{}, and must be {}", in_quotes(text), in_quotes(*expected.equals));
  if (!expected.min && !expected.max && !expected.max_drop) return std::nullopt;
  const auto value = parse_number(text);
  if (!value) return in_quotes(text) + ", which is not a number";
  const std::string shown = one_line(trim(text), 60);
  if (expected.min && value < parse_number(*expected.min))
    return fmt::format("{}, below its min of {}", shown, *expected.min);
  if (expected.max && value > parse_number(*expected.max))
    return fmt::format("{}, above its max of {}", shown, *expected.max);
  if (!expected.max_drop || earlier.empty()) return std::nullopt;
  const double usual = median(earlier);
  const double fall = usual - static_cast<double>(*value);
  if (usual == 0 || 100 * fall <= *expected.max_drop * std::abs(usual)) return std::nullopt;
  return fmt::format("{}, which is {:.0f}% below its usual {:.10g}; its max_drop is {}%", shown,
                     100 * fall / std::abs(usual), usual, *expected.max_drop);
}

}  // namespace

std::optional<std::string> unmet_expectation(const Run& run, TaskIndex task, const Variables& outputs) {
  const Task& spec = run.spec(task);
  const auto baseline = run.dag->baselines.find(key_of(run.record, run.tasks[task].record.id));
  for (const Expectation& expected : spec.expect) {
    const auto output = outputs.find(expected.output);
    if (output == outputs.end()) {
      const auto names = std::views::keys(outputs);
      const std::vector<std::string_view> reported(names.begin(), names.end());
      const auto near = nearest(expected.output, reported);
      return fmt::format("it exited with 0, but never reported the output {} in $DAGWARD_OUTPUT{}", expected.output,
                         near ? ", only " + in_quotes(*near) : "");
    }
    const bool has_history = baseline != run.dag->baselines.end() && baseline->second.outputs.contains(expected.output);
    if (const auto wrong =
            violation(expected, output->second,
                      has_history ? baseline->second.outputs.at(expected.output).values : std::vector<double>())) {
      return fmt::format("it exited with 0, but {} is {}", expected.output, *wrong);
    }
  }
  return std::nullopt;
}

void note_readings(State& state, const Run& run, TaskIndex task, const Variables& outputs) {
  if (run.record.backfill) return;
  for (const Expectation& expected : run.spec(task).expect) {
    const auto output = outputs.find(expected.output);
    const auto number = output == outputs.end() ? std::nullopt : parse_number(output->second);
    if (!number) continue;
    state.ledger.effects().tally.readings.push_back({run.record.dag, run.spec(task).id,
                                                     without_brackets(part_of_name(run.tasks[task].record.id)),
                                                     expected.output, static_cast<double>(*number)});
  }
}

std::vector<Reading> Engine::readings() const {
  std::vector<Reading> readings;
  const auto read = [&](const DagState& dag, const Task& task, const std::string& part) {
    const auto baseline = dag.baselines.find(task.id + part);
    if (baseline == dag.baselines.end()) return;
    for (const Expectation& expected : task.expect) {
      const auto history = baseline->second.outputs.find(expected.output);
      if (history == baseline->second.outputs.end() || !parse_number(history->second.latest) ||
          history->second.values.empty())
        continue;
      readings.push_back(
          {dag.record.id, task.id, without_brackets(part), expected.output, history->second.values.back()});
    }
  };
  for (const auto& [id, dag] : state_->dags) {
    if (dag.record.retired_at) continue;
    for (const TaskIndex index : dag.watched_tasks) {
      const Task& task = dag.definition->tasks[index];
      if (task.expect.empty()) continue;
      for (const std::string& part : parts_of(dag, task)) read(dag, task, part);
    }
  }
  return readings;
}

void learn_from_success(State& state, Run& run, const AttemptRecord& attempt) {
  const Task& spec = run.spec(attempt.task);
  const std::string key = key_of(run.record, run.tasks[attempt.task].record.id);
  Baseline& baseline = run.dag->baselines[key];
  Baseline next{run.record.dag, key, baseline.seconds};
  // In whole seconds, so that a quick task's baseline soon stops changing and costs no more writes.
  const auto took =
      std::chrono::floor<std::chrono::seconds>(attempt.ended_at.value_or(attempt.started_at) - attempt.started_at);
  remember(next.seconds, static_cast<double>(std::max(took, 0s).count()));
  for (const Expectation& expected : spec.expect) {
    OutputHistory& history = next.outputs[expected.output] = baseline.outputs[expected.output];
    note_value(history, run.tasks[attempt.task].record.outputs.at(expected.output), state.now.wall);
  }
  if (std::exchange(baseline, next) != next) state.ledger.save(baseline);
  if (!spec.expect.empty() && !run.record.backfill) note_task_change(state, *run.dag, spec, false);
}

void remember_parts(State& state, Run& run, const Task& task, std::vector<std::string> parts) {
  DagState& dag = *run.dag;
  const std::string key = key_of(run.record, task.id);
  if (std::vector<std::string> absent = keys_under(dag, key + '['); absent.size() > kMostAbsent) {
    const std::set<std::string_view> present(parts.begin(), parts.end());
    std::erase_if(absent, [&](std::string_view each) { return present.contains(each.substr(key.size())); });
    if (absent.size() > kMostAbsent) forget(state, dag, absent);
  }
  // An empty list says nothing about which instances should be moving.
  if (run.record.backfill || parts.empty() || (!task.cursor && task.expect.empty())) return;
  for (const std::string& part : task.cursor ? std::span<const std::string>(parts) : std::span<const std::string>()) {
    // A new instance has not stood still for as long as its DAG has been there.
    const std::string name = task.cursor->name + part;
    const CursorRecord unset{.dag = dag.record.id, .name = name, .changed_at = state.now.wall};
    if (task.cursor->changes_within && dag.cursors.try_emplace(name, unset).second) state.ledger.save(unset);
  }
  const Baseline next{.dag = dag.record.id, .task = key, .parts = std::move(parts)};
  if (std::exchange(dag.baselines[key], next) != next) state.ledger.save(next);
}

void forget_backfill_baselines(State& state, DagState& dag) { forget(state, dag, keys_under(dag, kOfBackfill)); }

std::optional<Duration> usual_duration(const Run& run, TaskIndex task) {
  const DagState& dag = *run.dag;
  const auto baseline = dag.baselines.find(key_of(run.record, run.tasks[task].record.id));
  if (baseline == dag.baselines.end() || baseline->second.seconds.size() < kFewestDurations) return std::nullopt;
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(median(baseline->second.seconds)));
}

void restart_baseline(State& state, const RunRecord& run, const std::string& task, const Variables& outputs) {
  DagState& dag = state.dags.at(run.dag);
  const auto baseline = dag.baselines.find(key_of(run, task));
  if (baseline == dag.baselines.end()) return;
  for (auto& [name, history] : baseline->second.outputs) {
    history.values.clear();
    if (outputs.contains(name)) note_value(history, outputs.at(name), state.now.wall);
  }
  state.ledger.save(baseline->second);
  state.to_review.insert(dag.record.id);
}

void move_baselines(State& state, DagState& from, DagState& to) {
  for (auto& [task, baseline] : std::exchange(from.baselines, {})) {
    state.ledger.save(Baseline{from.record.id, task});
    baseline.dag = to.record.id;
    if (to.baselines.try_emplace(task, baseline).second) state.ledger.save(baseline);
  }
}

}  // namespace dagward::engine
