#include "engine/cursors/baselines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "dagward/model/definition/instances.hpp"
#include "dagward/model/text.hpp"

namespace dagward::engine {
namespace {

constexpr std::size_t kFewestDurations = 3;

/// A matrix that is made at run time keeps the history of at most this many instances that it no longer has.
constexpr std::size_t kMostAbsent = 10'000;

const std::string kOfBackfill = "backfill: ";

std::string key_of(const RunRecord& run, const std::string& task) {
  return loads_history(run) ? kOfBackfill + task : task;
}

void note_value(OutputHistory& history, std::string_view output, Time now) {
  const std::string_view value = trim(output);
  if (const auto number = parse_number(value)) remember(history.values, static_cast<double>(*number));
  if (std::exchange(history.checksum, checksum(value)) == checksum(value)) return;
  history.latest = one_line(value, 100);
  history.unchanged_since = now;
}

}  // namespace

std::string part_of_name(const std::string& name) { return name.substr(family_of(name).size()); }

std::string label_of_part(const std::string& part) { return part.empty() ? "" : part.substr(1, part.size() - 2); }

TaskBaselines::TaskBaselines(Context& context, std::vector<Baseline> stored) : context_(context) {
  for (Baseline& baseline : stored) by_dag_[baseline.dag].emplace(baseline.task, std::move(baseline));
}

const Baseline* TaskBaselines::find(const std::string& dag, const std::string& task) const {
  const auto of_dag = by_dag_.find(dag);
  if (of_dag == by_dag_.end()) return nullptr;
  const auto found = of_dag->second.find(task);
  return found == of_dag->second.end() ? nullptr : &found->second;
}

const Baseline* TaskBaselines::find(const RunRecord& run, const std::string& task) const {
  return find(run.dag, key_of(run, task));
}

std::optional<Duration> TaskBaselines::usual_duration(const RunRecord& run, const std::string& task) const {
  const Baseline* baseline = find(run, task);
  if (baseline == nullptr || baseline->seconds.size() < kFewestDurations) return std::nullopt;
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(median(baseline->seconds)));
}

std::vector<std::string> TaskBaselines::parts_of(const std::string& dag, const Task& task) const {
  if (!task.fans_out()) return {""};
  if (is_made_at_run_time(task)) {
    const Baseline* baseline = find(dag, task.id);
    return baseline == nullptr ? std::vector<std::string>() : baseline->parts;
  }
  std::vector<std::string> parts;
  each_instance(axes_of(task), [&](const std::string& part, const auto&) { parts.push_back(part); });
  return parts;
}

void TaskBaselines::add_readings(const DagEntry& dag, std::vector<OutputSample>& readings) const {
  const auto read = [&](const Task& task, const std::string& part) {
    const Baseline* baseline = find(dag.id(), task.id + part);
    if (baseline == nullptr) return;
    for (const Expectation& expected : task.extras->expect) {
      const auto history = baseline->outputs.find(expected.output);
      if (history == baseline->outputs.end() || !parse_number(history->second.latest) || history->second.values.empty())
        continue;
      readings.push_back({dag.id(), task.id, label_of_part(part), expected.output, history->second.values.back()});
    }
  };
  for (const TaskIndex index : dag.watched_tasks) {
    const Task& task = dag.definition->tasks[index];
    if (task.extras->expect.empty()) continue;
    for (const std::string& part : parts_of(dag.id(), task)) read(task, part);
  }
}

void TaskBaselines::learn_from_success(const RunRecord& run, const Task& spec, const TaskRecord& task, Duration took) {
  const std::string key = key_of(run, task.id);
  Baseline& baseline = by_dag_[run.dag][key];
  Baseline next{.dag = run.dag, .task = key, .seconds = baseline.seconds, .habits = baseline.habits};
  // Durations are kept in whole seconds, so that a quick task's baseline soon stops changing and costs no more writes.
  remember(next.seconds, static_cast<double>(std::max(std::chrono::floor<std::chrono::seconds>(took), 0s).count()));
  for (const Expectation& expected : spec.extras->expect) {
    OutputHistory& history = next.outputs[expected.output] = baseline.outputs[expected.output];
    note_value(history, task.outputs.at(expected.output), context_.now.wall);
  }
  if (std::exchange(baseline, next) != next) context_.batch.save(baseline);
}

