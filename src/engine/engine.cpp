#include "dagward/engine/engine.hpp"

#include "admission.hpp"
#include "attempts.hpp"
#include "catalog.hpp"
#include "progress.hpp"
#include "slots.hpp"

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
    if (!task.retry_at) continue;
    rebase(*task.retry_at);
    state.ledger.save(task);
  }
}

}  // namespace

Engine::Engine(Snapshot snapshot, Limits limits, std::string boot, std::uint64_t seed, Instant now) {
  const bool rebooted = snapshot.counters.boot != boot;
  snapshot.counters.boot = std::move(boot);
  state_ = std::make_unique<State>(State{.ledger = Ledger(std::move(snapshot.counters)),
                                         .limits = limits,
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
  }
  state_->now = now;
  return *state_;
}

std::vector<LiveAttempt> Engine::live_attempts() const {
  std::vector<LiveAttempt> live;
  for (const auto& [id, run] : state_->runs) {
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
  if (std::exchange(state_->limits, limits).start_runs || !limits.start_runs) return;
  for (const auto& [id, dag] : state_->dags) state_->to_admit.insert(id);
}

void Engine::load(const Catalog& catalog, Instant now) { apply_catalog(at(now), catalog); }
void Engine::report(const Report& report, Instant now) { record_report(at(now), report); }
void Engine::finish(const Outcome& outcome, Instant now) { record_outcome(at(now), outcome); }

void Engine::abandon(const RunRecord& run, const std::string& cause, Instant now) {
  State& state = at(now);
  if (const auto active = state.runs.find(run.id); active != state.runs.end()) {
    abandon_run(state, active->second, cause);
  } else if (const auto dag = state.dags.find(run.dag); dag != state.dags.end() && run.trigger == Trigger::Schedule) {
    skip_due_slots(state, dag->second, MissReason::Late);
  }
}

Batch Engine::decide(Instant now) {
  State& state = at(now);
  while (const auto run = state.deadlines.take_due(now.steady)) halt_run(state, state.runs.at(*run), Halt::Timeout);
  while (const auto task = state.retries.take_due(now.steady)) make_ready(state, state.runs.at(task->run), task->task);
  while (const auto dag = state.slots.take_due(now.wall)) state.to_admit.insert(*dag);
  while (!state.to_admit.empty()) admit(state, state.dags.at(state.to_admit.extract(state.to_admit.begin()).value()));
  while (const auto task = state.dispatcher.take_next(state.limits))
    start_attempt(state, state.runs.at(task->run), task->task);
  return state.ledger.take();
}

Wakeups Engine::wakeups() const {
  const auto retry = state_->retries.next();
  const auto deadline = state_->deadlines.next();
  return {state_->slots.next(), retry && deadline ? std::min(retry, deadline) : retry ? retry : deadline};
}

std::optional<RunProgress> Engine::progress(RunId id) const {
  constexpr std::size_t kMostNamed = 5;
  const auto run = state_->runs.find(id);
  if (run == state_->runs.end()) return std::nullopt;
  RunProgress progress{.state = run->second.record.state};
  for (const TaskProgress& task : run->second.tasks) {
    ++progress.counts.at(std::to_underlying(task.record.state));
    if (!task.attempt || progress.running.size() == kMostNamed) continue;
    const auto said = task.record.outputs.find("progress");
    progress.running.emplace_back(task.record.id, said == task.record.outputs.end() ? "" : said->second);
  }
  return progress;
}

bool Engine::is_active(RunId run) const { return state_->runs.contains(run); }

Load Engine::current_load() const {
  Load load{state_->dispatcher.running(), state_->dispatcher.ready()};
  for (const auto& [id, run] : state_->runs) load.running_runs += run.record.state == RunState::Running ? 1 : 0;
  return load;
}

const std::vector<std::string>& Engine::folder_problems() const { return state_->folder_problems; }

}  // namespace dagward::engine
