#include "review.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "after.hpp"
#include "backfills.hpp"
#include "cursor_book.hpp"
#include "dagward/engine/signature.hpp"
#include "dagward/model/text.hpp"
#include "fanout.hpp"
#include "frozen.hpp"
#include "incidents.hpp"

namespace dagward::engine {
namespace {

using enum IncidentKind;

constexpr int kSlotsUntilStale = 3;
constexpr Duration kStaleLeeway = 1h;
constexpr Duration kLongestPause = std::chrono::days(7);
constexpr int kSlotsUntilOnTime = 3;

Step ask_why(const std::string& dag) { return {"See why", "dagward why " + dag}; }

/// The stored cursors of this name that no task would read.
std::vector<const CursorRecord*> left_behind(const DagState& dag, const std::string& name) {
  std::vector<const CursorRecord*> family = stored_family(dag, name);
  for (const TaskIndex index : dag.watched_tasks) {
    const Task& task = dag.definition->tasks[index];
    if (!task.cursor || task.cursor->name != name) continue;
    const std::vector<std::string> parts = parts_of(dag, task);
    const std::set<std::string_view> present(parts.begin(), parts.end());
    std::erase_if(family, [&](const CursorRecord* cursor) {
      const std::string part = part_of_name(cursor->name);
      // Other shards make the DAG `broken`, which says more.
      return cursor->shards != task.shards || (is_made_at_run_time(task) ? !part.empty() : present.contains(part));
    });
  }
  return family;
}

class Review {
 public:
  Review(State& state, DagState& dag) : state_(state), dag_(dag), id_(dag.record.id), now_(state.now.wall) {}

  void carry_out() {
    if (dag_.record.retired_at) {
      wind_up();
    } else {
      resolve(state_, {id_, Orphaned}, id_ + " has a file again");
      check_broken();
      if (dag_.definition) check_definition();
    }
    state_.reviews.set(id_, next_);
  }

 private:
  /// Whether that time has come. If not, the review is repeated then.
  bool has_come(Time time) {
    if (time > now_) next_ = std::min(time, next_.value_or(time));
    return time <= now_;
  }

  [[nodiscard]] Time watched_since() const { return dag_.record.watched_since.value_or(now_); }

  /// A failure that has not been sent yet, such as that of a last run, is sent first.
  void wind_up() {
    for (const Topic& topic : open_topics(state_, id_)) {
      if (topic != Topic{id_, Orphaned} && !is_about_backfill(topic) && topic.kind != Slow && topic.kind != Approval)
        resolve(state_, topic, id_ + " is retired, and is no longer watched");
    }
  }

  void check_definition() {
    check_stale();
    check_all_frozen(state_, dag_);
    if (dag_.record.paused || !dag_.schedule) resolve(state_, {id_, Missed}, id_ + " has no slots to miss now");
    for (const Topic& topic : open_topics(state_, id_, Orphaned)) {
      if (!is_about_backfill(topic) && left_behind(dag_, topic.subject).empty()) {
        resolve(state_, topic, fmt::format("{}: the cursor {} is no longer left behind", id_, topic.subject));
      }
    }
  }

  void check_broken() {
    const std::string& error = dag_.record.error;
    if (const auto conflict = shard_conflict(dag_)) {
      raise(state_, {id_, Broken, "shards"}, *conflict);
    } else {
      resolve(state_, {id_, Broken, "shards"}, id_ + " starts runs again: its cursors fit its shards");
    }
    // The folder has an incident of its own, rather than one for each DAG in it.
    if (!error.empty() && std::ranges::find(state_.folder_problems, error) == state_.folder_problems.end()) {
      Trouble trouble{.summary = id_ + " has a broken file",
                      .cause = one_line(split(error, '\n').front(), 1000),
                      .log = error.contains('\n') ? storable(error.substr(error.find('\n') + 1), 2000) : "",
                      .notes = {dag_.definition ? "Its last good version goes on running."
                                                : "It has no good version, so it does not run."}};
      // Two files that share an id are each valid alone.
      const bool is_own = error.starts_with(dag_.record.path + ":");
      trouble.steps = {{"See every mistake", "dagward check " + shell_word(is_own ? dag_.record.path : state_.folder)}};
      raise(state_, {id_, Broken}, trouble, {signature_of(trouble.cause)});
    } else if (const auto problem = after_problem(state_, dag_)) {
      raise(state_, {id_, Broken},
            {.summary = id_ + " will never start by its 'after'",
             .cause = fmt::format("{}: {}", one_line(dag_.record.path), *problem)},
            {*problem});
    } else if (const auto channel = unknown_channel()) {
      raise(state_, {id_, Broken},
            {.summary = id_ + " names a channel that does not exist",
             .cause = fmt::format("{}: the configuration has no channel {}{}", one_line(dag_.record.path),
                                  in_quotes(*channel), did_you_mean(*channel, channel_names())),
             .notes = {"It runs, and its alerts go to every channel until this is mended."}},
            {*channel});
    } else {
      resolve(state_, {id_, Broken}, id_ + " is mended");
    }
  }

