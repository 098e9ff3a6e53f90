#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dagward/model/definition/tree.hpp"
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
  Late,
  Orphaned,
  Approval,
  Database,
  Disk,
  Delivery,
  Cluster,
  Flapping,
  Suspect,
  Test,
  Report
};

enum class Severity : std::uint8_t { Warning, Critical };
constexpr auto names_of(Severity) { return names("warning", "critical"); }

/// The properties of one kind of incident. When an incident opens and what it says is up to the code that raises it.
struct IncidentTraits {
  std::string_view name;
  Severity severity = Severity::Critical;
  /// Whether the incident is about a DAG file. Its first alert waits briefly, since a deploy can cause it for a moment.
  /// A rename of the DAG resolves it instead of moving it to the new id.
  bool is_about_file = false;
  /// Such an incident lasts as long as its condition in a run does, even if the run's DAG is retired meanwhile.
  bool is_about_live_run = false;
  /// Without reminders, an open incident is sent again only if it has news.
  bool has_reminders = true;
  /// There may be nothing to mend, so such an incident closes by itself a day after it was sent.
  bool expires = false;
  /// Such an incident is stored and can stay open, and so its kind has a metric.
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
    case Late:     return {"late", Critical};
    case Orphaned: return {.name = "orphaned", .severity = Warning, .is_about_file = true, .has_reminders = false, .expires = true};
    case Approval: return {.name = "approval", .severity = Warning, .is_about_live_run = true};
    case Database: return {"database", Critical};
    case Disk:     return {"disk", Critical};
    case Delivery: return {"delivery", Critical};
    case Cluster:  return {.name = "cluster", .severity = Critical, .is_about_live_run = true};
    case Flapping: return {.name = "flapping", .severity = Critical, .has_reminders = false};
    case Suspect:  return {.name = "suspect", .severity = Warning, .has_reminders = false};
    case Test:     return {.name = "test", .severity = Warning, .is_stored = false};
    case Report:   return {.name = "report", .severity = Warning, .is_stored = false};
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

/// `Joined` says that more DAGs have joined a group. Only channels that people read get it.
enum class AlertEvent : std::uint8_t { Opened, Updated, Reminder, Resolved, Joined };
constexpr auto names_of(AlertEvent) { return names("opened", "updated", "reminder", "resolved", "joined"); }

/// A command that an alert or an explanation suggests, and what the command is for.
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

  /// Returns how the task failed in a word or two, such as `exit 22` or `timeout`.
  [[nodiscard]] std::string how() const {
    return std::string(name_of(reason.value_or(Reason::Exit))) + (exit_code ? " " + std::to_string(*exit_code) : "");
  }

  bool operator==(const TaskFailure&) const = default;
};

/// The description of an incident: what is wrong, with the details that a person needs in order to act.
struct IncidentDetails {
  std::string summary;
  std::string cause;
  std::optional<Reason> reason;
  std::optional<RunId> run;
  std::vector<std::string> failed_tasks;  ///< The ids of the first thousand failed tasks.
  std::int64_t failed_count = 0;
  std::vector<TaskFailure> failures;  ///< The details of the first ten failed tasks.
  std::vector<std::string> blocked;   ///< The first ten tasks that the failure keeps from running.
  std::int64_t blocked_count = 0;
  std::string log;
  std::vector<std::string> notes;
  std::vector<Step> steps;
  std::string task;             ///< The task that waits or is slow, if the incident is about one.
  bool is_forecast = false;     ///< Whether the trouble is only expected so far, which makes it a warning.
  std::string revision;         ///< The commit that the failed run had, if it had one.
  std::vector<Commit> commits;  ///< The latest ten commits that the run had and the DAG's last success had not.
  std::int64_t commit_count = 0;

  /// Returns the task of `run` that a person should look at first, or an empty text.
  [[nodiscard]] const std::string& task_to_show() const { return failures.empty() ? task : failures.front().task; }

  bool operator==(const IncidentDetails&) const = default;
};

inline Severity severity_of(IncidentKind kind, const IncidentDetails& trouble) {
  return trouble.is_forecast ? Severity::Warning : traits_of(kind).severity;
}

