#include "frozen.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "fanout.hpp"
#include "incidents.hpp"

namespace dagward::engine {
namespace {

constexpr int kHoldsUntilFrozen = 3;
constexpr std::size_t kMostFrozenNamed = 10;

std::string cursor_subject(std::string_view name) { return fmt::format("the cursor {}", name); }

std::string output_subject(const Expectation& expected, std::string_view task) {
  return fmt::format("the output {} of {}", expected.output, task);
}

/// A check looks at every instance of a task, so the more there are, the longer it waits for further changes.
Duration pause_between_checks(const DagState& dag, const Task& task) {
  if (!task.fans_out()) return {};
  const auto baseline = dag.baselines.find(task.id);
  const std::int64_t latest = baseline == dag.baselines.end() ? 0 : std::ssize(baseline->second.parts);
  return std::max<Duration>(1s, std::max(latest, count_instances(task)) * 100us);
}

void check_soon(State& state, const DagState& dag, std::string subject, bool at_once) {
  const auto watched = dag.watched_values.find(subject);
  if (watched == dag.watched_values.end()) return;
  const Duration pause = at_once ? 0s : pause_between_checks(dag, dag.definition->tasks[watched->second.task]);
  state.frozen_checks.bring_forward({dag.record.id, IncidentKind::Frozen, std::move(subject)},
                                    pause == 0s ? Time() : state.now.wall + pause);
}

/// Looks at one cursor or output in each instance of its task.
class FrozenCheck {
 public:
  FrozenCheck(State& state, const DagState& dag, WatchedValue watched)
      : state_(state),
        dag_(dag),
        task_(dag.definition->tasks[watched.task]),
        expected_(watched.expectation ? &task_.expect[*watched.expectation] : nullptr),
        now_(state.now.wall) {}

  void carry_out(const Topic& topic) {
    const std::string& family = expected_ != nullptr ? task_.id : task_.cursor->name;
    std::vector<std::string> frozen;
    std::vector<std::string> signatures;
    Trouble trouble;
    for (const std::string& part : parts_of(dag_, task_)) {
      auto cause = expected_ != nullptr ? check_output(family + part) : check_cursor(family + part);
      if (!cause) continue;
      if (frozen.empty()) trouble.cause = std::move(*cause);
      frozen.push_back(family + part);
      if (!part.empty() && signatures.size() < kMostFrozenNamed) signatures.push_back(part);
    }
    state_.frozen_checks.set(topic, next_ ? std::max(*next_, now_ + pause_between_checks(dag_, task_)) : next_);
    if (frozen.empty())
      return resolve(state_, topic, fmt::format("{}: {} is no longer frozen", topic.dag, topic.subject));

    trouble.summary =
        fmt::format("{} is frozen: {} stands still", topic.dag,
                    expected_ != nullptr ? output_subject(*expected_, frozen.front()) : cursor_subject(frozen.front()));
    if (frozen.size() > 1)
      trouble.notes = {fmt::format("So do {}.", some_of(std::span(frozen).subspan(1), kMostFrozenNamed - 1))};
    if (expected_ == nullptr) {
      trouble.steps = {
          {"See its history", fmt::format("dagward cursor history {} {}", topic.dag, shell_word(frozen.front()))}};
    }
    trouble.steps.push_back({"See the runs", "dagward runs " + topic.dag});
    raise(state_, topic, std::move(trouble), signatures);
  }

 private:
  /// Says how the value stands still; nothing until it has done so for longer than `limit`.
  std::optional<std::string> standstill(std::string_view value, Time changed_at, Duration limit) {
    const Time since = std::max(changed_at, dag_.record.watched_since.value_or(now_));
    if (since + limit <= now_) {
      return fmt::format("has been {} for {}, and its changes_within is {}", in_quotes(value), brief(now_ - since),
                         format_duration(limit));
    }
    next_ = std::min(since + limit, next_.value_or(Time::max()));
    return std::nullopt;
  }

  std::optional<std::string> check_cursor(const std::string& name) {
    const auto stored = dag_.cursors.find(name);
    const CursorRecord cursor = stored == dag_.cursors.end() ? CursorRecord() : stored->second;
    const std::string value = cursor.value.value_or(task_.cursor->initial);
    if (cursor.held_back >= kHoldsUntilFrozen) {
      return fmt::format(
          "{} runs in a row have held it back at {}, as a task downstream was skipped or allowed to fail",
          cursor.held_back, in_quotes(value));
    }
    if (!task_.cursor->changes_within) return std::nullopt;
    const auto how = standstill(value, cursor.changed_at, *task_.cursor->changes_within);
    return how ? std::optional("it " + *how) : std::nullopt;
  }

  std::optional<std::string> check_output(const std::string& name) {
    const auto baseline = dag_.baselines.find(name);
    if (baseline == dag_.baselines.end() || !baseline->second.outputs.contains(expected_->output)) return std::nullopt;
    const OutputHistory& history = baseline->second.outputs.at(expected_->output);
    const auto how = standstill(history.latest, history.unchanged_since, *expected_->changes_within);
    return how ? std::optional(expected_->output + " " + *how) : std::nullopt;
  }

  State& state_;
  const DagState& dag_;
  const Task& task_;
  const Expectation* expected_;  ///< Null for the task's cursor.
  Time now_;
  std::optional<Time> next_;
};

}  // namespace

void list_watched_values(DagState& dag) {
  dag.watched_values.clear();
  for (const TaskIndex index : dag.watched_tasks) {
    const Task& task = dag.definition->tasks[index];
    if (task.cursor) dag.watched_values[cursor_subject(task.cursor->name)] = {index};
    for (std::size_t each = 0; each < task.expect.size(); ++each) {
      if (task.expect[each].changes_within)
        dag.watched_values[output_subject(task.expect[each], task.id)] = {index, each};
    }
  }
}

void check_frozen(State& state, const Topic& topic) {
  const DagState& dag = state.dags.at(topic.dag);
  if (dag.record.retired_at || !dag.definition) return;
  if (const auto watched = dag.watched_values.find(topic.subject); watched != dag.watched_values.end()) {
    FrozenCheck(state, dag, watched->second).carry_out(topic);
  } else {
    resolve(state, topic, fmt::format("{}: {} is no longer frozen", topic.dag, topic.subject));
  }
}

void check_all_frozen(State& state, const DagState& dag) {
  for (const auto& [subject, watched] : dag.watched_values)
    check_frozen(state, {dag.record.id, IncidentKind::Frozen, subject});
  for (const Topic& topic : open_topics(state, dag.record.id, IncidentKind::Frozen)) {
    if (!dag.watched_values.contains(topic.subject)) check_frozen(state, topic);
  }
}

void note_cursor_change(State& state, const DagState& dag, std::string_view name) {
  check_soon(state, dag, cursor_subject(family_of(name)), false);
}

void note_task_change(State& state, const DagState& dag, const Task& task, bool at_once) {
  if (task.cursor) check_soon(state, dag, cursor_subject(task.cursor->name), at_once);
  for (const Expectation& expected : task.expect) {
    if (expected.changes_within) check_soon(state, dag, output_subject(expected, task.id), at_once);
  }
}

}  // namespace dagward::engine
