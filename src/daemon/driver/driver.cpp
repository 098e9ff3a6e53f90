#include "daemon/driver/driver.hpp"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <utility>

namespace dagward::daemon {
namespace {

/// How long a command waits to hear whether a commit whose answer was lost has landed.
constexpr Duration kDoubtPatience = 5s;
/// A worker that is stopped must not keep the others' work waiting for longer than this.
constexpr Duration kAdoptionPatience = 2s;
/// Pods take longer to reach. The others wait for that only if a run would otherwise time out with its work done.
constexpr Duration kPodAdoptionPatience = 20s;
/// While short tasks keep every core busy, a commit for each would only take time from them. So an outcome waits this
/// long at most for others to share its commit.
constexpr Duration kLongestGathering = 4ms;
/// A prepared worker gives up on a commit that takes long, and beside such a commit it would save nothing.
constexpr Duration kSlowCommit = 20ms;
/// The allocator keeps the memory that a large run has used, unless it is told to give it back.
constexpr std::size_t kRowsBeforeTrim = 30'000;

std::unexpected<Refusal> unavailable(const std::string& reason, std::string_view consequence) {
  return refuse(Refusal::Kind::Unavailable, fmt::format("the database is unavailable ({}); {}", reason, consequence));
}

Duration adoption_patience(const std::vector<LiveAttempt>& live, SteadyTime now) {
  const auto is_near = [&](std::optional<SteadyTime> deadline) {
    return deadline && *deadline < now + kPodAdoptionPatience;
  };
  const bool is_needed = std::ranges::any_of(live, [&](const LiveAttempt& each) {
    return each.pod && (is_near(each.launch.run_deadline) || is_near(each.launch.poll_deadline));
  });
  return is_needed ? kPodAdoptionPatience : kAdoptionPatience;
}

bool ends_a_run_or_backfill(const Changes& changes) {
  const auto has_an_end = [](const auto& row) { return row.ended_at.has_value(); };
  return std::ranges::any_of(changes.runs, has_an_end) || std::ranges::any_of(changes.backfills, has_an_end);
}

}  // namespace

EngineDriver::EngineDriver(Clock& clock, Storage& storage, AttemptRunner& runner, DriverHooks& hooks)
    : clock_(clock), storage_(storage), runner_(runner), hooks_(hooks) {
  // What arrives while there is no engine is not lost, since the runner repeats it to the next one.
  runner_.open({.placement =
                    [this](const Placement& placement) {
                      if (engine_) engine_->place(placement, clock_.now());
                      decide_soon();
                    },
                .report =
                    [this](const Report& report) {
                      if (engine_) engine_->report(report, clock_.now());
                      decide_soon();
                    },
                .outcome =
                    [this](const Outcome& outcome) {
                      const Instant now = clock_.now();
                      if (engine_) engine_->finish(outcome, now);
                      if (!first_outcome_at_) first_outcome_at_ = now.steady;
                      decide_soon();
                    },
                .changed = [this] { decide_soon(); }});
  storage_.open({.opened = [this](Snapshot snapshot, bool landed) { on_opened(std::move(snapshot), landed); },
                 .durable = [this] { on_durable(); },
                 .committed = [this] { on_committed(); },
                 .lost = [this](const std::string& reason) { on_lost(reason); },
                 .stalled = [this](const std::string& reason) { on_stalled(reason); }});
}

void EngineDriver::load(Catalog catalog) {
  catalog_ = std::move(catalog);
  engine_lacks_catalog_ = true;
  decide_soon();
}

void EngineDriver::submit(Command command, Done done) {
  waiting_.emplace_back(std::move(command), std::move(done));
  if (refuses_commands_) refuse_waiting();
  decide_soon();
}

// The decision is posted, so that events that arrive together share a commit.
void EngineDriver::decide_soon() {
  if (std::exchange(decision_posted_, true)) return;
  clock_.post([this] {
    decision_posted_ = false;
    decide();
    hooks_.after_turn();
  });
}

engine::Limits EngineDriver::limits() const {
  engine::Limits limits = hooks_.limits();
  if (runner_.has_strays()) {
    limits.start_tasks = false;
    limits.hold = "tasks that the database does not know of are being stopped";
  }
  return limits;
}

void EngineDriver::on_opened(Snapshot snapshot, bool landed) {
  refuses_commands_ = false;
  answer_decided(landed ? Answer<>() : unavailable(outage_, "nothing was changed, so try again"));
  if (engine::MetricUpdates tally = std::exchange(tally_in_doubt_, {}); landed)
    hooks_.after_commit({.effects = {.tally = std::move(tally)}, .last_incident = snapshot.counters.last_incident});
  hooks_.before_engine_starts(snapshot);
  const Instant now = clock_.now();
  engine::Engine& engine = engine_.emplace(std::move(snapshot), limits(), clock_.boot_id(), clock_.random_seed(), now);
  if (auto policy = hooks_.alert_policy()) engine.set_policy(std::move(*policy), now);
  std::vector<LiveAttempt> live = engine.live_attempts();
  if (!adoption_deadline_) adoption_deadline_ = now.steady + adoption_patience(live, now.steady);
  engine_lacks_catalog_ = true;
  runner_.reconcile(std::move(live));
  decide_soon();
}

// All else waits until the commit is complete, since people who hear of it would read the database.
void EngineDriver::on_durable() {
  if (in_flight_) direct_runner(in_flight_->batch);
}

void EngineDriver::on_committed() {
  const bool ends_an_outage = !std::exchange(outage_, {}).empty();
  refuses_commands_ = false;
  if (auto flight = std::exchange(in_flight_, std::nullopt)) {
    flight->batch.commit_time = last_commit_time_ = clock_.now().steady - flight->since;
    flight->batch.ends_an_outage = ends_an_outage;
    act(std::move(flight->batch));
  }
  decide();
  hooks_.after_turn();
}

void EngineDriver::on_lost(const std::string& reason) {
  note_outage(reason, true);
  if (in_flight_) {
    tally_in_doubt_ = std::move(in_flight_->batch.effects.tally);
    // No decision needs the alarm until there is a new engine, whose first decision replaces it.
    clock_.set_alarm({.steady = clock_.now().steady + kDoubtPatience}, [this] { answer_in_doubt(); });
  }
  engine_.reset();
  is_gathering_ = false;
  in_flight_.reset();
  hooks_.after_turn();
}

void EngineDriver::on_stalled(const std::string& reason) {
  note_outage(reason, false);
  answer_in_doubt();
  decide_soon();
}

void EngineDriver::note_outage(const std::string& reason, bool is_lost) {
  const bool is_new_reason = std::exchange(outage_, reason) != reason;
  if (!outage_began_) {
    const Instant now = clock_.now();
    outage_began_ = now.wall - (in_flight_ ? now.steady - in_flight_->since : Duration());
  }
  refuses_commands_ = true;
  refuse_waiting();
  hooks_.on_storage_failure({.reason = reason,
                             .is_new_reason = is_new_reason,
                             .is_lost = is_lost,
                             .since = in_flight_ ? in_flight_->since : clock_.now().steady,
                             .last_incident = engine_ ? engine_->last_incident() : 0});
}

void EngineDriver::refuse_waiting() {
  for (auto& [command, done] : std::exchange(waiting_, {})) done(unavailable(outage_, "nothing was changed"));
}

void EngineDriver::answer_decided(const Answer<>& answer) {
  for (Done& done : std::exchange(decided_, {})) done(answer);
}

void EngineDriver::answer_in_doubt() {
  answer_decided(unavailable(outage_, "this may or may not take effect, so look before you try again"));
}

bool EngineDriver::waits_for_more_outcomes(SteadyTime now) {
  const SteadyTime deadline = first_outcome_at_ ? *first_outcome_at_ + kLongestGathering : now;
  is_gathering_ = now < deadline && waiting_.empty() && runner_.is_crowded();
  if (is_gathering_) clock_.set_alarm({.steady = deadline}, [this] { decide_soon(); });
  return is_gathering_;
}

void EngineDriver::decide() {
  if (!engine_ || !catalog_ || in_flight_) return;
  const Instant now = clock_.now();
  // What ended while no daemon ran must be heard before any deadline is judged.
  if (runner_.is_adopting() && now.steady < adoption_deadline_) {
    clock_.set_alarm({.steady = adoption_deadline_}, [this] { decide_soon(); });
    return;
  }
  if (waits_for_more_outcomes(now.steady)) return;
  first_outcome_at_.reset();
  if (outage_began_) engine_->note_outage({*outage_began_, now.wall});
  if (outage_.empty()) outage_began_.reset();
  engine_->set_limits(limits());
  hooks_.before_decision(*engine_, now);
  if (std::exchange(engine_lacks_catalog_, false)) {
    engine_->load(*catalog_, now);
    hooks_.after_load(*engine_, now);
  }
  for (auto& [command, done] : std::exchange(waiting_, {})) {
    command(*engine_, now);
    decided_.push_back(std::move(done));
  }
  hooks_.after_commands(*engine_, now);
  // An outage is over when a commit has worked, and not when a connection has.
  if (!outage_.empty()) engine_->force_commit();
  engine::Batch decision = engine_->decide(now);
  clock_.set_alarm(engine_->wakeups(), [this] { decide_soon(); });

  StoredBatch batch{.effects = std::move(decision.effects)};
  if (!decision.changes) return act(std::move(batch));
  batch.ends_a_run = ends_a_run_or_backfill(*decision.changes);
  rows_since_trim_ += decision.changes->tasks.size();
  // The rest of a hasty commit is done beside the tasks that it starts, and needs a core of its own.
  const auto launches = std::ssize(batch.effects.launches);
  const bool has_haste = launches > 0 && launches < runner_.spare_cores() && outage_.empty();
  // A worker checks the run's folder, which retention may still take from a run that this batch reopens.
  const bool has_only_new_runs = decision.changes->runs.size() == decision.changes->first_records.size();
  const bool may_prepare = has_haste && has_only_new_runs && last_commit_time_ < kSlowCommit;
  const BatchInFlight& flight = in_flight_.emplace(std::move(batch), clock_.now().steady);
  hooks_.before_commit(*decision.changes);
  storage_.commit(std::move(*decision.changes), has_haste ? Storage::Haste::StartsTasks : Storage::Haste::None);
  if (may_prepare) runner_.prepare(flight.batch.effects.launches);
}

// It takes what it does out of the batch, so a second call does nothing.
void EngineDriver::direct_runner(StoredBatch& batch) {
  engine::Effects& effects = batch.effects;
  for (const Launch& launch : effects.launches) {
    if (launch.ready_at) batch.dispatch_times.push_back(clock_.now().steady - *launch.ready_at);
  }
  runner_.settle(std::exchange(effects.settled, {}));
  runner_.start(std::exchange(effects.launches, {}));
  for (const AttemptKey key : std::exchange(effects.stops, {})) runner_.stop(key);
  runner_.placed(std::exchange(effects.placed, {}));
}

void EngineDriver::act(StoredBatch batch) {
  has_acted_ = true;
  batch.last_incident = engine_->last_incident();
  direct_runner(batch);
  hooks_.after_commit(batch);
  answer_decided({});
  if (batch.ends_a_run && rows_since_trim_ >= kRowsBeforeTrim) {
    rows_since_trim_ = 0;
    ::malloc_trim(0);
  }
}

}  // namespace dagward::daemon
