#include "catalog.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "after.hpp"
#include "backfills.hpp"
#include "baselines.hpp"
#include "claims.hpp"
#include "cursors.hpp"
#include "dagward/engine/signature.hpp"
#include "dagward/model/text.hpp"
#include "frozen.hpp"
#include "incidents.hpp"
#include "review.hpp"
#include "runs.hpp"
#include "since.hpp"
#include "slots.hpp"

namespace dagward::engine {
namespace {

/// A file that is back this soon was only being replaced, so its slots are late rather than void.
constexpr Duration kBriefAbsence = 1min;

void move_cursors(State& state, DagState& from, DagState& to) {
  for (auto& [name, cursor] : from.cursors) {
    if (!cursor.value) continue;
    // The new id may have begun at the present, and left a gap. Going back to the old value at worst repeats work.
    CursorRecord& heir = to.cursors[name];
    if (heir.value) {
      store_cursor(state, to,
                   {.name = name, .value = cursor.value, .source = CursorSource::Set, .actor = "renamed_from"},
                   cursor.shards);
    } else {
      heir = cursor;
      heir.dag = to.record.id;
      state.ledger.save(heir);
    }
    cursor.value.reset();
    state.ledger.save(cursor);
  }
}

void move_runs(State& state, DagState& from, DagState& to) {
  std::vector<RunId> ids(from.running.begin(), from.running.end());
  ids.insert(ids.end(), from.queued.begin(), from.queued.end());
  for (const RunId id : ids) {
    StoredRun run = remove_run(state, id);
    run.record.dag = to.record.id;
    add_run(state, std::move(run));
  }
}

/// The new id may have run for a while already, if `renamed_from` was added only after the rename.
void take_over(State& state, DagState& heir, DagState& old) {
  DagRecord& record = heir.record;
  if (!heir.definition && old.definition) {
    record.slot_mark = old.record.slot_mark;
    record.retired_at = old.record.retired_at;
    record.paused = old.record.paused;
    record.watched_since = old.record.watched_since;
    record.rescheduled_at = old.record.rescheduled_at;
    record.failures_in_a_row = old.record.failures_in_a_row;
    record.skips_in_a_row = old.record.skips_in_a_row;
    record.heard_from = old.record.heard_from;
    use_definition(state, heir, old.definition);
  }
  record.slot_mark = std::max(record.slot_mark, old.record.slot_mark);
  record.paused = record.paused || old.record.paused;
  move_since(state, old, heir);
  record.silenced_until = std::max(record.silenced_until, old.record.silenced_until);
  if (old.record.last_success > record.last_success) {
    record.last_success = old.record.last_success;
    record.succeeded_source = old.record.succeeded_source;
  }
  move_incidents(state, old, heir);
  move_baselines(state, old, heir);
  move_cursors(state, old, heir);
  move_backfills(state, old, heir);
  move_runs(state, old, heir);

  old.record = {.id = old.record.id, .retired_at = state.now.wall, .slot_mark = old.record.slot_mark};
  old.last_missed.reset();
  use_definition(state, old, nullptr);
  state.ledger.save(old.record);
  old.renamed_up_to = state.ledger.add_rename(old.record.id, record.id).last_run;
  heir.renamed_up_to = 0;
  state.ledger.note(Notice::Level::Info,
                    fmt::format("{} takes over the history and cursors of {}", record.id, old.record.id));
}

void carry_out_rename(State& state, DagState& dag, const std::string& earlier_id) {
  if (std::exchange(dag.record.took_over, earlier_id) == earlier_id) return;
  if (const auto old = state.dags.find(earlier_id); old != state.dags.end()) take_over(state, dag, old->second);
}

void install(State& state, DagState& dag, const DagPtr& definition) {
  const DagPtr old = dag.definition;
  if (old && dag.record.version && (old == definition || *old == *definition)) {
    dag.definition = definition;
    return;
  }
  if (!old) {
    dag.record.paused = dag.record.paused || definition->start_paused;
    dag.record.slot_mark = std::max(dag.record.slot_mark, state.now.wall);
    dag.record.watched_since = state.now.wall;
    if (!dag.record.last_interval_end) dag.record.last_interval_end = state.now.wall;
  } else if (old->schedules != definition->schedules || old->timezone != definition->timezone) {
    skip_due_slots(state, dag, MissReason::Rescheduled);
    dag.record.rescheduled_at = state.now.wall;
  }
  dag.record.version = state.ledger.add_version(definition);
  use_definition(state, dag, definition);
  if (old) {
    report_orphaned_cursors(state, dag, *old);
    keep_since_of_removed(state, dag, *old);
    drop_unused_params(state, dag, *old);
  }
  state.ledger.note(Notice::Level::Info, fmt::format("{} {}", dag.record.id, old ? "is updated" : "is loaded"));
}

void set_error(State& state, DagState& dag, const std::string& error) {
  if (std::exchange(dag.record.error, error) == error || error.empty()) return;
  state.ledger.note(Notice::Level::Error, fmt::format("{} is broken{}:\n{}", dag.record.id,
                                                      dag.definition ? "; its last good version goes on" : "", error));
}

void apply_claim(State& state, const std::string& id, const Claim& claim) {
  DagState& dag = state.dags[id];
  const DagRecord before = dag.record;
  dag.record.id = id;
  dag.record.path = claim.path;
  if (claim.dag) carry_out_rename(state, dag, claim.dag->renamed_from);
  if (const auto retired_at = std::exchange(dag.record.retired_at, std::nullopt)) {
    if (state.now.wall - *retired_at > kBriefAbsence) {
      skip_due_slots(state, dag, MissReason::Retired);
      dag.record.watched_since = state.now.wall;
    }
    // An invalid file must not bring back a version that was deleted on purpose.
    if (!claim.dag) {
      dag.record.version.reset();
      use_definition(state, dag, nullptr);
    }
  }
  if (claim.dag) install(state, dag, claim.dag);
  set_error(state, dag, claim.error);
  if (dag.record == before) return;
  state.ledger.save(dag.record);
  state.to_admit.insert(id);
}

void retire(State& state, DagState& dag) {
  dag.record.retired_at = state.now.wall;
  dag.record.error.clear();
  state.ledger.save(dag.record);
  state.to_admit.insert(dag.record.id);
  state.ledger.note(Notice::Level::Info, dag.record.id + " is retired: its file is gone, and its history stays");
  report_retired(state, dag);
}

/// Why the absence of a file from each of these folders proves nothing.
std::map<std::string, std::string> doubtful_folders(const State& state, const Catalog& catalog) {
  auto doubts = catalog.unreadable;
  const bool had_dags = std::ranges::any_of(state.dags, [](const auto& dag) { return !dag.second.record.retired_at; });
  if (catalog.files.empty() && !catalog.has_parked_files && had_dags) {
    doubts.try_emplace(catalog.folder,
                       fmt::format("the folder {} has no DAG files, so nothing is retired; if that is meant, leave a "
                                   "file named _none.yaml in it",
                                   one_line(catalog.folder)));
  }
  return doubts;
}

}  // namespace

void use_definition(State& state, DagState& dag, DagPtr definition) {
  dag.definition = std::move(definition);
  dag.schedule.reset();
  dag.watched_tasks.clear();
  dag.watched_values.clear();
  state.to_admit.insert(dag.record.id);
  if (!dag.definition) return;
  state.dispatcher.set_limit(dag.share, dag.definition->max_active_tasks);
  for (TaskIndex index = 0; index < dag.definition->tasks.size(); ++index) {
    const Task& task = dag.definition->tasks[index];
    if (task.cursor || !task.expect.empty()) dag.watched_tasks.push_back(index);
  }
  list_watched_values(dag);
  if (dag.definition->schedules.empty()) return;
  // A zone that has left the machine fails the file's own check too, so the DAG shows as broken.
  if (const auto zone = schedule::find_zone(dag.definition->timezone)) {
    if (auto schedule = schedule::Schedule::parse(dag.definition->schedules, *zone))
      dag.schedule = std::move(*schedule);
  }
}

void apply_catalog(State& state, const Catalog& catalog) {
  state.folder = catalog.folder;
  const auto doubts = doubtful_folders(state, catalog);
  const auto claims = settle_claims(catalog, state.dags);
  for (const auto& [id, claim] : claims) apply_claim(state, id, claim);

  for (auto& [id, dag] : state.dags) {
    if (dag.record.retired_at || claims.contains(id)) continue;
    const std::string& path = dag.record.path;
    const auto doubt = std::ranges::find_if(
        doubts, [&](const auto& each) { return each.first == catalog.folder || path.starts_with(each.first + "/"); });
    if (doubt == doubts.end()) {
      retire(state, dag);
    } else if (std::exchange(dag.record.error, doubt->second) != doubt->second) {
      state.ledger.save(dag.record);
      state.to_review.insert(id);
    }
  }

  index_followers(state);
  state.clock_check = Time();

  const auto earlier = std::exchange(state.folder_problems, {});
  for (const auto& [folder, problem] : doubts) {
    state.folder_problems.push_back(problem);
    if (std::ranges::find(earlier, problem) == earlier.end()) state.ledger.note(Notice::Level::Error, problem);
  }
  const Topic folder{"", IncidentKind::Broken, "folder"};
  if (doubts.empty()) return resolve(state, folder, "the DAG folder can be read again");
  const std::string& cause = doubts.begin()->second;
  raise(state, folder,
        {.summary = "the DAG folder cannot be read, or is empty",
         .cause = cause,
         .notes = {"Its DAGs go on as they last were, but no change to them is seen."},
         .steps = {{"Look at it", "ls -laL " + shell_word(doubts.begin()->first)}}},
        {signature_of(cause)});
}

}  // namespace dagward::engine
