#include "dagward/engine/engine.hpp"

#include "admission.hpp"
#include "after.hpp"
#include "attempts.hpp"
#include "backfills.hpp"
#include "catalog.hpp"
#include "clock.hpp"
#include "dagward/engine/signature.hpp"
#include "failures.hpp"
#include "frozen.hpp"
#include "incidents.hpp"
#include "pace.hpp"
#include "progress.hpp"
#include "readiness.hpp"
#include "review.hpp"
#include "runs.hpp"
#include "slots.hpp"
#include "values.hpp"
#include "waits.hpp"

namespace dagward::engine {
namespace {

/// Monotonic times mean nothing after a reboot, so the stored deadlines are set anew from their wall times.
void carry_over_reboot(State& state, StoredRun& run) {
  const auto rebase = [&](Instant& due) { due = state.now + (due.wall - state.now.wall); };
  if (run.record.deadline) {
    rebase(*run.record.deadline);
    state.ledger.save(run.record);
  }
  for (TaskRecord& task : run.tasks) {
    if (task.retry_at) rebase(*task.retry_at);
    if (task.wait_until) rebase(*task.wait_until);
    if (task.retry_at || task.wait_until) state.ledger.save(task);
  }
}

template <class Moment>
std::optional<Moment> earliest(std::initializer_list<std::optional<Moment>> moments) {
  std::optional<Moment> first;
  for (const std::optional<Moment>& each : moments) first = !first || (each && each < first) ? each : first;
  return first;
}

/// Incidents come last in a decision, so that each message tells how things stand after it.
void mind_incidents(State& state) {
  const Instant now = state.now;
  report_doomed_runs(state);
  while (const auto task = state.paces.take_due(now.steady)) judge_pace(state, state.runs.at(task->run), task->task);
  if (!state.policy) return;
  while (const auto dag = state.reviews.take_due(now.wall)) state.to_review.insert(*dag);
  for (const std::string& dag : std::exchange(state.to_review, {})) review(state, state.dags.at(dag));
  while (const auto topic = state.frozen_checks.take_due(now.wall)) check_frozen(state, *topic);
  if (state.clock_check && *state.clock_check <= now.wall) state.clock_check = check_clock(state);
  while (const auto topic = state.notices.take_due(now.wall)) {
    // The reminders of these two kinds say how long it has been, so their words are made anew.
    if (topic->kind == IncidentKind::Stale) review(state, state.dags.at(topic->dag));
    if (topic->kind == IncidentKind::Frozen) check_frozen(state, *topic);
    tend(state, *topic);
  }
}

}  // namespace

Engine::Engine(Snapshot snapshot, Limits limits, std::string boot, std::uint64_t seed, Instant now) {
  const bool rebooted = snapshot.counters.boot != boot;
  snapshot.counters.boot = std::move(boot);
  state_ = std::make_unique<State>(State{.ledger = Ledger(std::move(snapshot.counters)),
                                         .limits = std::move(limits),
                                         .random = std::mt19937_64(seed),
                                         .now = now,
                                         .started_at = now.wall});
  State& state = *state_;
  for (StoredDag& stored : snapshot.dags) {
    DagState& dag = state.dags[stored.record.id];
    dag.record = std::move(stored.record);
    use_definition(state, dag, std::move(stored.definition));
  }
  for (const CursorRecord& cursor : snapshot.cursors) state.dags.at(cursor.dag).cursors[cursor.name] = cursor;
  for (SinceMarks& stored : snapshot.since_marks) state.dags.at(stored.dag).since_marks = std::move(stored.marks);
  for (const Baseline& baseline : snapshot.baselines) state.dags.at(baseline.dag).baselines[baseline.task] = baseline;
  for (StoredBackfill& backfill : snapshot.backfills)
    state.dags.at(backfill.record.dag).backfills[backfill.record.id] = {backfill.record, std::move(backfill.slots)};
  index_followers(state);
  for (const Incident& incident : snapshot.incidents) {
    state.incidents.emplace(incident.topic(), incident);
    state.notices.set(incident.topic(), incident.due);
  }
  state.ledger.effects().messages = std::move(snapshot.messages);
  for (StoredRun& run : snapshot.runs) {
    if (rebooted) carry_over_reboot(state, run);
    add_run(state, std::move(run));
  }
  // The last daemon may have died between committing a halt and telling the workers.
  for (const auto& [id, run] : state.runs) {
    for (const TaskProgress& task : run.tasks) {
      if (task.attempt && run.record.halt && !survives_halt(run, task.record.index)) {
        state.ledger.effects().stops.push_back(task.attempt->key());
      }
    }
  }
}

Engine::~Engine() = default;

State& Engine::at(Instant now) {
  // A slot's wake-up may lie far ahead after the clock has gone back, and nearer slots may now come first.
  if (now.wall < state_->now.wall) {
    for (const auto& [id, dag] : state_->dags) state_->to_admit.insert(id);
    state_->clock_check = Time();
  }
  state_->now = now;
  return *state_;
}

std::vector<LiveAttempt> Engine::live_attempts() const {
  std::vector<LiveAttempt> live;
  for (auto& [id, run] : state_->runs) {
    for (const TaskProgress& task : run.tasks) {
      if (!task.attempt) continue;
      const TaskIndex index = task.record.index;
      const bool wanted = !run.record.halt || survives_halt(run, index);
      live.push_back({launch_of(*state_, run, index), wanted && task.attempt->boot == state_->ledger.boot()});
    }
  }
  return live;
}

void Engine::set_limits(Limits limits) {
  if (std::exchange(state_->limits, std::move(limits)).start_runs || !state_->limits.start_runs) return;
  for (const auto& [id, dag] : state_->dags) state_->to_admit.insert(id);
}

void Engine::set_policy(AlertPolicy policy, Instant now) {
  State& state = at(now);
  if (state.policy == policy) return;
  for (const auto& [id, dag] : state.dags) state.to_review.insert(id);
  for (auto& [topic, incident] : state.incidents) {
    if (incident.pending || topic.kind == IncidentKind::Orphaned) continue;
    // What no channel has had is sent as soon as there may be one.
    const Time due = state.now.wall + (incident.told || policy.channels.empty() ? policy.remind_every : Duration());
    if (incident.due <= due) continue;
    incident.due = due;
    save(state, incident);
  }
  state.policy = std::move(policy);
}

void Engine::raise_trouble(const Topic& topic, Trouble trouble, Instant now) {
  const std::string signature = topic.kind == IncidentKind::Broken ? signature_of(trouble.cause) : "";
  raise(at(now), topic, std::move(trouble), {signature});
}

void Engine::resolve_trouble(const Topic& topic, std::string summary, Instant now) {
  resolve(at(now), topic, std::move(summary));
}

void Engine::adopt_incident(Incident incident, Instant now) {
  State& state = at(now);
  if (state.incidents.contains(incident.topic())) return;
  incident.signatures = {""};
  save(state, state.incidents[incident.topic()] = incident);
}

void Engine::retell(const std::string& channel, Instant now) { engine::retell(at(now), channel); }

void Engine::forget_messages(std::span<const std::int64_t> delivered) {
  for (const std::int64_t id : delivered) state_->ledger.forget_message(id);
}

void Engine::insist_on_commit() { state_->ledger.insist(); }

std::vector<Incident> Engine::open_incidents() const {
  std::vector<Incident> open;
  open.reserve(state_->incidents.size());
  for (const auto& [topic, incident] : state_->incidents) open.push_back(incident);
  return open;
}

IncidentId Engine::last_incident() const { return state_->ledger.last_incident(); }

void Engine::load(const Catalog& catalog, Instant now) { apply_catalog(at(now), catalog); }
void Engine::report(const Report& report, Instant now) { record_report(at(now), report); }
void Engine::finish(const Outcome& outcome, Instant now) { record_outcome(at(now), outcome); }

void Engine::abandon(const RunRecord& run, const std::string& cause, Instant now) {
  State& state = at(now);
  if (const auto active = state.runs.find(run.id); active != state.runs.end()) {
    abandon_run(state, active->second, cause);
  } else if (const auto dag = state.dags.find(run.dag); dag != state.dags.end() && run.trigger == Trigger::Schedule) {
    skip_due_slots(state, dag->second, MissReason::Late);
  } else if (Backfill* backfill = run.backfill ? find_backfill(state, *run.backfill) : nullptr) {
    engine::cancel_backfill(state, *backfill);
  } else if (dag != state.dags.end() && run.trigger == Trigger::After) {
    dag->second.record.heard_from.clear();
    state.ledger.save(dag->second.record);
  }
}

Batch Engine::decide(Instant now) {
  State& state = at(now);
  while (const auto task = state.waits.take_due(now.steady)) time_out_wait(state, state.runs.at(task->run), task->task);
  while (const auto run = state.deadlines.take_due(now.steady)) halt_run(state, state.runs.at(*run), Halt::Timeout);
  while (const auto task = state.retries.take_due(now.steady)) make_ready(state, state.runs.at(task->run), task->task);
  while (const auto dag = state.slots.take_due(now.wall)) state.to_admit.insert(*dag);
  while (!state.to_admit.empty()) admit(state, state.dags.at(state.to_admit.extract(state.to_admit.begin()).value()));
  while (const auto task = state.dispatcher.take_next(state.limits))
    start_attempt(state, state.runs.at(task->run), task->task);
  mind_incidents(state);
  return state.ledger.take();
}

Wakeups Engine::wakeups() const {
  const State& state = *state_;
  return {state.policy ? earliest({state.slots.next(), state.reviews.next(), state.frozen_checks.next(),
                                   state.clock_check, state.notices.next()})
                       : state.slots.next(),
          earliest({state.retries.next(), state.waits.next(), state.deadlines.next(), state.paces.next()})};
}

std::optional<RunProgress> Engine::progress(RunId id) const {
  constexpr std::size_t kMostNamed = 5;
  const auto run = state_->runs.find(id);
  if (run == state_->runs.end()) return std::nullopt;
  RunProgress progress{.state = run->second.record.state};
  for (const TaskProgress& task : run->second.tasks) {
    if (task.record.is_listed()) ++progress.counts.at(std::to_underlying(task.record.state));
    if (task.record.waits_for == Wait::Approval && progress.asking.size() < kMostNamed)
      progress.asking.push_back(task.record.id);
    if (!task.attempt || progress.running.size() == kMostNamed) continue;
    const auto said = task.record.outputs.find("progress");
    progress.running.emplace_back(task.record.id, said == task.record.outputs.end() ? "" : said->second);
  }
  return progress;
}

bool Engine::is_active(RunId run) const { return state_->runs.contains(run); }

bool Engine::is_backfilling(BackfillId id) const { return find_backfill(*state_, id) != nullptr; }

std::vector<PoolUse> Engine::pools() const {
  std::vector<PoolUse> pools;
  pools.reserve(state_->limits.pools.size());
  for (const auto& [name, size] : state_->limits.pools)
    pools.push_back(state_->dispatcher.use_of(name, state_->limits));
  return pools;
}

Load Engine::current_load() const {
  Load load{state_->dispatcher.running(), state_->dispatcher.ready()};
  for (const auto& [id, run] : state_->runs) load.running_runs += run.record.state == RunState::Running ? 1 : 0;
  return load;
}

const std::vector<std::string>& Engine::folder_problems() const { return state_->folder_problems; }

}  // namespace dagward::engine
