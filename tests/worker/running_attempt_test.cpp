// An attempt's deadlines, masking and judging, with a runtime that starts nothing and does what the test says.

#include "worker/attempt/running_attempt.hpp"

#include <unistd.h>

#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

using worker::TaskPhase;

/// The test sets what the task reports, and reads which signals it was sent.
struct TaskScript {
  worker::TaskSnapshot snapshot;
  worker::TaskEnd end;
  std::string signals;
  int log = -1;
};

class ScriptedTask final : public worker::StartedTask {
 public:
  explicit ScriptedTask(TaskScript& script) : script_(script) {}

  worker::TaskSnapshot poll() override { return script_.snapshot; }
  bool terminate() override {
    script_.signals += "TERM ";
    return true;
  }
  void kill() override { script_.signals += "KILL "; }
  [[nodiscard]] worker::TaskEnd end(std::string_view) const override { return script_.end; }

 private:
  TaskScript& script_;
};

class ScriptedRuntime final : public worker::TaskRuntime {
 public:
  explicit ScriptedRuntime(TaskScript& script) : script_(script) {}

  [[nodiscard]] worker::RuntimeTraits traits() const override { return {}; }
  void write_handle(const worker::Job&, worker::Status&) const override {}
  std::unique_ptr<worker::StartedTask> start(worker::Job&, int log) const override {
    script_.log = log;
    return std::make_unique<ScriptedTask>(script_);
  }
  [[nodiscard]] std::string_view hint_for(const Outcome&) const override { return {}; }
  [[nodiscard]] bool may_be_running(const worker::Status&) const override { return false; }
  [[nodiscard]] bool remove(const worker::Status&, const std::stop_token&,
                            const worker::WarningHandler&) const override {
    return true;
  }

 private:
  TaskScript& script_;
};

class AnyRuntime : public ::testing::Test {
 protected:
  worker::RunningAttempt& start() {
    scratch.make(job.scratch, false);
    attempt.emplace(job, runtime).start(scratch);
    return *attempt;
  }

  Outcome finish(worker::TaskEnd end) {
    task.snapshot.phase = TaskPhase::Gone;
    task.end = std::move(end);
    return attempt->advance().value();
  }

  Sandbox box;
  worker::Job job{.key = {1, 0, 1},
                  .secrets = {"swordfish"},
                  .timeout = 1h,
                  .log = box / "log",
                  .max_log_size = kMiB,
                  .run_dir = box / "runs/1",
                  .scratch = box / "scratch/1"};
  TaskScript task;
  ScriptedRuntime runtime{task};
  worker::ScratchFiles scratch;
  std::optional<worker::RunningAttempt> attempt;
};

TEST_F(AnyRuntime, ATimeoutSignalsTheTaskAndHasNoOutcomeUntilItIsGone) {
  job.timeout = 0s;
  EXPECT_FALSE(start().advance());
  EXPECT_EQ(task.signals, "TERM KILL ");
  task.snapshot.phase = TaskPhase::BeingRemoved;
  EXPECT_FALSE(attempt->advance());
  EXPECT_EQ(finish({.exit_code = 0}).reason, Reason::Timeout);
}

TEST_F(AnyRuntime, ATaskThatHasEndedKeepsItsResultWhileItIsRemoved) {
  job.timeout = 0s;
  task.snapshot = {.phase = TaskPhase::BeingRemoved, .exit_code = 0};
  EXPECT_FALSE(start().advance());
  attempt->stop(std::nullopt, "");
  const Outcome outcome = finish({.exit_code = 0});
  EXPECT_FALSE(outcome.reason);
  EXPECT_FALSE(outcome.stopped);
}

TEST_F(AnyRuntime, AStopThatCutsLeftoversOffOverridesASuccess) {
  job.kill_grace = 1h;
  task.snapshot = {.phase = TaskPhase::LeftoversRunning, .exit_code = 0};
  start().stop(std::nullopt, "");
  EXPECT_EQ(task.signals, "TERM ");
  EXPECT_TRUE(finish({.exit_code = 0}).stopped);
}

TEST_F(AnyRuntime, ALackOfMemoryEndsTheGraceOfATaskThatIsBeingCancelled) {
  job.kill_grace = 1h;
  start().stop(std::nullopt, "");
  attempt->stop(Reason::Memory, "");
  EXPECT_FALSE(attempt->advance());
  EXPECT_EQ(task.signals, "TERM KILL ");
  EXPECT_TRUE(finish({}).stopped);
}

TEST_F(AnyRuntime, AnEndWithNoExitCodeIsNoSuccess) {
  start();
  EXPECT_EQ(finish({}).reason, Reason::Exit);
}

TEST_F(AnyRuntime, SecretsAreMaskedInWhateverTheRuntimeSays) {
  task.snapshot.warning = "waiting for swordfish";
  EXPECT_FALSE(start().advance());
  worker::Status status;
  EXPECT_TRUE(attempt->update_status(status));
  EXPECT_EQ(status.warning, "waiting for ***");
  ASSERT_EQ(::write(task.log, "a swordfish\n", 12), 12);
  const Outcome outcome = finish({.exit_code = 0, .reason = Reason::Lost, .cause = "swordfish was evicted"});
  EXPECT_EQ(outcome.reason, Reason::Lost);
  EXPECT_EQ(outcome.cause, "*** was evicted");
  EXPECT_EQ(os::read_file(job.log, kMiB), "a ***\n");
}

}  // namespace
}  // namespace dagward::test
