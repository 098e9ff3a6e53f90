#include "support/rig.hpp"

namespace dagward::test {
namespace {

using Runs = Rig;

constexpr const char* kEveryWhen = R"(tasks:
  a: {run: x, skip_exit_codes: 9}
  next: {run: x, needs: a}
  lenient: {run: x, needs: a, when: no_failure}
  handler: {run: x, needs: a, when: failure}
  cleanup: {run: x, needs: a, when: always})";

TEST_F(Runs, AfterASuccessOnlyTheHandlerIsSkipped) {
  put("d", kEveryWhen);
  const RunId run = trigger("d");
  succeed("a");
  EXPECT_EQ(states(run), "a:success next:running lenient:running handler:skipped cleanup:running");
  EXPECT_EQ(launch("cleanup").variables.at("DAGWARD_UPSTREAM"), "success");
}

TEST_F(Runs, ASkipStopsOnlyWhatNeedsSuccess) {
  put("d", kEveryWhen);
  const RunId run = trigger("d");
  fail("a", 9);
  EXPECT_EQ(states(run), "a:skipped next:skipped lenient:running handler:skipped cleanup:running");
}

TEST_F(Runs, AGreenCleanUpHidesNoFailure) {
  put("d", kEveryWhen);
  const RunId run = trigger("d");
  fail("a");
  EXPECT_EQ(states(run), "a:failed next:upstream_failed lenient:upstream_failed handler:running cleanup:running");
  EXPECT_EQ(launch("cleanup").variables.at("DAGWARD_UPSTREAM"), "failed");
  succeed("handler");
  succeed("cleanup");
  EXPECT_EQ(state(run), RunState::Failed);
  EXPECT_EQ(store.runs.at(run).cause, "a: it broke");
}

TEST_F(Runs, ACancelLetsOnlyTheCleanUpRunAndOnlyOnceTheTaskIsGone) {
  put("d", kEveryWhen);
  const RunId run = trigger("d");
  cancel(run);
  EXPECT_THAT(running(), ElementsAre("a"));
  obey_stops();
  EXPECT_EQ(states(run), "a:cancelled next:cancelled lenient:cancelled handler:cancelled cleanup:running");
  EXPECT_EQ(launch("cleanup").variables.at("DAGWARD_UPSTREAM"), "cancelled");
  succeed("cleanup");
  EXPECT_EQ(state(run), RunState::Cancelled);
}

TEST_F(Runs, AForcedCancelStopsTheCleanUpToo) {
  put("d", kEveryWhen);
  const RunId run = trigger("d");
  cancel(run);
  obey_stops();
  cancel(run, true);
  obey_stops();
  EXPECT_EQ(state(run), RunState::Cancelled);
}

TEST_F(Runs, ACancelOutlivesACrash) {
  put("d", "tasks: {a: {run: x}}");
  cancel(trigger("d"));
  told_to_stop.clear();
  restart();
  EXPECT_THAT(told_to_stop, SizeIs(1));
}

TEST_F(Runs, ARunTimeoutFailsTheRunWithNoRetryAndStillCleansUp) {
  put("d",
      "timeout: 10m\ntasks: {a: {run: x, retries: 5, allow_failure: true}, cleanup: {run: x, needs: a, when: always}}");
  const RunId run = trigger("d");
  pass(10min);
  obey_stops();
  EXPECT_EQ(launch("cleanup").run_deadline, std::nullopt);
  succeed("cleanup");
  EXPECT_EQ(states(run), "a:failed cleanup:success");
  EXPECT_EQ(store.runs.at(run).reason, Reason::RunTimeout);
}

TEST_F(Runs, AnAllowedFailureIsShownAndCountsAsSuccess) {
  put("d",
      "tasks: {a: {run: x, allow_failure: true}, b: {run: x, needs: a}, handler: {run: x, needs: a, when: failure}}");
  const RunId run = trigger("d");
  fail("a");
  succeed("b");
  EXPECT_EQ(states(run), "a:failed b:success handler:skipped");
  EXPECT_EQ(state(run), RunState::Success);
}

TEST_F(Runs, EveryKindOfFailureFailsTheRunWithItsReason) {
  put("d", "tasks: {a: {run: x}}");
  for (const std::string_view name : names_of(Reason{})) {
    const RunId run = trigger("d");
    end("a", {.reason = from_name<Reason>(name), .cause = "why"});
    EXPECT_EQ(state(run), RunState::Failed) << name;
    EXPECT_EQ(store.runs.at(run).reason, from_name<Reason>(name));
  }
}

TEST_F(Runs, ARetryWaitsADoublingDelayAndHoldsNoWorker) {
  put("d", "tasks: {a: {run: x, retries: 2, retry_delay: 100s}}");
  const RunId run = trigger("d");
  for (const Duration delay : {100s, 200s}) {
    fail("a");
    EXPECT_EQ(engine->current_load().running_tasks, 0);
    pass(delay - 1s);
    EXPECT_EQ(states(run), "a:waiting");
    pass(1s + (delay / 10));
    EXPECT_EQ(states(run), "a:running");
  }
  fail("a");
  EXPECT_EQ(state(run), RunState::Failed);
}

TEST_F(Runs, AFatalExitCodeIsNotRetried) {
  put("d", "tasks: {a: {run: x, retries: 2, fatal_exit_codes: [77]}}");
  const RunId run = trigger("d");
  fail("a", 77);
  EXPECT_EQ(state(run), RunState::Failed);
}

TEST_F(Runs, AThousandRetriesNeitherOverflowNorDivideByZero) {
  performer = [](const Launch&) { return Outcome{.reason = Reason::Exit, .exit_code = 1}; };
  for (const char* delay : {"0s", "1s"}) {
    put("d", fmt::format("tasks: {{a: {{run: x, retries: 1000, retry_delay: {}}}}}", delay));
    const RunId run = trigger("d");
    pass(1001h);
    EXPECT_EQ(task(run, "a").attempts, 1001);
    EXPECT_EQ(task(run, "a").reason, Reason::Exit);
  }
}

TEST_F(Runs, ACancelledRunHoldsItsPlaceUntilItsTaskIsGoneAndItsRetryQueues) {
  put("d", "tasks: {a: {run: x}}");
  const RunId first = trigger("d");
  const RunId second = trigger("d");
  cancel(first);
  EXPECT_FALSE(retry(first));
  EXPECT_EQ(state(second), RunState::Queued);
  obey_stops();
  EXPECT_TRUE(retry(first));
  EXPECT_EQ(std::pair(state(first), state(second)), std::pair(RunState::Queued, RunState::Running));
  succeed("a");
  EXPECT_EQ(state(first), RunState::Running);
}

TEST_F(Runs, RetryReopensWhatDidNotSucceedWithThePresentFile) {
  put("d", "tasks: {a: {run: x}, b: {run: old, needs: a, retries: 1, retry_delay: 0s}, c: {run: x, needs: b}}");
  const RunId run = trigger("d");
  succeed("a");
  fail("b");
  fail("b");
  put("d", "tasks: {c: {run: x, needs: b}, b: {run: new, needs: a, retries: 1, retry_delay: 0s}, a: {run: x}}");
  ASSERT_TRUE(retry(run));
  EXPECT_EQ(states(run), "a:success b:running c:pending");
  EXPECT_EQ(launch("b").dag->tasks[1].script, "new");
  fail("b");
  EXPECT_EQ(launch("b").key.number, 4);
}

TEST_F(Runs, RetryFromATaskRunsAllDownstreamOfItAgain) {
  performer = always_succeeds;
  put("d", "tasks: {a: {run: x}, b: {run: x, needs: a}, c: {run: x, needs: b}}");
  const RunId run = trigger("d");
  EXPECT_THAT(retry(run).error().message, HasSubstr("--from"));
  ASSERT_TRUE(retry(run, "b"));
  EXPECT_EQ(std::tuple(task(run, "a").attempts, task(run, "b").attempts, task(run, "c").attempts), std::tuple(1, 2, 2));
}

TEST_F(Runs, RetryFromATaskThatWouldNotStartIsRefusedWithWhatHoldsIt) {
  put("d", "tasks: {a: {run: x}, b: {run: x, needs: a}, tidy: {run: x, needs: a, when: always}}");
  const RunId run = trigger("d");
  fail("a");
  succeed("tidy");
  EXPECT_THAT(retry(run, "b").error().message, HasSubstr("it needs 'a', which is failed"));
  EXPECT_TRUE(retry(run, "tidy"));
}

TEST_F(Runs, ARunFinishesAsItBeganThoughItsFileChangesAndGoes) {
  put("other", "tasks: {x: {run: x}}");
  put("d", "tasks: {a: {run: x}, b: {run: original, needs: a}}");
  const RunId run = trigger("d");
  put("d", "tasks: {a: {run: x}}");
  remove("d");
  restart();
  succeed("a");
  EXPECT_EQ(launch("b").dag->tasks[1].script, "original");
  succeed("b");
  EXPECT_EQ(state(run), RunState::Success);
}

TEST_F(Runs, AWideDagDoesNotStarveANarrowOne) {
  limits.workers = 2;
  restart();
  put("wide", "tasks: {a: {run: x}, b: {run: x}, c: {run: x}, d: {run: x}}");
  put("narrow", "tasks: {n: {run: x}}");
  trigger("wide");
  trigger("narrow");
  succeed("a");
  EXPECT_THAT(running(), ElementsAre("b", "n"));
}

TEST_F(Runs, MemoryClaimsWaitInOrderAndOthersPassBy) {
  put("d",
      "tasks: {a: {run: x, memory: 600MiB}, large: {run: x, memory: 900MiB}, small: {run: x, memory: 200MiB}, plain: "
      "{run: x}}");
  trigger("d");
  EXPECT_THAT(running(), ElementsAre("a", "plain"));
  succeed("a");
  EXPECT_THAT(running(), ElementsAre("large", "plain"));
}

TEST_F(Runs, AClaimThatCanNeverBeMetIsRefusedAtItsStart) {
  put("d", "tasks: {a: {run: x, memory: 2GiB}}");
  trigger("d");
  EXPECT_THAT(launch("a").refusal, HasSubstr("memory_budget"));
}

TEST_F(Runs, AnOutcomeThatIsToldTwiceCountsOnce) {
  put("d", "tasks: {a: {run: x, retries: 1, retry_delay: 0s}}");
  const RunId run = trigger("d");
  const AttemptKey first = launch("a").key;
  fail("a");
  engine->finish({.key = first, .reason = Reason::Exit}, now);
  decide();
  EXPECT_EQ(states(run), "a:running");
}

}  // namespace
}  // namespace dagward::test