void TaskBaselines::remember_parts(const RunRecord& run, const Task& spec, std::vector<std::string> parts) {
  const std::string key = key_of(run, spec.id);
  if (std::vector<std::string> absent = keys_under(run.dag, key + '['); absent.size() > kMostAbsent) {
    const std::set<std::string_view> present(parts.begin(), parts.end());
    std::erase_if(absent, [&](std::string_view each) { return present.contains(each.substr(key.size())); });
    if (absent.size() > kMostAbsent) forget(run.dag, absent);
  }
  // An empty list says nothing about which instances should be changing, so the earlier list is kept.
  if (loads_history(run) || parts.empty() || (!spec.extras->cursor && spec.extras->expect.empty())) return;
  Baseline& baseline = by_dag_[run.dag][key];
  const Baseline next{.dag = run.dag, .task = key, .parts = std::move(parts), .habits = baseline.habits};
  if (std::exchange(baseline, next) != next) context_.batch.save(next);
}

void TaskBaselines::restart(const RunRecord& run, const std::string& task, const Variables& outputs) {
  if (find(run, task) == nullptr) return;
  Baseline& baseline = by_dag_[run.dag][key_of(run, task)];
  for (auto& [name, history] : baseline.outputs) {
    history.values.clear();
    if (outputs.contains(name)) note_value(history, outputs.at(name), context_.now.wall);
  }
  context_.batch.save(baseline);
  context_.emit(DagChanged{run.dag});
}

void TaskBaselines::change_habits(const std::string& dag, const std::string& task,
                                  const std::function<void(Habits&)>& change) {
  Baseline& baseline = by_dag_[dag].try_emplace(task, Baseline{dag, task}).first->second;
  const Habits before = baseline.habits;
  change(baseline.habits);
  if (baseline.habits != before) context_.batch.save(baseline);
}

void TaskBaselines::change_all_habits(const std::string& dag, const std::string& task,
                                      const std::function<void(Habits&)>& change) {
  change_habits(dag, task, change);
  for (const std::string& instance : keys_under(dag, task + '[')) change_habits(dag, instance, change);
}

void TaskBaselines::forget_backfills(const std::string& dag) { forget(dag, keys_under(dag, kOfBackfill)); }

void TaskBaselines::rename(const DagRenamed& rename) {
  for (auto& [task, baseline] : std::exchange(by_dag_[rename.from], {})) {
    context_.batch.save(Baseline{rename.from, task});
    baseline.dag = rename.to;
    if (by_dag_[rename.to].try_emplace(task, baseline).second) context_.batch.save(baseline);
  }
}

void TaskBaselines::set_times_back(const std::string& dag) {
  for (auto& [task, baseline] : by_dag_[dag]) {
    for (auto& [name, history] : baseline.outputs) {
      if (history.unchanged_since <= context_.now.wall) continue;
      history.unchanged_since = context_.now.wall;
      context_.batch.save(baseline);
    }
  }
}

std::vector<std::string> TaskBaselines::keys_under(const std::string& dag, const std::string& start) {
  const auto& baselines = by_dag_[dag];
  std::vector<std::string> keys;
  for (auto each = baselines.lower_bound(start); each != baselines.end() && each->first.starts_with(start); ++each)
    keys.push_back(each->first);
  return keys;
}

// An empty row stands for a baseline that is gone, and retention deletes the row later.
void TaskBaselines::forget(const std::string& dag, const std::vector<std::string>& keys) {
  for (const std::string& key : keys) {
    by_dag_[dag].erase(key);
    context_.batch.save(Baseline{dag, key});
  }
}

}  // namespace dagward::engine
