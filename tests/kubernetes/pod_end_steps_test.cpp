// What is decided about an attempt whose task may be running.

#include "kubernetes/decisions/end_steps.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

using namespace kubernetes;
using enum Step::Action;

class PodEndSteps : public ::testing::Test {
 protected:
  [[nodiscard]] Step at_time(Duration time) const {
    Deadlines clock{SteadyTime(time)};
    return step_towards_end(facts, clock);
  }

  void expect_end(Duration time, Reason reason, const std::string& words) const {
    const Ending ending = at_time(time).ending.value();
    EXPECT_EQ(ending.reason, reason);
    EXPECT_THAT(ending.cause, HasSubstr(words));
  }

  void terminate(const std::string& reason) {
    pod.task = {.state = ContainerStatus::State::Terminated, .why = {reason}};
  }

  PodStatus pod{.is_ready = true, .task = {.state = ContainerStatus::State::Running}};
  Outcome result;
  EndFacts facts{.ends_by = SteadyTime(1h), .committed_at = SteadyTime(), .pod = &pod};
};

TEST_F(PodEndSteps, TheWorkersResultStandsUnlessThePodWasDeletedFirst) {
  facts.worker.outcome = &result;
  pod.disruption = Explained{"PreemptionByScheduler", "for a higher priority"};
  EXPECT_EQ(at_time(1s).action, End);
  EXPECT_FALSE(at_time(1s).ending);
  pod.deleted_by = Time();
  expect_end(1s, Reason::Lost, "its pod was preempted: for a higher priority");
}

TEST_F(PodEndSteps, AWorkerThatGotSigtermIsLetGoSoThatTheKubeletSaysWhy) {
  result.reason = Reason::Lost;
  facts.worker.outcome = &result;
  EXPECT_EQ(at_time(1s).action, Dismiss);
  EXPECT_EQ(at_time(1min).action, End);
  pod.failure = Explained{"Evicted", "the node was low on memory"};
  expect_end(2s, Reason::Lost, "its pod was evicted: the node was low on memory");
}

TEST_F(PodEndSteps, AContainerThatEndsWithoutAResultIsNeverASuccess) {
  terminate("Completed");
  EXPECT_EQ(at_time(1s).action, Wait);
  expect_end(1min, Reason::Lost, "before it gave a result, with exit 0");
  terminate("OOMKilled");
  facts.memory = kGiB;
  expect_end(1s, Reason::Memory, "1GiB");
  facts.worker.is_heard = true;
  EXPECT_EQ(at_time(1s).action, Follow);
}

TEST_F(PodEndSteps, AFailedPhaseOrADeletionOnASilentNodeIsNoProof) {
  pod.is_ready = false;
  pod.failure = Explained();
  pod.deleted_by = Time();
  EXPECT_FALSE(at_time(1s).is_unproved);
  EXPECT_EQ(at_time(59min).action, Follow);
  EXPECT_TRUE(at_time(59min).is_unproved);
  EXPECT_EQ(at_time(1h).action, Confirm);
  facts.confirmed_at = SteadyTime(1h);
  expect_end(1h, Reason::Lost, "its time has run out");
}

TEST_F(PodEndSteps, AVanishedPodIsWaitedOutUnlessItsWorkerSaidThatTheTaskHadEnded) {
  facts.is_pod_gone = true;
  facts.pod = nullptr;
  EXPECT_TRUE(at_time(59min).is_unproved);
  expect_end(1h, Reason::Lost, "with no word from the node");
  facts.worker.has_ended = true;
  expect_end(1s, Reason::Lost, "its pod was deleted");
}

TEST_F(PodEndSteps, AResultIsNotGivenUpWhileTheClusterIsAwayOrJustAfter) {
  facts.watch_failure = ApiFailure();
  EXPECT_EQ(at_time(9h).action, Wait);
  EXPECT_FALSE(at_time(9h).is_unproved);
  facts.watch_failure.reset();
  facts.confirmed_at = facts.watched_since = SteadyTime(9h);
  EXPECT_EQ(at_time(9h + 10s).action, Follow);
}

TEST_F(PodEndSteps, AWorkerThatWaitsForACommitIsNotGivenUp) {
  facts.worker = {.is_heard = true, .needs_job = true};
  facts.committed_at.reset();
  EXPECT_EQ(at_time(9h).action, Follow);
  facts.committed_at = SteadyTime();
  EXPECT_EQ(at_time(1min).obstacle, "reading its secrets hangs");
  expect_end(1h, Reason::Timeout, "never started");
}

TEST_F(PodEndSteps, ThePodOfAnotherHomeIsTakenOverOnlyOnceThatHomeWouldHaveRemovedIt) {
  facts.is_foreign = true;
  EXPECT_EQ(at_time(1h).action, Wait);
  facts.worker.unheard_since = SteadyTime(2h);
  EXPECT_EQ(at_time(2h).action, Follow);
}

}  // namespace
}  // namespace dagward::test