struct FailedRun {
  RunId run = 0;
  Time interval_start;
  Time interval_end;
  bool is_backfill = false;
  std::optional<std::string> file;

  bool operator==(const FailedRun&) const = default;
};

/// A group has the incidents of DAGs that have failed by one cause within minutes. Together they have one page.
using GroupId = std::int64_t;

/// An incident's place in a group, which it keeps until it resolves. A group is stored only in these.
struct Membership {
  GroupId group = 0;
  Time opened_at;  ///< When the group was opened.
  std::string signature;
  std::string cause;
  Time joined_at;
  RunId first_run = 0;     ///< The DAG's first run that has failed by the group's cause.
  bool is_shared = false;  ///< Whether the group has ever had another incident.
  /// The channels for people on which the group's page stands for this incident.
  std::vector<std::string> channels;
  /// Those of `channels` that have had no message yet with this DAG's name, and since when.
  std::vector<std::string> unlisted_on;
  Time unlisted_since;
  std::optional<Time> listed_at;  ///< When a list with this DAG was last sent.

  bool operator==(const Membership&) const = default;
};

/// What an alert says of its incident's group.
struct GroupSummary {
  GroupId id = 0;
  Time opened_at;
  bool is_shared = false;
  /// If the alert stands for the whole group, the first thousand of the DAGs that its channel has been paged for.
  std::vector<std::string> dags;
  std::int64_t dag_count = 0;

  bool operator==(const GroupSummary&) const = default;
};

/// One notification about an incident. It refers to no other record, because it may be delivered long after it was
/// made.
struct Alert {
  AlertEvent event = AlertEvent::Opened;
  IncidentId id = 0;
  IncidentKind kind = IncidentKind::Failed;
  Time at;
  Time opened_at;
  std::int64_t count = 0;
  IncidentDetails trouble;
  std::vector<FailedRun> failed_runs;

  std::string dag;
  std::string name;
  std::string owner;
  std::string runbook;
  std::string timezone;
  std::optional<Time> last_success;
  std::optional<bool> file_changed;  ///< Whether the DAG's file has changed since `last_success`.
  std::optional<GroupSummary> group;

  bool operator==(const Alert&) const = default;
};

/// An alert that waits for one channel. It is committed together with the change that caused it, and stays in the
/// database until it has been delivered, so a crash loses no alert.
struct Message {
  std::int64_t id = 0;
  std::string channel;
  Alert alert;
};

/// What an incident is about. At most one incident is open for each key.
struct IncidentKey {
  std::string dag;  ///< It is empty if the incident concerns the whole daemon.
  IncidentKind kind = IncidentKind::Failed;
  /// The task, cursor, output or channel, for kinds of which a DAG or the daemon can have several incidents at once.
  std::string subject;

  auto operator<=>(const IncidentKey&) const = default;
};

/// A problem that operators are alerted to. It is stored, and stays open across restarts until it is resolved.
struct Incident {
  IncidentId id = 0;
  std::string dag;
  IncidentKind kind = IncidentKind::Failed;
  std::string subject;
  Time opened_at;
  std::optional<Time> resolved_at;
  IncidentDetails trouble;
  std::int64_t count = 1;               ///< How many runs have failed, or how many slots were missed.
  std::vector<std::string> signatures;  ///< The signatures of the causes that have been alerted already.
  std::vector<FailedRun> failed_runs;   ///< The latest hundred failed runs that no later success has made good.
  int slots_on_time = 0;

  bool told = false;                  ///< Whether any channel has been sent a message about the incident.
  std::optional<AlertEvent> pending;  ///< The event to send at `due`. Without one, a reminder is sent then.
  std::optional<Time> due;
  std::optional<Time> acked_until;
  /// The channels that have been sent the incident on its own. They hear of its end, even if its routing changes.
  std::vector<std::string> told_to;
  std::vector<Membership> groups;  ///< One for each cause that it has had, with the latest last.

  [[nodiscard]] IncidentKey key() const { return {dag, kind, subject}; }
  bool operator==(const Incident&) const = default;
};

}  // namespace dagward