  [[nodiscard]] std::vector<std::string_view> channel_names() const {
    std::vector<std::string_view> known;
    if (state_.policy) std::ranges::copy(std::views::keys(state_.policy->channels), std::back_inserter(known));
    return known;
  }

  [[nodiscard]] std::optional<std::string> unknown_channel() const {
    if (!dag_.definition || !state_.policy) return std::nullopt;
    for (const std::string& name : dag_.definition->channels.value_or(std::vector<std::string>())) {
      if (!state_.policy->channels.contains(name)) return name;
    }
    return std::nullopt;
  }

  /// When a DAG that has had no success after `since` is stale.
  [[nodiscard]] std::optional<Time> stale_at(Time since, bool paused) const {
    if (const auto freshness = dag_.definition->freshness) return since + *freshness;
    if (!dag_.schedule) return std::nullopt;
    if (paused) return since + kLongestPause;
    std::optional<Time> slot = since;
    for (int count = 0; slot && count < kSlotsUntilStale; ++count) slot = dag_.schedule->next(*slot);
    return slot ? std::optional(*slot + kStaleLeeway) : std::nullopt;
  }

  void check_stale() {
    const DagRecord& record = dag_.record;
    const Topic topic{id_, Stale};
    const Time since = std::max(record.last_success.value_or(Time()), watched_since());
    const Incident* open = find_incident(state_, topic);
    // A pause, a resume or a new schedule starts the count afresh, but mends nothing that is stale already.
    const bool counts_afresh =
        !dag_.definition->freshness && (open == nullptr || record.last_success >= open->opened_at);
    auto deadline = stale_at(counts_afresh ? std::max(since, record.rescheduled_at.value_or(since)) : since,
                             record.paused && counts_afresh);
    if (deadline && open != nullptr && !counts_afresh && !dag_.definition->freshness) deadline = now_;
    if (!deadline || !has_come(*deadline)) {
      const bool succeeded = open != nullptr && record.last_success >= open->opened_at;
      resolve(state_, topic,
              id_ + (succeeded ? " has succeeded again" : " is no longer overdue, as its file has changed"));
    } else if (open != nullptr || !state_.incidents.contains({id_, Failed})) {
      raise(state_, topic, describe_stale(since));
    }
  }

  [[nodiscard]] std::string why_no_success(Time since) const {
    if (const int failures = dag_.record.failures_in_a_row; failures > 0)
      return failures == 1 ? "its last run failed" : fmt::format("its last {} runs failed", failures);
    if (!dag_.schedule) {
      return dag_.definition->after.empty() ? "it has no schedule, and no run that was triggered has succeeded"
                                            : "it waits for a success of " + some_of(unheard_of(dag_));
    }
    if (dag_.schedule->next(since).value_or(Time::max()) >= now_) return "its schedule has had no slot in that time";
    return "its slots were missed, or their runs were cancelled";
  }

  [[nodiscard]] Trouble describe_stale(Time since) const {
    const auto freshness = dag_.definition->freshness;
    Trouble trouble{.summary = fmt::format("{} is stale: no success for {}", id_, brief(now_ - since))};
    if (freshness) trouble.notes = {fmt::format("Its freshness is {}.", format_duration(*freshness))};
    if (!dag_.running.empty()) {
      const RunRecord& run = state_.runs.at(*dag_.running.begin()).record;
      trouble.run = run.id;
      trouble.cause = fmt::format("run {} has been going for {}", run.id, brief(now_ - run.started_at.value_or(now_)));
    } else if (dag_.record.paused) {
      trouble.cause = "it is paused";
      trouble.steps = {{"Resume it", "dagward resume " + id_}};
    } else if (const int skips = dag_.record.skips_in_a_row; skips > 0) {
      trouble.cause = skips == 1 ? "its last run was skipped" : fmt::format("its last {} runs were skipped", skips);
      trouble.notes.emplace_back("If that skip is an ordinary branch, give its task 'allow_skip: true'.");
      trouble.steps = {{"See those runs", fmt::format("dagward runs {} --state skipped", id_)}};
    } else {
      trouble.cause = why_no_success(since);
      trouble.steps = {{"Run it now", "dagward trigger " + id_}};
    }
    trouble.steps.push_back(ask_why(id_));
    return trouble;
  }

