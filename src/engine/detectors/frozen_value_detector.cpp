#include "engine/detectors/frozen_value_detector.hpp"

#include <fmt/core.h>

#include "dagward/model/definition/instances.hpp"
#include "dagward/model/text.hpp"
#include "engine/detectors/event_reports.hpp"
#include "engine/incidents/time_in_words.hpp"

namespace dagward::engine {
namespace {

constexpr int kHoldsUntilFrozen = 3;
constexpr std::size_t kMostFrozenNamed = 10;

std::string cursor_subject(std::string_view name) { return fmt::format("the cursor {}", name); }

std::string output_subject(const Expectation& expected, std::string_view task) {
  return fmt::format("the output {} of {}", expected.output, task);
}

IncidentDetails describe_frozen(const std::string& dag, const Expectation* output,
                                const std::vector<std::string>& names, std::string cause) {
  IncidentDetails trouble{.summary = fmt::format("{} is frozen: {} stands still", dag,
                                                 output != nullptr ? output_subject(*output, names.front())
                                                                   : cursor_subject(names.front())),
                          .cause = std::move(cause)};
  if (names.size() > 1)
    trouble.notes = {fmt::format("So do {}.", some_of(std::span(names).subspan(1), kMostFrozenNamed - 1))};
  if (output == nullptr)
    trouble.steps = {{"See its history", fmt::format("dagward cursor history {} {}", dag, shell_word(names.front()))}};
  trouble.steps.push_back({"See the runs", "dagward runs " + dag});
  return trouble;
}

}  // namespace

void FrozenValueDetector::list_values(const DagEntry& dag) {
  values_.erase(dag.id());
  for (const TaskIndex index : dag.watched_tasks) {
    const Task& task = dag.definition->tasks[index];
    if (task.extras->cursor) values_[dag.id()][cursor_subject(task.extras->cursor->name)] = {dag.definition, &task};
    for (const Expectation& output : task.extras->expect) {
      if (output.changes_within) values_[dag.id()][output_subject(output, task.id)] = {dag.definition, &task, &output};
    }
  }
}

const FrozenValueDetector::WatchedValue* FrozenValueDetector::find(const std::string& dag,
                                                                   const std::string& subject) const {
  const auto of_dag = values_.find(dag);
  if (of_dag == values_.end()) return nullptr;
  const auto found = of_dag->second.find(subject);
  return found == of_dag->second.end() ? nullptr : &found->second;
}

// A check looks at every instance of a task, so the more instances there are, the longer the pause between checks.
Duration FrozenValueDetector::pause_between_checks(const std::string& dag, const Task& task) const {
  if (!task.fans_out()) return {};
  const Baseline* baseline = baselines_.find(dag, task.id);
  const std::int64_t latest = baseline == nullptr ? 0 : std::ssize(baseline->parts);
  return std::max<Duration>(1s, std::max(latest, count_instances(task)) * 100us);
}

void FrozenValueDetector::check_soon(const std::string& dag, std::string subject, bool at_once) {
  const WatchedValue* value = find(dag, subject);
  if (value == nullptr) return;
  const Duration pause = at_once ? 0s : pause_between_checks(dag, *value->task);
  checks_.bring_forward({dag, IncidentKind::Frozen, std::move(subject)},
                        pause == 0s ? Time() : context_.now.wall + pause);
}

void FrozenValueDetector::note_moved_cursor(const CursorMoved& cursor) {
  check_soon(cursor.dag, cursor_subject(family_of(cursor.name)), false);
}

void FrozenValueDetector::note_task_change(const std::string& dag, const Task& task, bool is_final) {
  if (task.extras->cursor) check_soon(dag, cursor_subject(task.extras->cursor->name), is_final);
  for (const Expectation& output : task.extras->expect) {
    if (output.changes_within) check_soon(dag, output_subject(output, task.id), is_final);
  }
}

FrozenValueDetector::Finding FrozenValueDetector::look_at_age(const DagEntry& dag, std::string_view what,
                                                              std::string_view value, Time changed_at,
                                                              Duration limit) const {
  const Time now = context_.now.wall;
  const Time since = std::max(changed_at, dag.record.watched_since.value_or(now));
  if (since + limit > now) return {.frozen_at = since + limit};
  return {fmt::format("{} has been {} since {}, and its changes_within is {}", what, in_quotes(value),
                      time_in_words(since, *dag.definition), format_duration(limit))};
}

FrozenValueDetector::Finding FrozenValueDetector::look_at_cursor(const DagEntry& dag, const CursorSpec& spec,
                                                                 const std::string& name) const {
  const CursorRecord cursor = cursors_.get(dag.id(), name);
  const std::string value = cursor.value.value_or(spec.initial);
  if (cursor.held_back >= kHoldsUntilFrozen) {
    return {fmt::format("{} runs in a row have held it back at {}, as a task downstream was skipped or allowed to fail",
                        cursor.held_back, in_quotes(value))};
  }
  return spec.changes_within ? look_at_age(dag, "it", value, cursor.changed_at, *spec.changes_within) : Finding();
}

FrozenValueDetector::Finding FrozenValueDetector::look_at_output(const DagEntry& dag, const Expectation& output,
                                                                 const std::string& task) const {
  const Baseline* baseline = baselines_.find(dag.id(), task);
  if (baseline == nullptr || !baseline->outputs.contains(output.output)) return {};
  const OutputHistory& history = baseline->outputs.at(output.output);
  return look_at_age(dag, output.output, history.latest, history.unchanged_since, *output.changes_within);
}

void FrozenValueDetector::check(const IncidentKey& key) {
  const DagEntry& dag = dags_.at(key.dag);
  if (dag.is_retired() || !dag.definition) return;
  if (!context_.limits.follows_schedules) return incidents_.resolve(key, resolved_by_schedules_off(dag));
  const WatchedValue* value = find(key.dag, key.subject);
  const auto resolve = [&] {
    incidents_.resolve(key, fmt::format("{}: {} is no longer frozen", key.dag, key.subject));
  };
  if (value == nullptr) return resolve();

  std::vector<std::string> frozen;
  std::vector<std::string> signatures;
  std::string cause;
  std::optional<Time> next;
  for (const std::string& part : baselines_.parts_of(key.dag, *value->task)) {
    const Task& task = *value->task;
    const std::string name = (value->output != nullptr ? task.id : task.extras->cursor->name) + part;
    Finding finding = value->output != nullptr ? look_at_output(dag, *value->output, name)
                                               : look_at_cursor(dag, *task.extras->cursor, name);
    next = earliest({next, finding.frozen_at});
    if (!finding.cause) continue;
    if (frozen.empty()) cause = std::move(*finding.cause);
    frozen.push_back(name);
    if (!part.empty() && signatures.size() < kMostFrozenNamed) signatures.push_back(part);
  }
  checks_.set(key, next ? std::max(*next, context_.now.wall + pause_between_checks(key.dag, *value->task)) : next);
  if (frozen.empty()) return resolve();
  incidents_.raise(key, describe_frozen(key.dag, value->output, frozen, std::move(cause)), signatures);
}

void FrozenValueDetector::check_all(const std::string& dag) {
  if (const auto of_dag = values_.find(dag); of_dag != values_.end()) {
    for (const auto& [subject, value] : of_dag->second) check({dag, IncidentKind::Frozen, subject});
  }
  for (const IncidentKey& key : incidents_.open_keys(dag, IncidentKind::Frozen)) {
    if (find(dag, key.subject) == nullptr) check(key);
  }
}

void FrozenValueDetector::check_due() {
  while (const auto key = checks_.take_due(context_.now.wall)) check(*key);
}

}  // namespace dagward::engine
