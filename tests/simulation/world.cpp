#include "simulation/world.hpp"

#include <algorithm>

#include "dagward/engine/forecast.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

constexpr int kSteps = 400;

}  // namespace

World::World(std::uint64_t seed) : dice_(seed), clock_(dice_, {at("2026-03-02T00:00:00Z"), SteadyTime(1h)}) {
  limits_ = {.workers = dice_.between(1, 5), .memory_budget = 5 * kMiB, .pools = {{"p", 2}, {"q", 3}}};
  for (int left = dice_.between(1, 3); left > 0; --left) add_random_dag("dag" + std::to_string(++names_));
}

void World::play() {
  for (int step = 0; step < kSteps; ++step) random_step();
  // A forecast runs inside the daemon, so no stored state may make its engine throw or break an invariant.
  require(engine::forecast({store_.snapshot(), {}, limits_, clock_.now()}, {.span = 6min, .assumed = 20s}).has_value(),
          "a forecast can be played from any state");
  come_to_rest();
  auditor_.at_rest();
  watched_.at_rest(clock_.now().steady);
  require(unanswered_ == 0, "every command is answered");
}

void World::random_step() {
  const int roll = dice_.between(1, 200);
  // While the daemon or the database is away, only the machine goes on.
  if (!driver_ && dice_.percent(30)) start_daemon();
  if (driver_ && !storage_.is_connected() && dice_.percent(40)) {
    if (!first_opened_at_) first_opened_at_ = clock_.now().steady;
    database_lost_at_.reset();
    storage_.connect();
  }
  if (dice_.percent(15)) runner_.finish_adoption();
  if (dice_.percent(25) && watched_.step(clock_.now().steady) && driver_) driver_->decide_soon();
  if (roll <= 55) return run_loop();
  if (roll <= 106) return land_commit();
  if (roll <= 151) return pass_time(dice_.percent(95) ? 30s : 20min);
  if (roll <= 161) return give_command();
  if (roll <= 164) return mend_and_retry();
  if (roll <= 169) return give_pipeline_command();
  if (roll <= 175) return edit_files();
  if (roll <= 181) return crash();
  if (roll <= 187) return disturb_database();
  if (roll <= 188) return reboot();
  if (roll <= 190) return clock_.step_wall_clock(dice_.up_to(40min) - 20min);
  if (roll <= 191) return change_limits();
  if (roll <= 198) return runner_.checkpoint_some_process();
  runner_.lose_some_process();
}

// From here on nothing wakes the driver but its own alarm and the processes, so a missing wake-up leaves a run open.
void World::come_to_rest() {
  limits_.start_tasks = true;
  if (!driver_) start_daemon();
  if (!storage_.is_connected()) storage_.connect();
  database_lost_at_.reset();
  runner_.finish_adoption();
  catch_up();
  submit([](engine::Engine& engine, Instant now) { engine.set_paused(std::nullopt, true, "operator", now).value(); });
  for (int step = 0; step < 5000; ++step) {
    reset_changed_shards();
    catch_up();
    // The last run may have stored cursors that hold up a backfill, until an operator resets them.
    const bool is_held = std::ranges::any_of(
        store_.incidents, [](const auto& each) { return !each.second.resolved_at && each.second.subject == "shards"; });
    if (!is_held && std::ranges::all_of(store_.runs, [](const auto& run) { return has_ended(run.second.state); }))
      break;
    pass_time(1min);
  }
  // This goes past every silence, whatever the clock did.
  for (int step = 0; step < 3; ++step) {
    clock_.advance(24h);
    catch_up();
  }
}

void World::pass_time(Duration most) {
  clock_.advance(dice_.up_to(most));
  runner_.end_due_processes();
}

void World::change_limits() {
  limits_.workers = dice_.between(1, 5);
  limits_.start_tasks = dice_.percent(80);
  limits_.start_cleanups = dice_.percent(70);
  limits_.follows_schedules = dice_.percent(75);
  if (!limits_.follows_schedules) auditor_.schedules_turned_off();
  limits_.pools["q"] = dice_.between(2, 4);
  if (driver_) driver_->decide_soon();
}

void World::start_daemon() {
  daemon::DriverHooks& owner = *this;
  driver_.emplace(clock_, storage_, runner_, owner);
  load_files(false);
}

void World::run_loop() {
  clock_.run_one_turn();
  if (database_lost_at_ && clock_.now().steady >= *database_lost_at_ + 5s)
    require(unanswered_ == 0, "no command waits long for a database that is away");
}

void World::land_commit() {
  if (!driver_ || !storage_.has_commit()) return;
  if (!storage_.may_answer_early() || dice_.percent(30)) return storage_.store_and_answer();
  ++situations_["tasks that started before their commit was complete"];
  storage_.store_and_answer_early();
}

void World::catch_up() {
  int turns = 0;
  do {
    require(++turns < 1000, "the driver comes to rest while no time passes");
    run_loop();
    land_commit();
    // On a crowded machine, a decision waits a moment for more outcomes.
    if (runner_.is_crowded()) clock_.advance(1ms);
  } while (!driver_->is_settled());
}

