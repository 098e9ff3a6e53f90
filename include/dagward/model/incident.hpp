#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dagward/model/ids.hpp"
#include "dagward/model/states.hpp"
#include "dagward/model/time.hpp"

namespace dagward {

using IncidentId = std::int64_t;

enum class IncidentKind : std::uint8_t {
  Failed,
  Stale,
  Frozen,
  Broken,
  Slow,
  Missed,
  Orphaned,
  Approval,
  Database,
  Disk,
  Delivery,
  Test
};

enum class Severity : std::uint8_t { Warning, Critical };
constexpr auto names_of(Severity) { return names("warning", "critical"); }

/// All that differs between kinds of incident, apart from when one opens and what it says.
struct IncidentTraits {
  std::string_view name;
  Severity severity = Severity::Critical;
  /// A deploy can cause it for a moment, so its first alert waits a little. It ends when its DAG is renamed.
  bool is_about_file = false;
  /// It lasts as long as something in a run does, even if the run's DAG is retired meanwhile.
  bool is_about_live_run = false;
  /// There may be nothing to mend, so it has no reminders and closes by itself.
  bool is_sent_once = false;
  /// It can be open, and so has a metric.
  bool is_stored = true;
};

/// The table of kinds. The compiler refuses a kind that has no row.
constexpr IncidentTraits traits_of(IncidentKind kind) {
  using enum IncidentKind;
  using enum Severity;
  // clang-format off
  switch (kind) {
    case Failed:   return {"failed", Critical};
    case Stale:    return {"stale", Critical};
    case Frozen:   return {"frozen", Critical};
    case Broken:   return {.name = "broken", .severity = Critical, .is_about_file = true};
    case Slow:     return {.name = "slow", .severity = Warning, .is_about_live_run = true};
    case Missed:   return {"missed", Warning};
    case Orphaned: return {.name = "orphaned", .severity = Warning, .is_about_file = true, .is_sent_once = true};
    case Approval: return {.name = "approval", .severity = Warning, .is_about_live_run = true};
    case Database: return {"database", Critical};
    case Disk:     return {"disk", Critical};
    case Delivery: return {"delivery", Critical};
    case Test:     return {.name = "test", .severity = Warning, .is_stored = false};
  }
  // clang-format on
  return {};
}

inline constexpr auto kIncidentKinds = [] {
  constexpr std::size_t kCount = [] {
    std::size_t count = 0;
    while (!traits_of(static_cast<IncidentKind>(count)).name.empty()) ++count;
    return count;
  }();
  std::array<IncidentKind, kCount> kinds{};
  for (std::size_t index = 0; index < kCount; ++index) kinds[index] = static_cast<IncidentKind>(index);
  return kinds;
}();

constexpr auto names_of(IncidentKind) {
  std::array<std::string_view, kIncidentKinds.size()> all;
  for (const IncidentKind kind : kIncidentKinds) all[std::to_underlying(kind)] = traits_of(kind).name;
  return all;
}

constexpr Severity severity_of(IncidentKind kind) { return traits_of(kind).severity; }

enum class AlertEvent : std::uint8_t { Opened, Updated, Reminder, Resolved };
constexpr auto names_of(AlertEvent) { return names("opened", "updated", "reminder", "resolved"); }

/// Something to type, and what it is for.
struct Step {
  std::string purpose;
  std::string command;

  bool operator==(const Step&) const = default;
};

struct TaskFailure {
  std::string task;
  std::optional<Reason> reason;
  std::string cause;
  int attempts = 0;
  std::optional<int> exit_code;

  /// `exit 22`, or `timeout`.
  [[nodiscard]] std::string how() const {
    return std::string(name_of(reason.value_or(Reason::Exit))) + (exit_code ? " " + std::to_string(*exit_code) : "");
  }

  bool operator==(const TaskFailure&) const = default;
};

/// What is wrong, in all the detail that acting on it takes.
struct Trouble {
  std::string summary;
  std::string cause;
  std::optional<Reason> reason;
  std::optional<RunId> run;
  std::vector<std::string> failed_tasks;  ///< The first thousand of `failed_count`.
  std::int64_t failed_count = 0;
  std::vector<TaskFailure> failures;  ///< The first ten.
  std::vector<std::string> blocked;   ///< The first ten of `blocked_count`.
  std::int64_t blocked_count = 0;
  std::string log;
  std::vector<std::string> notes;
  std::vector<Step> steps;

  bool operator==(const Trouble&) const = default;
};

struct FailedRun {
  RunId run = 0;
  Time interval_start;
  Time interval_end;
  bool is_backfill = false;

  bool operator==(const FailedRun&) const = default;
};

/// One message about an incident. It is whole in itself, since it may be delivered long after.
struct Alert {
  AlertEvent event = AlertEvent::Opened;
  IncidentId id = 0;
  IncidentKind kind = IncidentKind::Failed;
  Time at;
  Time opened_at;
  std::int64_t count = 0;
  Trouble trouble;
  std::vector<FailedRun> failed_runs;

  std::string dag;
  std::string name;
  std::string owner;
  std::string runbook;
  std::string timezone;
  std::optional<Time> last_success;
  std::optional<bool> file_changed;  ///< Since that success.

  bool operator==(const Alert&) const = default;
};

/// An alert that waits for one channel. It is stored with the change that caused it, until it has been delivered.
struct Message {
  std::int64_t id = 0;
  std::string channel;
  Alert alert;
};

/// Only one incident is open for each.
struct Topic {
  std::string dag;  ///< Empty for what concerns the whole daemon.
  IncidentKind kind = IncidentKind::Failed;
  std::string subject;  ///< The task, cursor, output or channel, where a DAG or the daemon can have several.

  auto operator<=>(const Topic&) const = default;
};

struct Incident {
  IncidentId id = 0;
  std::string dag;
  IncidentKind kind = IncidentKind::Failed;
  std::string subject;
  Time opened_at;
  std::optional<Time> resolved_at;
  Trouble trouble;
  std::int64_t count = 1;               ///< Failed runs, or missed slots.
  std::vector<std::string> signatures;  ///< Of the causes that have been sent.
  std::vector<FailedRun> failed_runs;   ///< The latest hundred that no retry has made good.
  int slots_on_time = 0;

  bool told = false;                  ///< Some channel has had a message about it.
  std::optional<AlertEvent> pending;  ///< What is to be sent at `due`; else a reminder is.
  std::optional<Time> due;
  std::optional<Time> acked_until;

  [[nodiscard]] Topic topic() const { return {dag, kind, subject}; }
  bool operator==(const Incident&) const = default;
};

}  // namespace dagward
