#include "engine/rooms.hpp"

#include "engine/detectors/event_reports.hpp"

namespace dagward::engine {
namespace {

// Each event has one `handle` function. Together they are all the ways in which a part of the engine informs a higher
// one.

void handle(Rooms& rooms, const DagChanged& event) {
  rooms.starter.mark_for_check(event.dag);
  rooms.reviewer.note_change(event.dag);
  rooms.late.note_change(event.dag);
}

void handle(Rooms& rooms, const DefinitionReplaced& event) {
  const DagEntry& dag = rooms.dags.at(event.dag);
  rooms.frozen.list_values(dag);
  rooms.graph.note_change(event.dag);
  handle(rooms, DagChanged{event.dag});
  if (!dag.definition) return;
  rooms.runs.set_task_limit(event.dag, dag.definition->max_active_tasks);
  if (!event.earlier) return;
  rooms.since.keep_removed(dag, *event.earlier);
  rooms.backfills.drop_unused_params(dag, *event.earlier);
  report_orphaned_cursors(rooms.incidents, rooms.cursors, rooms.baselines, dag, *event.earlier);
}

void handle(Rooms& rooms, const SlotsVoided& event) {
  rooms.slots.leave_schedule(rooms.dags.at(event.dag), event.schedule, event.reason);
}

void handle(Rooms& rooms, const DagRenamed& event) {
  rooms.incidents.rename(event);
  rooms.since.rename(event);
  rooms.baselines.rename(event);
  rooms.cursors.rename(event);
  rooms.coverage.rename(rooms.dags.at(event.from), rooms.dags.at(event.to));
  rooms.backfills.rename(event);
  rooms.files.rename(event);
  rooms.runs.rename(event);
  rooms.slots.forget_missed(event.from);
  rooms.dags.finish_rename(event);
  rooms.graph.note_change(event.from);
  rooms.graph.note_change(event.to);
}

void handle(Rooms& rooms, const DagRetired& event) {
  rooms.graph.note_change(event.dag);
  report_retired(rooms.incidents, rooms.cursors, rooms.dags.at(event.dag));
}

/// Brings up to date all that follows from how the DAGs are linked.
void link_dags(Rooms& rooms) {
  for (const DagEntry* dag : rooms.graph.index()) {
    rooms.coverage.recount(*dag);
    rooms.slots.make_gaps_of_passed(*dag);
    rooms.waits.check_all(*dag);
    rooms.followers.check_all(*dag);
  }
  rooms.calls.index();
}

void handle(Rooms& rooms, const FolderRead&) {
  link_dags(rooms);
  // Whether an `after` is broken depends on every DAG, since its message suggests their ids.
  for (const auto& [id, dag] : rooms.dags.all()) {
    if (dag.definition && !dag.definition->after.empty()) handle(rooms, DagChanged{id});
  }
  rooms.clock.note_change();
  report_folder(rooms.incidents, rooms.dags);
}

void handle(Rooms& rooms, const CursorMoved& event) { rooms.frozen.note_moved_cursor(event); }

void handle(Rooms& rooms, const CoverageChanged& event) {
  rooms.waits.note_coverage(event);
  if (event.has_grown) rooms.failures.note_coverage(event, rooms.coverage);
  rooms.followers.note_coverage(event);
  rooms.late.note_change(event.dag);
  for (const DagEntry* follower : rooms.graph.followers_of(event.dag)) rooms.starter.mark_for_check(follower->id());
}

void handle(Rooms& rooms, const AttemptProgressed& event) {
  if (!rooms.context.is_forecast) rooms.slow.note_progress(event.task);
}

void handle(Rooms& rooms, const PodPlaced& event) { rooms.pods.note_placement(event); }

void handle(Rooms& rooms, const AttemptEnded& event) {
  rooms.pods.note_end(event);
  rooms.slow.note_end(event);
  // A forecast looks at all of a run's tasks, so the failures of one second share one.
  if (event.state != TaskState::Success) rooms.late.note_change(event.dag, 1s);
}

void handle(Rooms& rooms, const AttemptSucceeded& event) {
  if (!rooms.context.is_forecast) rooms.suspects.note_success(event);
}

void handle(Rooms& rooms, const WatchedValuesChanged& event) {
  const Run& run = rooms.runs.at(event.task.run);
  if (!run.record.backfill) rooms.frozen.note_task_change(run.record.dag, run.spec(event.task.task), event.is_final);
  if (event.is_final) rooms.suspects.note_ended_instances(event.task);
}

void handle(Rooms& rooms, const TaskFailed& event) { rooms.failures.note_failed_task(event.task); }

void handle(Rooms& rooms, const ApprovalChanged& event) {
  report_approval(rooms.incidents, rooms.runs.at(event.task.run), event);
}

void handle(Rooms& rooms, const CallChanged& event) { rooms.calls.note_change(event.task); }

void handle(Rooms& rooms, const RunEnded& event) { rooms.note_ended_run(rooms.runs.close(event.run)); }

void handle(Rooms& rooms, const SlotsMissed& event) {
  report_missed(rooms.incidents, rooms.cursors, rooms.dags.at(event.slots.dag), event);
}

void handle(Rooms& rooms, const SlotStarted& event) { report_started_slot(rooms.incidents, event); }

void handle(Rooms& rooms, const BackfillGivenUp& event) { report_given_up(rooms.incidents, event.backfill); }

void handle(Rooms& rooms, const IncidentAcknowledged& event) {
  if (event.key.kind == IncidentKind::Suspect) rooms.suspects.accept(event.key);
}

Counters with_boot(Counters counters, std::string boot) {
  counters.boot = std::move(boot);
  return counters;
}

}  // namespace

Rooms::Rooms(Snapshot snapshot, Limits limits, std::string boot, std::uint64_t seed, Instant now)
    : context{.batch = BatchBuilder(with_boot(snapshot.counters, std::move(boot))),
              .limits = std::move(limits),
              .random = std::mt19937_64(seed),
              .now = now,
              .started_at = now.wall},
      followed_schedules(context.limits.follows_schedules),
      dags(context, std::move(snapshot.dags), snapshot.trees),
      cursors(context, std::move(snapshot.cursors)),
      baselines(context, std::move(snapshot.baselines)),
      since(context, dags, std::move(snapshot.since_marks)),
      graph(dags),
      coverage(context, graph, std::move(snapshot.spans)),
      runs(context, dags, cursors, baselines, since),
      reopener(context, dags, runs, cursors, baselines, since),
      slots(context, dags, since, coverage, runs),
      backfills(context, coverage, runs, baselines, std::move(snapshot.backfills)),
      upstreams(dags, graph, coverage, runs, backfills),
      waits(context, dags, upstreams, runs),
      followers(context, dags, graph, coverage, upstreams, runs, backfills),
      starter(context, dags, cursors, since, graph, runs, slots, backfills, upstreams, waits, followers),
      files(context, runs, starter, std::move(snapshot.files)),
      calls(context, dags, graph, runs, backfills, waits, starter),
      incidents(context, dags, std::move(snapshot.incidents)),
      failures(context, dags, runs, incidents),
      pods(runs, incidents),
      slow(context, runs, baselines, incidents),
      suspects(context, runs, baselines, incidents),
      stale(context, dags, runs, incidents),
      late(context, graph, coverage, upstreams, runs, baselines, incidents),
      frozen(context, dags, cursors, baselines, incidents),
      clock(context, dags, incidents),
      reviewer(context, dags, cursors, baselines, graph, calls, incidents, stale, frozen),
      explainer(context, dags, cursors, runs, backfills, files, incidents,
                SlotExplainer(context, graph, coverage, upstreams, followers)) {
  context.batch.effects().messages = std::move(snapshot.messages);
  runs.take_over(std::move(snapshot.runs), snapshot.counters.boot != context.batch.boot());
  for (const auto& [id, dag] : dags.all()) graph.note_change(id);
  link_dags(*this);
  handle_events();
}

void Rooms::set_time(Instant now) {
  // A slot's wake-up may lie far ahead after the clock has gone back, and nearer slots may now come first.
  if (now.wall < context.now.wall) {
    starter.mark_all_for_check();
    clock.note_change();
    context.now = now;
    for (const auto& [id, dag] : dags.all()) late.note_change(id);
  }
  context.now = now;
}

void Rooms::handle_events() {
  for (; !context.events.empty(); context.events.pop_front())
    std::visit([this](const auto& event) { handle(*this, event); }, context.events.front());
}

void Rooms::note_ended_run(const StoredRun& run) {
  resolve_approvals(incidents, run);
  failures.note_ended_run(run);
  suspects.forget(run.record.id);
  waits.forget(run.record.id);
  coverage.note_ended_run(dags.at(run.record.dag), run);
  if (run.record.state == RunState::Success) waits.note_success(run.record.dag);
  followers.note_ended_run(run.record);
  // A backfill downstream may have waited for this run, whatever its end means for the coverage.
  if (run.record.backfill) {
    for (const DagEntry* follower : graph.followers_of(run.record.dag)) starter.mark_for_check(follower->id());
  }
  calls.note_ended_run(run);
}

}  // namespace dagward::engine
