// The operators' commands: what each checks, how it words a refusal, and the record of who did what.

#include <fmt/core.h>

#include <algorithm>

#include "dagward/engine/engine.hpp"
#include "dagward/model/text.hpp"
#include "engine/core/record_action.hpp"
#include "engine/cursors/cursor_commands.hpp"
#include "engine/retry/action_details.hpp"
#include "engine/rooms.hpp"

namespace dagward::engine {
namespace {

using enum Refusal::Kind;

constexpr std::size_t kMostQueuedRuns = 10'000;

std::unexpected<Refusal> refuse_ended(RunId id) {
  return refuse(Conflict, fmt::format("run {} has already ended", id));
}

/// Refuses a copy of a run from the store if the run has ended, or its DAG has been renamed, since the copy was read.
Answer<> check_is_current(const Rooms& rooms, const RunRecord& run) {
  const DagEntry& dag = rooms.dags.at(run.dag);
  const bool was_renamed =
      run.id <= dag.renamed_up_to || (!dag.definition && dag.is_retired() && dag.record.path.empty());
  if (rooms.runs.find(run.id) != nullptr || (has_ended(run.state) && !was_renamed)) return {};
  return refuse(Conflict, fmt::format("run {} has changed this very moment; try again", run.id));
}

/// The DAG with this id, or without one every DAG that is `among` these and is not retired.
Answer<std::vector<const DagEntry*>> chosen_dags(const DagRegistry& dags, const std::optional<std::string>& id,
                                                 const ChosenDags& among) {
  if (id) {
    const auto dag = dags.find_active(*id);
    if (!dag) return std::unexpected(dag.error());
    return std::vector{*dag};
  }
  std::vector<const DagEntry*> all;
  for (const auto& [each, dag] : dags.all()) {
    if (!dag.is_retired() && (!among || std::ranges::binary_search(*among, each))) all.push_back(&dag);
  }
  return all;
}

void change_pause(Rooms& rooms, const DagEntry& dag, bool paused) {
  rooms.dags.update(dag, [&](DagRecord& record) {
    record.paused = paused;
    record.likely_renamed_from.clear();
    record.rescheduled_at = rooms.context.now.wall;
  });
  if (!paused && dag.definition && !runs_slots_of_pause(*dag.definition))
    rooms.slots.miss_all_due(dag, dag.schedule, MissReason::Paused);
  rooms.context.emit(DagChanged{dag.id()});
}

/// Takes the DAG back to the present. Slots that ran early will run again, and so will the spans that they claimed. A
/// time in the future would also keep `stale`, `frozen` and reminders quiet until it had come.
void rewind_dag(Rooms& rooms, const DagEntry& dag, const FutureRuns& future) {
  const Time now = rooms.context.now.wall;
  const auto since = future.earliest_since.find(dag.id());
  rooms.since.set_back(dag, since == future.earliest_since.end() ? now : std::min(since->second, now));
  rooms.dags.update(dag, [&](DagRecord& record) {
    record.slot_mark = std::min(record.slot_mark, now);
    for (auto* time :
         {&record.last_interval_end, &record.last_success, &record.watched_since, &record.rescheduled_at}) {
      if (*time > now) *time = now;
    }
  });
  rooms.slots.forget_missed(dag.id());
  const schedule::Schedule* slots = rooms.graph.slots_of(dag);
  rooms.coverage.set(dag, {slots == nullptr ? now : slots->latest(now).value_or(now), kAllTime.end}, std::nullopt,
                     is_anything);
  rooms.cursors.set_times_back(dag.id());
  rooms.baselines.set_times_back(dag.id());
  rooms.incidents.set_times_back(dag.id());
  for (const RunRecord& run : future.runs) {
    if (run.scheduled_by == dag.id() && run.interval_end > now) rooms.runs.release_slot(run);
  }
  rooms.context.emit(DagChanged{dag.id()});
  rooms.clock.note_change();
}

}  // namespace

Answer<RunId> Engine::trigger(const TriggerRequest& request, const std::string& actor, Instant now) {
  if (const auto definition = runnable(request.dag); !definition) return std::unexpected(definition.error());
  if (const DagRuns& runs = rooms_->runs.of_dag(request.dag);
      runs.queued.size() + (request.slot.empty() ? 0 : runs.waiting.size()) >= kMostQueuedRuns)
    return refuse(Conflict,
                  fmt::format("{} is at the limit of {} queued runs", in_quotes(request.dag), kMostQueuedRuns));
  return rooms_->change(now, [&](Rooms& rooms) {
    auto run = rooms.starter.queue_manual_run(rooms.dags.at(request.dag), request);
    if (run)
      record_action(rooms.context, actor, "trigger", request.dag, *run,
                    request.slot.empty() ? "" : "--slot " + request.slot);
    return run;
  });
}

Answer<> Engine::answer(RunId id, const std::string& task, bool approves, const std::string& actor, Instant now) {
  if (!is_active(id)) return refuse_ended(id);
  return rooms_->change(now, [&](Rooms& rooms) {
    auto answered = rooms.runs.answer(id, task, approves, actor);
    if (answered)
      record_action(rooms.context, actor, approves ? "approve" : "reject", rooms.runs.at(id).record.dag, id, task);
    return answered;
  });
}

Answer<> Engine::cancel(RunId id, bool force, const std::string& actor, Instant now) {
  if (!is_active(id)) return refuse_ended(id);
  rooms_->change(now, [&](Rooms& rooms) {
    record_action(rooms.context, actor, "cancel", rooms.runs.at(id).record.dag, id, force ? "--force" : "");
    rooms.runs.halt(id, force ? Halt::Force : Halt::Cancel);
  });
  return {};
}

void Engine::cancel_running(const std::string& actor, Instant now) {
  std::vector<RunId> running;
  for (const auto& [id, run] : rooms_->runs.all()) {
    if (run.record.state == RunState::Running && !run.record.halt) running.push_back(id);
  }
  for (const RunId id : running) std::ignore = cancel(id, false, actor, now);
}

Answer<> Engine::retry(StoredRun run, const RetryRequest& request, const std::string& actor, Instant now) {
  const RunId id = run.record.id;
  const std::string dag = run.record.dag;
  if (is_active(id) || !has_ended(run.record.state))
    return refuse(Conflict, fmt::format("run {0} has not ended; 'dagward wait {0}' returns when it has", id));
  if (auto current = check_is_current(*rooms_, run.record); !current) return current;
  return rooms_->change(now, [&](Rooms& rooms) -> Answer<> {
    const Tree before = run.record.tree;
    const auto remade = rooms.reopener.retry(std::move(run), request);
    if (!remade) return std::unexpected(remade.error());
    record_action(rooms.context, actor, "retry", dag, id,
                  retry_detail(request, *remade, before, rooms.runs.at(id).record.tree));
    return {};
  });
}

Answer<> Engine::mark_success(StoredRun run, const std::string& task, const std::string& actor, Instant now,
                              RunFolder folder, const Relatives& relatives) {
  const RunId id = run.record.id;
  const std::string dag = run.record.dag;
  if (auto current = check_is_current(*rooms_, run.record); !current) return current;
  return rooms_->change(now, [&](Rooms& rooms) {
    const Tree before = run.record.tree;
    auto marked = rooms.reopener.mark_success(std::move(run), task, actor, folder, relatives);
    if (!marked) return marked;
    record_action(rooms.context, actor, "mark", dag, id, mark_detail(task, before, rooms.runs.at(id).record.tree));
    return marked;
  });
}

Answer<std::vector<std::string>> Engine::set_paused(const std::optional<std::string>& id, bool paused,
                                                    const std::string& actor, Instant now, const ChosenDags& among) {
  const auto chosen = chosen_dags(rooms_->dags, id, among);
  if (!chosen) return std::unexpected(chosen.error());
  return rooms_->change(now, [&](Rooms& rooms) {
    std::vector<std::string> ids;
    for (const DagEntry* dag : *chosen) {
      // Whoever pauses all DAGs around a deploy has not decided that one of them should load everything again.
      if (!id && !paused && !dag->record.likely_renamed_from.empty()) continue;
      ids.push_back(dag->id());
      if (dag->record.paused == paused) continue;
      change_pause(rooms, *dag, paused);
      record_action(rooms.context, actor, paused ? "pause" : "resume", dag->id());
    }
    return ids;
  });
}

Answer<std::vector<std::string>> Engine::rewind(const FutureRuns& future, const std::string& actor, Instant now) {
  for (const RunRecord& run : future.runs) {
    if (const auto current = check_is_current(*rooms_, run); !current) return std::unexpected(current.error());
  }
  return rooms_->change(now, [&](Rooms& rooms) {
    std::vector<std::string> ids;
    for (const auto& [id, dag] : rooms.dags.all()) {
      if (!is_ahead_of_clock(dag.record, now.wall)) continue;
      rewind_dag(rooms, dag, future);
      record_action(rooms.context, actor, "rewind", ids.emplace_back(id));
    }
    return ids;
  });
}

Answer<CursorView> Engine::move_cursor(const std::string& id, const std::string& name,
                                       const std::optional<std::string>& value, CursorSource source,
                                       const std::string& actor, Instant now) {
  const auto dag = rooms_->dags.find(id);
  if (!dag) return std::unexpected(dag.error());
  return rooms_->change(now, [&](Rooms& rooms) {
    auto moved = move_cursors_by_hand(rooms.cursors, rooms.baselines, **dag,
                                      {.dag = id, .name = name, .value = value, .source = source, .actor = actor});
    if (!moved) return moved;
    record_action(rooms.context, actor, fmt::format("cursor {}", name_of(source)), id, {},
                  fmt::format("{} to {}", moved->name, in_quotes(moved->value)));
    // The new values may fit the DAG's shards again, or may have cleared an orphaned cursor.
    rooms.context.emit(DagChanged{id});
    return moved;
  });
}

Answer<Incident> Engine::acknowledge(IncidentId id, const std::string& actor, Instant now) {
  auto acked = rooms_->change(now, [&](Rooms& rooms) {
    auto incident = rooms.incidents.acknowledge(id);
    if (incident) record_action(rooms.context, actor, "ack", incident->dag, {}, fmt::format("incident {}", id));
    return incident;
  });
  // An ack closes a `suspect` incident.
  if (acked && rooms_->incidents.find(acked->key()) == nullptr) acked->resolved_at = now.wall;
  return acked;
}

Answer<Time> Engine::silence(const std::string& id, Duration span, const std::string& actor, Instant now) {
  const auto dag = rooms_->dags.find(id);
  if (!dag) return std::unexpected(dag.error());
  const Time end = now.wall + span;
  rooms_->change(now, [&](Rooms& rooms) {
    // Ending a silence sends what is open at once, which must not happen where there was no silence to end.
    if (span > 0s || (*dag)->record.silenced_until > now.wall) rooms.incidents.postpone_alerts(id, end);
    rooms.dags.update(**dag, [&](DagRecord& record) { record.silenced_until = end; });
    record_action(rooms.context, actor, "silence", id, {}, format_duration(span));
  });
  return end;
}

void Engine::record_daemon_action(const std::string& actor, const std::string& verb, const std::string& detail,
                                  Instant now) {
  rooms_->change(now, [&](Rooms& rooms) { record_action(rooms.context, actor, verb, "", {}, detail); });
}

}  // namespace dagward::engine