  State& state_;
  DagState& dag_;
  const std::string& id_;
  Time now_;
  std::optional<Time> next_;
};

}  // namespace

void review(State& state, DagState& dag) { Review(state, dag).carry_out(); }

void report_missed(State& state, const DagState& dag, const MissedSlots& slots) {
  const std::string& id = dag.record.id;
  const Incident* open = find_incident(state, {id, Missed});
  const std::int64_t count = (open == nullptr ? 0 : open->count) + slots.count.value_or(1);
  const auto zone = schedule::find_zone(dag.definition->timezone).value_or(schedule::Zone());
  Trouble trouble{
      .summary = fmt::format("{} missed {}{}", id, slots.count ? "" : "over ", count_of(count, "slot")),
      .cause = "the daemon was down, or the clock jumped",
      .notes = {fmt::format("The last was that of {}. Missed slots are not made up for; 'catchup: all' would run each.",
                            cctz::format("%Y-%m-%d %H:%M:%S %Z", slots.last, zone))},
      .steps = {ask_why(id)}};
  if (slots.last >= state.started_at && !dag.running.empty()) {
    trouble.run = *dag.running.begin();
    trouble.cause = fmt::format("run {} was still going", *dag.running.begin());
  }
  if (shard_conflict(dag)) trouble.cause = "it starts nothing, as its shards have changed";
  Incident& incident = raise(state, {id, Missed}, std::move(trouble));
  incident.count = count;
  incident.slots_on_time = 0;
  save(state, incident);
}

void report_slot_started(State& state, const DagState& dag, bool on_time) {
  Incident* incident = find_incident(state, {dag.record.id, Missed});
  if (incident == nullptr) return;
  incident->slots_on_time = on_time ? incident->slots_on_time + 1 : 0;
  save(state, *incident);
  if (incident->slots_on_time < kSlotsUntilOnTime) return;
  resolve(state, incident->topic(),
          fmt::format("{} is on time again, after missing {}", dag.record.id, count_of(incident->count, "slot")));
}

void report_retired(State& state, const DagState& dag) {
  const std::string& id = dag.record.id;
  const bool has_cursors =
      std::ranges::any_of(dag.cursors, [](const auto& cursor) { return cursor.second.value.has_value(); });
  if (!dag.schedule && !has_cursors) return;
  raise(state, {id, Orphaned},
        {.summary = fmt::format("{} is retired, and {}", id,
                                dag.schedule ? "no longer runs on its schedule" : "leaves cursors behind"),
         .cause = fmt::format("{} is gone, or has another id now", one_line(dag.record.path)),
         .notes = {fmt::format("If it was renamed, add 'renamed_from: {}' to the new file, to keep its history and "
                               "cursors. If it was meant to go, do nothing.",
                               id)}});
}

void report_orphaned_cursors(State& state, const DagState& dag, const Dag& earlier) {
  const std::string& id = dag.record.id;
  std::map<std::string_view, const Task*> owners;
  for (const Task& task : dag.definition->tasks) {
    if (task.cursor) owners.emplace(task.cursor->name, &task);
  }
  for (const Task& task : earlier.tasks) {
    if (!task.cursor) continue;
    const std::string& name = task.cursor->name;
    const auto owner = owners.find(name);
    const bool has_owner = owner != owners.end();
    const auto cursors =
        has_owner && owner->second->matrix == task.matrix ? std::vector<const CursorRecord*>() : left_behind(dag, name);
    if (cursors.empty()) continue;
    const CursorRecord& first = *cursors.front();
    raise(state, {id, Orphaned, name},
          {.summary = fmt::format("{} has left its cursor {}{} behind", id, first.name,
                                  cursors.size() > 1 ? fmt::format(" and {} more", cursors.size() - 1) : ""),
           .cause = fmt::format("no task has that cursor any more; it stands at {}", in_quotes(*first.value)),
           .notes =
               {has_owner
                    ? "If an instance has a new name, give it that value with 'dagward cursor set', or it starts from "
                      "the beginning."
                    : fmt::format(
                          "If the task was renamed, give it 'cursor: {{name: {}}}', or it starts from the beginning.",
                          name)},
           .steps = {{"If it was meant to go",
                      fmt::format("dagward cursor reset {} {}", id, shell_word(has_owner ? first.name : name))}}});
  }
}

}  // namespace dagward::engine