// The commit in flight may or may not land, and its effects may be carried out in part.
void World::crash() {
  if (driver_ && storage_.has_commit() && dice_.percent(60)) {
    is_dying_ = true;
    runner_.fail_next_calls();
    if (dice_.percent(50)) {
      storage_.store_and_answer();
    } else {
      storage_.store_without_answer();
    }
  }
  driver_.reset();
  clock_.drop_callbacks();
  runner_.daemon_died();
  delivered_.clear();
  unanswered_ = 0;
  first_opened_at_.reset();
  database_lost_at_.reset();
  is_dying_ = false;
}

void World::reboot() {
  crash();
  runner_.reboot();
  clock_.reboot(dice_.up_to(5min));
}

void World::disturb_database() {
  if (!driver_) return;
  if (storage_.is_connected() && dice_.percent(25)) return storage_.stall();
  if (storage_.has_commit()) {
    const bool lands = dice_.percent(50);
    ++situations_[lands ? "commits whose answer was lost" : "commits that were lost"];
    if (lands) storage_.store_without_answer();
  }
  if (!database_lost_at_) database_lost_at_ = clock_.now().steady;
  storage_.disconnect(dice_.percent(50) ? "it closed the connection" : "it is starting up");
}

void World::store_changes(const Changes& changes) {
  auditor_.before_commit(changes);
  watched_.before_commit(changes);
  coverage_.before_commit(changes);
  store_.apply(changes);
  coverage_.after_commit(changes);
  deploys_.after_commit(changes);
  auditor_.after_commit(changes, limits_of_decision_);
  stored_decisions_.insert(decisions_);
}

void World::load_files(bool have_changed) {
  have_files_changed_ = have_files_changed_ || have_changed;
  if (!driver_) return;
  Catalog catalog{.folder = "/dags"};
  for (const auto& [id, file] : files_) catalog.files.push_back(file);
  if (uses_git_) deploys_.add_tree(catalog, std::exchange(have_files_changed_, false));
  driver_->load(std::move(catalog));
}

void World::submit(daemon::EngineDriver::Command command) {
  if (!driver_) return;
  ++unanswered_;
  if (storage_.has_commit()) ++situations_["commands that waited for a commit"];
  // It stays 0 unless the engine sees the command.
  const auto decision = std::make_shared<std::int64_t>(0);
  driver_->submit(
      [this, decision, command = std::move(command)](engine::Engine& engine, Instant now) mutable {
        require(std::exchange(*decision, decisions_) == 0, "a command runs once");
        command(engine, now);
      },
      [this, decision](const Answer<>& answer) {
        --unanswered_;
        if (!answer && answer.error().message.contains("may or may not")) {
          require(*decision != 0, "a command that the engine never saw is not left in doubt");
          ++situations_["commands that were left in doubt"];
          return;
        }
        require(answer.has_value() == stored_decisions_.contains(*decision),
                "a command is granted exactly if its decision is stored");
        require(answer || *decision != decisions_ || !storage_.has_commit(),
                "a command is not refused while it may yet be stored");
        if (!answer) ++situations_["commands that an outage refused"];
      });
}

void World::check_counters() {
  if (unchecked_engine_ == nullptr) return;
  for (const std::string& wrong : std::exchange(unchecked_engine_, nullptr)->wrong_counters())
    throw std::logic_error(wrong);
}

std::optional<engine::AlertPolicy> World::alert_policy() {
  return engine::AlertPolicy{{{"ops", {}}, {"pager", {Severity::Critical, engine::Audience::Pager}}}, 1h};
}

void World::before_decision(engine::Engine& engine, Instant now) {
  require(!storage_.has_commit(), "nothing is decided while a commit is in flight");
  if (runner_.is_adopting()) {
    require(now.steady >= first_opened_at_.value() + 2s, "the first decision waits for the workers to answer");
    ++situations_["decisions before every worker had answered"];
  }
  ++decisions_;
  limits_of_decision_ = limits_;
  if (runner_.has_strays()) limits_of_decision_.start_tasks = false;
  unchecked_engine_ = &engine;
  engine.forget_messages(std::exchange(delivered_, {}));
}

void World::before_commit(const Changes& /*changes*/) {
  deploys_.note_decision(*unchecked_engine_);
  check_counters();
}

void World::after_commit(const daemon::StoredBatch& batch) {
  const bool had_nothing_to_store = unchecked_engine_ != nullptr;
  if (had_nothing_to_store) stored_decisions_.insert(decisions_);
  require(stored_decisions_.contains(decisions_), "the driver acts only on what is stored");
  check_counters();
  if (is_dying_) return;
  for (const Message& message : batch.effects.messages) {
    auditor_.message_delivered(message);
    delivered_.push_back(message.id);
  }
  if (!delivered_.empty()) driver_->decide_soon();
}

}  // namespace dagward::test
