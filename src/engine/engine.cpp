// The engine's inputs from the daemon and the workers, and the decision that follows them.

#include "dagward/engine/engine.hpp"

#include "dagward/engine/signature.hpp"
#include "engine/rooms.hpp"

namespace dagward::engine {
namespace {

// The slots that are due at the moment of the switch still count as passed while schedules were off, so that none of
// them is late.
void follow_switch_of_schedules(Rooms& rooms) {
  const bool follows = rooms.context.limits.follows_schedules;
  if (std::exchange(rooms.followed_schedules, follows) == follows) return;
  for (const auto& [id, dag] : rooms.dags.all()) {
    rooms.slots.pass_over_due(dag);
    rooms.slots.make_gaps_of_passed(dag);
    rooms.context.emit(DagChanged{id});
  }
  rooms.handle_events();
}

void start_runs(Rooms& rooms) {
  while (const DagEntry* dag = rooms.starter.start_runs_of_next_dag()) {
    rooms.reviewer.note_change(dag->id());
    rooms.handle_events();
  }
}

void check_and_send_incidents(Rooms& rooms) {
  rooms.failures.report_runs_certain_to_fail();
  rooms.slow.check_due();
  if (!rooms.incidents.policy()) return;
  rooms.reviewer.review_changed();
  rooms.stale.check_due();
  rooms.late.check_due();
  rooms.frozen.check_due();
  rooms.clock.check_due();
  while (const auto key = rooms.incidents.take_due()) {
    // What holds a stale or frozen DAG up may have changed, so its reminder is worded anew.
    if (key->kind == IncidentKind::Stale) rooms.stale.check(rooms.dags.at(key->dag));
    if (key->kind == IncidentKind::Frozen) rooms.frozen.check(*key);
    rooms.incidents.send_due(*key);
  }
  rooms.incidents.send_lists_and_rerouted();
}

}  // namespace

Engine::Engine(Snapshot snapshot, Limits limits, std::string boot, std::uint64_t seed, Instant now)
    : rooms_(std::make_unique<Rooms>(std::move(snapshot), std::move(limits), std::move(boot), seed, now)) {}

Engine::~Engine() = default;

Batch Engine::decide(Instant now) {
  rooms_->change(now, [](Rooms& rooms) {
    follow_switch_of_schedules(rooms);
    while (rooms.runs.act_on_due_timer()) rooms.handle_events();
    while (const auto run = rooms.waits.time_out_one()) {
      rooms.note_ended_run(*run);
      rooms.handle_events();
    }
    start_runs(rooms);
    rooms.runs.start_ready_tasks();
    rooms.handle_events();
    // Incidents come last, so that each message tells how things stand after the decision.
    check_and_send_incidents(rooms);
  });
  return rooms_->context.batch.take();
}

Wakeups Engine::wakeups() const {
  const Rooms& rooms = *rooms_;
  const auto for_incidents = earliest({rooms.stale.next_due(), rooms.late.next_due(), rooms.frozen.next_due(),
                                       rooms.clock.next_due(), rooms.incidents.next_due()});
  return {earliest({rooms.starter.next_due(), rooms.incidents.policy() ? for_incidents : std::nullopt}),
          earliest({rooms.runs.next_due(), rooms.waits.next_due(), rooms.slow.next_due()})};
}

void Engine::set_limits(Limits limits) {
  const bool may_start_again = limits.start_runs && !rooms_->context.limits.start_runs;
  rooms_->context.limits = std::move(limits);
  if (may_start_again) rooms_->starter.mark_all_for_check();
}

void Engine::note_outage(Interval span) { rooms_->context.last_outage = span; }

void Engine::set_policy(AlertPolicy policy, Instant now) {
  rooms_->change(now, [&](Rooms& rooms) {
    if (!rooms.incidents.set_policy(std::move(policy))) return;
    for (const auto& [id, dag] : rooms.dags.all()) rooms.reviewer.note_change(id);
  });
}

void Engine::load(const Catalog& catalog, Instant now) {
  rooms_->change(now, [&](Rooms& rooms) { rooms.dags.load(catalog); });
}

void Engine::report(const Report& report, Instant now) {
  rooms_->change(now, [&](Rooms& rooms) { rooms.runs.take_report(report); });
}

void Engine::place(const Placement& placement, Instant now) {
  rooms_->change(now, [&](Rooms& rooms) { rooms.runs.take_placement(placement); });
}

void Engine::finish(const Outcome& outcome, Instant now) {
  rooms_->change(now, [&](Rooms& rooms) { rooms.runs.take_outcome(outcome); });
}

// A run that was never stored is not made again: its slot is missed, its backfill cancelled, or its `after` forgotten.
void Engine::abandon(const RunRecord& run, const std::string& cause, Instant now) {
  rooms_->change(now, [&](Rooms& rooms) {
    const DagEntry* dag = rooms.dags.find(run.dag).value_or(nullptr);
    if (rooms.runs.find(run.id) != nullptr) {
      rooms.note_ended_run(rooms.runs.abandon(run.id, Reason::Lost, cause));
    } else if (dag != nullptr && run.trigger == Trigger::Schedule) {
      rooms.slots.miss_all_due(*dag, dag->schedule, MissReason::Late);
    } else if (const BackfillRecord* backfill = run.backfill ? rooms.backfills.find(*run.backfill) : nullptr) {
      rooms.backfills.cancel(*backfill);
    } else if (dag != nullptr && run.trigger == Trigger::After) {
      rooms.followers.note_rejected_run(*dag, run);
    } else if (run.trigger == Trigger::Watch) {
      rooms.files.note_rejected_run(run);
    } else if (run.parent) {
      if (const auto caller = rooms.calls.note_rejected_run(run, cause)) rooms.note_ended_run(*caller);
    }
  });
}

void Engine::raise_incident(const IncidentKey& key, IncidentDetails trouble, Instant now) {
  const std::string signature = key.kind == IncidentKind::Broken ? signature_of(trouble.cause) : "";
  rooms_->change(now, [&](Rooms& rooms) { rooms.incidents.raise(key, std::move(trouble), {signature}); });
}

void Engine::resolve_incident(const IncidentKey& key, std::string summary, Instant now) {
  rooms_->change(now, [&](Rooms& rooms) { rooms.incidents.resolve(key, std::move(summary)); });
}

void Engine::adopt_incident(Incident incident, Instant now) {
  rooms_->change(now, [&](Rooms& rooms) { rooms.incidents.adopt(std::move(incident)); });
}

void Engine::resend_open_incidents(const std::string& channel, Instant now) {
  rooms_->change(now, [&](Rooms& rooms) { rooms.incidents.resend_open_incidents(channel); });
}

void Engine::send_message(const std::string& channel, Alert alert) {
  rooms_->context.batch.add(Message{0, channel, std::move(alert)});
}

void Engine::forget_messages(std::span<const std::int64_t> delivered) {
  for (const std::int64_t id : delivered) rooms_->context.batch.forget_message(id);
}

void Engine::force_commit() { rooms_->context.batch.force_commit(); }

}  // namespace dagward::engine
