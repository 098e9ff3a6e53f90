// What is decided about an attempt that has not begun.

#include "kubernetes/decisions/creation_queue.hpp"
#include "kubernetes/decisions/image_users.hpp"
#include "kubernetes/decisions/start_steps.hpp"
#include "kubernetes/pod/pod_spec.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

using namespace kubernetes;

PodStatus pod_with_status(const std::string& status) {
  return read_pod_status(Json::parse(R"({"spec": {"nodeName": "n"}, "status": )" + status + "}"));
}

PodStatus waiting_pod(const std::string& reason, const std::string& message) {
  return pod_with_status(fmt::format(
      R"({{"containerStatuses": [{{"name": "task", "image": "i", "state": {{"waiting": {{"reason": "{}", "message": "{}"}}}}}}]}})",
      reason, message));
}

ApiFailure refusal_with(int status, const std::string& message) {
  return {.kind = ApiFailure::Kind::Refused, .status = status, .message = "pods \"p\" is forbidden: " + message};
}

class PodStartSteps : public ::testing::Test {
 protected:
  Step at_time(Duration time) {
    Deadlines clock{SteadyTime(time)};
    Step step = steps.next(facts, clock);
    next = clock.next().time_since_epoch();
    return step;
  }

  /// Lets time pass from `time` on as the steps ask, and returns when the attempt ends.
  Duration end_time(Reason reason, Duration time = {}) {
    while (at_time(time).action != Step::Action::End && next != Duration::max()) time = next;
    EXPECT_EQ(at_time(time).ending.value().reason, reason);
    return time;
  }

  StartSteps steps{{.timeout = 5min}, SteadyTime()};
  PodStatus pod;
  StartFacts facts{.pod = &pod};
  Duration next{};
};

TEST_F(PodStartSteps, AStatusMayLackAnythingOrHaveAnyType) {
  pod =
      read_pod_status(Json::parse(R"({"metadata": {"uid": 5, "finalizers": 1}, "status": {"conditions": [1, null]}})"));
  EXPECT_EQ(at_time({}).action, Step::Action::Wait);
  EXPECT_EQ(end_time(Reason::Timeout), 10min);
}

TEST_F(PodStartSteps, NoNodeIsWaitedForUntilTheTimeout) {
  pod = pod_with_status(R"({"conditions": [{"type": "PodScheduled", "status": "False", "message": "0/3 nodes"}]})");
  EXPECT_EQ(at_time({}).obstacle, "its pod cannot be scheduled: 0/3 nodes");
  EXPECT_EQ(end_time(Reason::Timeout), 5min);
}

TEST_F(PodStartSteps, APullIsTriedForAWhile) {
  pod = waiting_pod("ErrImagePull", "no such host");
  EXPECT_EQ(at_time(10s).obstacle, "the image i cannot be pulled: no such host");
  pod = waiting_pod("ImagePullBackOff", "back-off");
  EXPECT_EQ(end_time(Reason::StartError, 30s), 2min + 10s);
}

TEST_F(PodStartSteps, WhatNoWaitCanMendFailsAtOnce) {
  for (const PodStatus& each :
       {waiting_pod("InvalidImageName", ""), pod_with_status(R"({"phase": "Failed", "reason": "OutOfcpu"})"),
        pod_with_status(
            R"({"phase": "Failed", "initContainerStatuses": [{"state": {"terminated": {"exitCode": 1}}}]})")}) {
    pod = each;
    EXPECT_EQ(end_time(Reason::StartError), 0s);
  }
}

TEST_F(PodStartSteps, AQuotaAndAnOutageUseUpNoTimeout) {
  facts = {.failed_call = obstacle_of_creation(
               refusal_with(403, "exceeded quota: q, requested: pods=1, used: pods=2, limited: pods=2"))};
  EXPECT_THAT(at_time({}).obstacle, EndsWith("exceeded quota: q, requested: pods=1, limited: pods=2"));
  EXPECT_EQ(at_time(5h).action, Step::Action::Create);
  facts.watch_failure = ApiFailure{.message = "connection refused"};
  EXPECT_EQ(at_time(6h).action, Step::Action::Wait);
  pod.unscheduled = Explained{"Unschedulable"};
  facts = {.pod = &pod};
  EXPECT_EQ(end_time(Reason::Timeout, 7h), 7h + 5min);
}

