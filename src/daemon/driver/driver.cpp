#include "daemon/driver/driver.hpp"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>

#include "daemon/host/log.hpp"
#include "dagward/os/scheduling.hpp"

namespace dagward::daemon {
namespace {

/// How long a command waits to hear whether a commit whose answer was lost has landed.
constexpr Duration kDoubtPatience = 5s;
/// A worker that is stopped must not keep the others' work waiting.
constexpr Duration kAdoptionPatience = 2s;
/// The allocator keeps what a large run has used, unless it is told not to.
constexpr std::size_t kRowsBeforeTrim = 30'000;

std::unexpected<Refusal> unavailable(const std::string& reason, std::string_view consequence) {
  return refuse(Refusal::Kind::Unavailable, fmt::format("the database is unavailable ({}); {}", reason, consequence));
}

}  // namespace

Driver::Driver(os::Loop& loop, Storage& storage, Surroundings surroundings)
    : loop_(loop),
      storage_(storage),
      surroundings_(std::move(surroundings)),
      pool_(loop, surroundings_.worker_folder, surroundings_.worker_program,
            {.prepare = surroundings_.prepare,
             .report =
                 [this](const Report& report) {
                   if (engine_) engine_->report(report, os::now());
                   decide_soon();
                 },
             .outcome =
                 [this](const Outcome& outcome) {
                   if (engine_) engine_->finish(outcome, os::now());
                   decide_soon();
                 },
             .warning =
                 [this](const Launch& launch, const std::string& text) {
                   surroundings_.note(
                       engine::Notice::Level::Warning,
                       fmt::format("run {} of {}: {}: {}", launch.key.run, launch.dag->id, launch.name, text));
                 },
             .changed = [this] { decide_soon(); }}),
      wall_timer_(loop, [this] { decide_soon(); }),
      steady_timer_(loop, [this] { decide_soon(); }),
      doubt_timer_(loop, [this] { answer_in_doubt(); }) {
  os::take_short_turns(true);
  storage_.open({.opened = [this](Snapshot snapshot, bool landed) { on_opened(std::move(snapshot), landed); },
                 .committed = [this] { on_committed(); },
                 .lost = [this](const std::string& reason) { on_lost(reason); },
                 .stalled = [this](const std::string& reason) { on_stalled(reason); }});
}

void Driver::load(Catalog catalog) {
  catalog_ = std::move(catalog);
  catalog_is_news_ = true;
  decide_soon();
}

void Driver::submit(Command command, Done done) {
  waiting_.emplace_back(std::move(command), std::move(done));
  if (refuses_commands_) refuse_waiting();
  decide_soon();
}

// Posted, so that events that arrive together share a commit.
void Driver::decide_soon() {
  if (std::exchange(decision_posted_, true)) return;
  loop_.post([this] {
    decision_posted_ = false;
    decide();
    surroundings_.turned();
  });
}

engine::Limits Driver::limits() const {
  engine::Limits limits = surroundings_.limits();
  if (pool_.has_strays()) {
    limits.start_tasks = false;
    limits.hold = "tasks that the database does not know of are being stopped";
  }
  return limits;
}

void Driver::on_opened(Snapshot snapshot, bool landed) {
  answer_decided(landed ? Answer<>() : unavailable(outage_, "nothing was changed, so try again"));
  doubt_timer_.set(std::nullopt);
  refuses_commands_ = false;
  if (engine::Tally tally = std::exchange(in_doubt_, {}); landed) {
    surroundings_.stored({.tally = std::move(tally)}, {});
    surroundings_.committed({}, snapshot.counters.last_incident);
  }
  surroundings_.opened(snapshot);
  const Instant now = os::now();
  engine::Engine& engine = engine_.emplace(std::move(snapshot), limits(), os::boot_id(), os::random_number(), now);
  if (!adoption_deadline_) adoption_deadline_ = now.steady + kAdoptionPatience;
  catalog_is_news_ = true;
  pool_.reconcile(engine.live_attempts());
  decide_soon();
}

void Driver::on_committed() {
  if (!std::exchange(outage_, {}).empty()) log::info("the database is back");
  refuses_commands_ = false;
  if (auto flight = std::exchange(in_flight_, std::nullopt)) {
    const Duration took = os::now().steady - flight->since;
    act(std::move(*flight), took);
  }
  decide();
  surroundings_.turned();
}

void Driver::on_lost(const std::string& reason) {
  if (reason != outage_)
    log::error(fmt::format("the database is unavailable: {}; running tasks go on, and nothing new starts", reason));
  note_outage(reason);
  if (in_flight_) doubt_timer_.set(os::now().steady + kDoubtPatience);
  if (in_flight_) in_doubt_ = std::move(in_flight_->effects.tally);
  engine_.reset();
  in_flight_.reset();
  surroundings_.run_ended();
  surroundings_.turned();
}

void Driver::on_stalled(const std::string& reason) {
  if (reason != outage_) log::warning("the database is slow: " + reason);
  note_outage(reason);
  answer_in_doubt();
  decide_soon();
}

void Driver::answer_in_doubt() {
  answer_decided(unavailable(outage_, "this may or may not take effect, so look before you try again"));
}

void Driver::note_outage(std::string reason) {
  outage_ = std::move(reason);
  refuses_commands_ = true;
  refuse_waiting();
  surroundings_.lost(outage_, in_flight_ ? in_flight_->since : os::now().steady,
                     engine_ ? engine_->last_incident() : 0);
}

void Driver::refuse_waiting() {
  for (auto& [command, done] : std::exchange(waiting_, {})) done(unavailable(outage_, "nothing was changed"));
}

void Driver::answer_decided(const Answer<>& answer) {
  for (Done& done : std::exchange(decided_, {})) done(answer);
}

void Driver::decide() {
  if (!engine_ || !catalog_ || in_flight_) return;
  const Instant now = os::now();
  // What ended while no daemon ran must be heard before any deadline is judged.
  if (pool_.is_adopting() && now.steady < adoption_deadline_) {
    steady_timer_.set(adoption_deadline_);
    return;
  }
  engine_->set_limits(limits());
  surroundings_.before_decision(*engine_, now);
  if (std::exchange(catalog_is_news_, false)) engine_->load(*catalog_, now);
  for (auto& [command, done] : std::exchange(waiting_, {})) {
    command(*engine_, now);
    decided_.push_back(std::move(done));
  }
  // An outage is over when a commit has worked, and not when a connection has.
  if (!outage_.empty()) engine_->insist_on_commit();
  engine::Batch batch = engine_->decide(now);
  const engine::Wakeups wakeups = engine_->wakeups();
  wall_timer_.set(wakeups.wall);
  steady_timer_.set(wakeups.steady);

  Flight flight{.effects = std::move(batch.effects), .since = os::now().steady};
  if (!batch.changes) {
    act(std::move(flight));
    return;
  }
  const auto has_an_end = [](const auto& row) { return row.ended_at.has_value(); };
  flight.ends_a_run =
      std::ranges::any_of(batch.changes->runs, has_an_end) || std::ranges::any_of(batch.changes->backfills, has_an_end);
  rows_since_trim_ += batch.changes->tasks.size();
  in_flight_ = std::move(flight);
  surroundings_.storing(*batch.changes);
  storage_.commit(std::move(*batch.changes));
}

void Driver::act(Flight flight, std::optional<Duration> commit) {
  has_acted_ = true;
  surroundings_.stored(flight.effects, commit);
  pool_.turn_over(flight.effects.settled, std::move(flight.effects.launches));
  for (const AttemptKey key : flight.effects.stops) pool_.stop(key);
  for (const engine::Notice& notice : flight.effects.notices) surroundings_.note(notice.level, notice.text);
  surroundings_.committed(std::move(flight.effects.messages), engine_ ? engine_->last_incident() : 0);
  answer_decided({});
  if (!flight.ends_a_run) return;
  if (rows_since_trim_ >= kRowsBeforeTrim) {
    rows_since_trim_ = 0;
    ::malloc_trim(0);
  }
  surroundings_.run_ended();
}

}  // namespace dagward::daemon
