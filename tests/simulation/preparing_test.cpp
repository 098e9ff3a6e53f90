// When the driver has a task prepared beside the commit that starts it.

#include "daemon/driver/driver.hpp"
#include "simulation/catalog.hpp"
#include "simulation/fake_clock.hpp"
#include "simulation/fake_storage.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

using ::testing::ElementsAre;

class Preparing : public ::testing::Test, private daemon::DriverHooks, private daemon::AttemptRunner {
 protected:
  void SetUp() override {
    driver_.load(catalog_of({{"job", "tasks: {a: {run: a}, b: {needs: a, run: b}, c: {needs: b, run: c}}"}}));
    storage_.connect();
    commit_all();
    command([](engine::Engine& engine, Instant now) { engine.trigger({"job"}, "tester", now).value(); });
  }

  void command(daemon::EngineDriver::Command give) {
    driver_.submit(std::move(give), [](const Answer<>&) {});
    commit_all();
  }

  void end_task(std::optional<Reason> reason = {}) {
    listener_.outcome({.key = running_, .reason = reason, .exit_code = reason ? 1 : 0});
    commit_all();
  }

  MemoryStore store;
  Duration commit_time = 1ms;
  int cores_to_spare = 2;
  std::vector<std::string> calls;

 private:
  engine::Limits limits() override { return {.workers = 4}; }

  void open(Listener listener) override { listener_ = std::move(listener); }
  void prepare(std::span<const Launch> launches) override {
    for (const Launch& launch : launches) calls.push_back("prepare " + launch.dag->tasks[launch.spec].id);
  }
  void start(std::vector<Launch> launches) override {
    for (const Launch& launch : launches) {
      calls.push_back(launch.dag->tasks[launch.spec].id);
      running_ = launch.key;
    }
  }
  void stop(AttemptKey) override {}
  void settle(std::span<const AttemptKey>) override {}
  void reconcile(std::vector<LiveAttempt>) override {}
  [[nodiscard]] bool is_adopting() const override { return false; }
  [[nodiscard]] bool has_strays() const override { return false; }
  [[nodiscard]] int spare_cores() const override { return cores_to_spare; }

  void commit_all() {
    for (clock_.run_one_turn(); !driver_.is_settled(); clock_.run_one_turn()) {
      clock_.advance(commit_time);
      if (storage_.has_commit()) storage_.store_and_answer();
    }
  }

  Dice dice_{1};
  FakeClock clock_{dice_, {at("2026-03-02T00:00:30Z"), SteadyTime(1h)}};
  FakeStorage storage_{store, [this](const Changes& changes) { store.apply(changes); }};
  Listener listener_;
  AttemptKey running_;
  daemon::EngineDriver driver_{clock_, storage_, *this, *this};
};

TEST_F(Preparing, StopsOnceACommitWasSlow) {
  commit_time = 100ms;
  end_task();
  end_task();
  EXPECT_THAT(calls, ElementsAre("prepare a", "a", "prepare b", "b", "c"));
}

TEST_F(Preparing, TakesACoreToSpare) {
  cores_to_spare = 1;
  end_task();
  cores_to_spare = 2;
  end_task();
  EXPECT_THAT(calls, ElementsAre("prepare a", "a", "b", "prepare c", "c"));
}

TEST_F(Preparing, WaitsUntilARetryHasReopenedItsRun) {
  end_task(Reason::Exit);
  command([&](engine::Engine& engine, Instant now) { engine.retry(store.run(1), {}, "tester", now).value(); });
  end_task();
  EXPECT_THAT(calls, ElementsAre("prepare a", "a", "a", "prepare b", "b"));
}

}  // namespace
}  // namespace dagward::test