TEST_F(PodStartSteps, TheRunsDeadlineAndACancelEndAnyWait) {
  steps = {{.timeout = 5min, .run_deadline = SteadyTime(1h)}, SteadyTime()};
  facts = {.watch_failure = ApiFailure()};
  EXPECT_EQ(end_time(Reason::RunTimeout), 1h);
  facts.is_stop_wanted = true;
  EXPECT_FALSE(at_time({}).ending.value().reason);
}

TEST_F(PodStartSteps, RefusalsThatAStartingServerGivesAreTriedAgain) {
  EXPECT_EQ(obstacle_of_creation(refusal_with(403, "violates PodSecurity")).patience, Patience::None);
  EXPECT_EQ(obstacle_of_creation(refusal_with(403, "failed quota: q: must specify cpu")).patience, Patience::None);
  EXPECT_EQ(obstacle_of_creation(refusal_with(409, "the quota was modified")).patience, Patience::Long);
  facts = {.failed_call = obstacle_of_creation(refusal_with(403, "User a cannot create resource pods"))};
  EXPECT_EQ(end_time(Reason::StartError), 15s);
}

class PodImageUsers : public ::testing::Test {
 protected:
  using Verdict = ImageUsers::Verdict;

  Verdict refuse(const std::string& words) {
    return users.judge("i", waiting_pod("CreateContainerConfigError", "container has runAsNonRoot and image " + words),
                       false);
  }
  Verdict run(std::optional<std::int64_t> uid, const std::string& digest = "sha256:1") {
    return users.judge(
        "i", {.chosen_uid = uid, .task = {.state = ContainerStatus::State::Running}, .image_digest = digest}, false);
  }

  ImageUsers users;
};

TEST_F(PodImageUsers, AnImageKeepsItsOwnUid) {
  EXPECT_EQ(run(std::nullopt), Verdict::Keep);
  EXPECT_TRUE(users.is_known("i"));
  EXPECT_FALSE(users.uid_for("i"));
}

TEST_F(PodImageUsers, RootGetsAUidUntilItsTagMovesOn) {
  EXPECT_EQ(refuse("will run as root"), Verdict::Replace);
  EXPECT_EQ(users.uid_for("i"), kStandInUid);
  EXPECT_EQ(run(kStandInUid), Verdict::Keep);
  EXPECT_EQ(run(kStandInUid, "sha256:2"), Verdict::Replace);
  EXPECT_FALSE(users.uid_for("i"));
}

TEST_F(PodImageUsers, ANamedUserGetsItsOwnUid) {
  EXPECT_EQ(refuse("has non-numeric user (node), cannot verify user is non-root"), Verdict::Replace);
  EXPECT_EQ(run(kStandInUid), Verdict::LookUp);
  EXPECT_EQ(users.name_to_look_up("i"), "node");
  users.note_uid("i", 1000);
  EXPECT_EQ(run(kStandInUid), Verdict::Replace);
  EXPECT_EQ(run(1000), Verdict::Keep);
}

TEST(PodCreationQueue, OneAsksForAllWhileAQuotaIsFull) {
  CreationQueue queue;
  std::array<int, 4> wakes{};
  std::vector<CreationQueue::Ticket> tickets;
  tickets.reserve(wakes.size());
  for (int& count : wakes) tickets.push_back(queue.join([&count] { ++count; }));
  EXPECT_FALSE(queue.has_turn(tickets[1]));
  queue.succeed(tickets[0]);
  EXPECT_TRUE(queue.has_turn(tickets[3]));

  wakes = {};
  for (int count = 0; count < 3; ++count) queue.fail({"full", Patience::Endless}, SteadyTime(1h));
  EXPECT_GT(queue.next_try(), SteadyTime(1h));
  queue.succeed(tickets[1]);
  EXPECT_THAT(wakes, ElementsAre(0, 1, 2, 1));
  EXPECT_TRUE(queue.has_turn(tickets[2]));
  EXPECT_FALSE(queue.has_turn(tickets[3]));
  EXPECT_EQ(queue.next_try(), SteadyTime());
}

}  // namespace
}  // namespace dagward::test
