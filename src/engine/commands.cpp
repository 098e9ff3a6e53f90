// What operators ask of the engine: the checks, the words of a refusal, and the record of who did what.

#include <fmt/core.h>

#include <algorithm>

#include "admission.hpp"
#include "backfills.hpp"
#include "clock.hpp"
#include "cursor_book.hpp"
#include "dagward/engine/engine.hpp"
#include "dagward/model/text.hpp"
#include "incidents.hpp"
#include "progress.hpp"
#include "reopen.hpp"
#include "slots.hpp"
#include "waits.hpp"

namespace dagward::engine {
namespace {

using enum Refusal::Kind;

constexpr Duration kAckLife = 24h;
constexpr std::size_t kMostQueuedRuns = 10'000;
constexpr std::size_t kMostBackfills = 100;

Answer<DagState*> find_dag(State& state, const std::string& id) {
  if (const auto found = state.dags.find(id); found != state.dags.end()) return &found->second;
  std::vector<std::string_view> ids;
  for (const auto& [known, dag] : state.dags) {
    if (!dag.record.retired_at) ids.push_back(known);
  }
  const std::string hint = did_you_mean(id, ids);
  return refuse(NotFound, "there is no DAG " + in_quotes(id) + (hint.empty() ? "; 'dagward status' lists them" : hint));
}

Answer<DagState*> find_active_dag(State& state, const std::string& id) {
  auto dag = find_dag(state, id);
  if (dag && (*dag)->record.retired_at) return refuse(NotFound, in_quotes(id) + " is retired: no file has that id");
  return dag;
}

void record_action(State& state, const std::string& actor, std::string verb, const std::string& dag,
                   std::optional<RunId> run = {}, std::string detail = {}) {
  state.ledger.note(Notice::Level::Info,
                    fmt::format("{} by {}: {}{}", verb, actor, run ? fmt::format("run {} of ", *run) : "", dag));
  state.ledger.add(Action{0, state.now.wall, actor, std::move(verb), dag, run, std::move(detail)});
}

void change_pause(State& state, DagState& dag, bool paused, const std::string& actor) {
  if (std::exchange(dag.record.paused, paused) == paused) return;
  if (!paused && dag.definition && dag.definition->catchup != Catchup::All)
    skip_due_slots(state, dag, MissReason::Paused);
  dag.record.rescheduled_at = state.now.wall;
  state.ledger.save(dag.record);
  state.to_admit.insert(dag.record.id);
  record_action(state, actor, paused ? "pause" : "resume", dag.record.id);
}

/// The run was read from the store, and may have ended or have followed a rename since.
Answer<> is_current(const State& state, const RunRecord& run) {
  const DagState& dag = state.dags.at(run.dag);
  const bool was_renamed =
      run.id <= dag.renamed_up_to || (!dag.definition && dag.record.retired_at && dag.record.path.empty());
  if (state.runs.contains(run.id) || (has_ended(run.state) && !was_renamed)) return {};
  return refuse(Conflict, fmt::format("run {} has changed this very moment; try again", run.id));
}

DagView view_of(const State& state, const DagState& dag, Instant now) {
  DagView view{dag.record, dag.definition, next_slot(dag, now.wall)};
  for (const Topic& topic : open_topics(state, dag.record.id)) {
    view.open_incidents.push_back(topic.kind);
    if (topic.kind == IncidentKind::Broken && view.record.error.empty())
      view.record.error = state.incidents.at(topic).trouble.cause;
  }
  return view;
}

}  // namespace

Answer<DagPtr> Engine::runnable(const std::string& id) const {
  const auto found = find_active_dag(*state_, id);
  if (!found) return std::unexpected(found.error());
  const DagState& dag = **found;
  if (!dag.definition) return refuse(Conflict, in_quotes(id) + " has no valid version to run:\n" + dag.record.error);
  if (const auto conflict = shard_conflict(dag))
    return refuse(Conflict, fmt::format("{} is broken: {}", in_quotes(id), conflict->cause));
  return dag.definition;
}

Answer<RunId> Engine::trigger(const TriggerRequest& request, const std::string& actor, Instant now) {
  State& state = at(now);
  if (const auto definition = runnable(request.dag); !definition) return std::unexpected(definition.error());
  DagState& dag = state.dags.at(request.dag);
  if (dag.queued.size() >= kMostQueuedRuns)
    return refuse(Conflict,
                  fmt::format("{} is at the limit of {} queued runs", in_quotes(request.dag), kMostQueuedRuns));
  const RunId run = create_manual_run(state, dag, request);
  record_action(state, actor, "trigger", request.dag, run);
  return run;
}

Answer<BackfillId> Engine::backfill(const BackfillRequest& request, std::vector<Interval> slots,
                                    const std::string& actor, Instant now) {
  State& state = at(now);
  if (const auto definition = runnable(request.dag); !definition) return std::unexpected(definition.error());
  DagState& dag = state.dags.at(request.dag);
  if (dag.backfills.size() >= kMostBackfills)
    return refuse(Conflict,
                  fmt::format("{} is at the limit of {} backfills at once", in_quotes(request.dag), kMostBackfills));
  if (const auto other = overlapping_backfill(state, dag, request.params, slots)) {
    return refuse(Conflict,
                  fmt::format("backfill {0} is still at some of these slots, and they would run twice; wait for "
                              "it, or first run 'dagward cancel --backfill {0} --wait'",
                              *other));
  }
  const std::string range =
      fmt::format("{} from {} to {}", count_of(std::ssize(slots), "slot"), request.from, request.to);
  const BackfillId id = add_backfill(state, dag, request, std::move(slots));
  record_action(state, actor, "backfill", request.dag, {}, fmt::format("{}: {}", id, range));
  return id;
}

Answer<> Engine::cancel_backfill(BackfillId id, const std::string& actor, Instant now) {
  State& state = at(now);
  Backfill* backfill = find_backfill(state, id);
  if (backfill == nullptr) return refuse(Conflict, fmt::format("backfill {} has already ended", id));
  const std::string detail = fmt::format("--backfill {}", id);
  record_action(state, actor, "cancel", backfill->record.dag, {}, detail);
  for (const RunId run : backfill->runs) record_action(state, actor, "cancel", backfill->record.dag, run, detail);
  engine::cancel_backfill(state, *backfill);
  return {};
}

Answer<> Engine::answer(RunId id, const std::string& task, bool approves, const std::string& actor, Instant now) {
  State& state = at(now);
  const auto run = state.runs.find(id);
  if (run == state.runs.end()) return refuse(Conflict, fmt::format("run {} has already ended", id));
  const auto askers = find_askers(run->second, task);
  if (!askers) return std::unexpected(askers.error());
  record_action(state, actor, approves ? "approve" : "reject", run->second.record.dag, id, task);
  // Only the last of them can end the run.
  for (const TaskIndex asker : *askers) engine::answer(state, run->second, asker, approves, actor);
  return {};
}

Answer<> Engine::cancel(RunId id, bool force, const std::string& actor, Instant now) {
  State& state = at(now);
  const auto run = state.runs.find(id);
  if (run == state.runs.end()) return refuse(Conflict, fmt::format("run {} has already ended", id));
  record_action(state, actor, "cancel", run->second.record.dag, id, force ? "--force" : "");
  halt_run(state, run->second, force ? Halt::Force : Halt::Cancel);
  return {};
}

void Engine::cancel_running(const std::string& actor, Instant now) {
  std::vector<RunId> running;
  for (const auto& [id, run] : state_->runs) {
    if (run.record.state == RunState::Running && !run.record.halt) running.push_back(id);
  }
  for (const RunId id : running) (void)cancel(id, false, actor, now);
}

Answer<> Engine::retry(StoredRun run, const RetryRequest& request, const std::string& actor, Instant now) {
  State& state = at(now);
  const RunId id = run.record.id;
  if (is_active(id) || !has_ended(run.record.state)) {
    return refuse(Conflict, fmt::format("run {0} has not ended; 'dagward wait {0}' returns when it has", id));
  }
  if (auto current = is_current(state, run.record); !current) return current;
  const std::string dag = run.record.dag;
  const auto remade = reopen_run(state, std::move(run), request);
  if (!remade) return std::unexpected(remade.error());
  std::string detail = request.from ? "--from " + *request.from : "";
  if (!remade->empty()) {
    detail += fmt::format("{}with {}, whose files the run's folder no longer has", detail.empty() ? "" : ", ",
                          some_of(*remade));
  }
  record_action(state, actor, "retry", dag, id, std::move(detail));
  return {};
}

Answer<> Engine::mark_success(StoredRun run, const std::string& task, const std::string& actor, Instant now) {
  State& state = at(now);
  const RunId id = run.record.id;
  const std::string dag = run.record.dag;
  if (auto current = is_current(state, run.record); !current) return current;
  auto marked = mark_task(state, std::move(run), task);
  if (marked) record_action(state, actor, "mark", dag, id, task + " success");
  return marked;
}

Answer<std::vector<std::string>> Engine::set_paused(const std::optional<std::string>& id, bool paused,
                                                    const std::string& actor, Instant now) {
  State& state = at(now);
  if (id) {
    const auto dag = find_active_dag(state, *id);
    if (!dag) return std::unexpected(dag.error());
    change_pause(state, **dag, paused, actor);
    return std::vector{*id};
  }
  std::vector<std::string> ids;
  for (auto& [each, dag] : state.dags) {
    if (dag.record.retired_at) continue;
    change_pause(state, dag, paused, actor);
    ids.push_back(each);
  }
  return ids;
}

Answer<> Engine::rewind(const std::optional<std::string>& id, const FutureRuns& future, const std::string& actor,
                        Instant now) {
  State& state = at(now);
  if (const auto found = id ? find_active_dag(state, *id) : nullptr; !found) return std::unexpected(found.error());
  for (const RunRecord& run : future.runs) {
    if (auto current = is_current(state, run); !current) return current;
  }
  for (auto& [each, dag] : state.dags) {
    if ((id && each != *id) || !is_ahead_of_clock(dag.record, now.wall)) continue;
    rewind_dag(state, dag, future);
    record_action(state, actor, "rewind", each);
  }
  return {};
}

Answer<CursorView> Engine::move_cursor(const std::string& id, const std::string& name,
                                       const std::optional<std::string>& value, CursorSource source,
                                       const std::string& actor, Instant now) {
  State& state = at(now);
  const auto dag = find_dag(state, id);
  if (!dag) return std::unexpected(dag.error());
  auto moved = move_cursors_by_hand(state, **dag, {.name = name, .value = value, .source = source, .actor = actor});
  if (moved) record_action(state, actor, fmt::format("cursor {}", name_of(source)), id, {}, moved->name);
  return moved;
}

Answer<Incident> Engine::acknowledge(IncidentId id, const std::string& actor, Instant now) {
  State& state = at(now);
  const auto found = std::ranges::find_if(state.incidents, [&](const auto& each) { return each.second.id == id; });
  if (found == state.incidents.end())
    return refuse(NotFound, fmt::format("there is no open incident {}; 'dagward incidents' lists them", id));
  Incident& incident = found->second;
  incident.acked_until = now.wall + kAckLife;
  save(state, incident);
  record_action(state, actor, "ack", incident.dag, {}, fmt::format("incident {}", id));
  return incident;
}

Answer<Time> Engine::silence(const std::string& id, Duration span, const std::string& actor, Instant now) {
  State& state = at(now);
  const auto dag = find_dag(state, id);
  if (!dag) return std::unexpected(dag.error());
  const Time end = now.wall + span;
  const bool was_silenced = std::exchange((*dag)->record.silenced_until, end) > now.wall;
  state.ledger.save((*dag)->record);
  for (const Topic& topic : open_topics(state, id)) {
    Incident& incident = state.incidents.at(topic);
    // What is still open at the end is sent then.
    if ((span > 0s || was_silenced) && (incident.pending || topic.kind != IncidentKind::Orphaned)) incident.due = end;
    save(state, incident);
  }
  record_action(state, actor, "silence", id, {}, format_duration(span));
  return end;
}

std::vector<DagView> Engine::dags(Instant now) const {
  std::vector<DagView> views;
  for (const auto& [id, dag] : state_->dags) {
    if (!dag.record.retired_at) views.push_back(view_of(*state_, dag, now));
  }
  return views;
}

Answer<DagView> Engine::dag(const std::string& id, Instant now) const {
  const auto dag = find_dag(*state_, id);
  if (!dag) return std::unexpected(dag.error());
  return view_of(*state_, **dag, now);
}

Answer<std::vector<CursorView>> Engine::cursors(const std::string& id) const {
  const auto dag = find_dag(*state_, id);
  if (!dag) return std::unexpected(dag.error());
  return list_cursors(**dag);
}

}  // namespace dagward::engine
