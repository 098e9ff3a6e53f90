#include "support/rig.hpp"

namespace dagward::test {
namespace {

class PodTasks : public Rig {
 protected:
  PodTasks() {
    limits.workers = 1;
    limits.max_pods = 2;
    restart();
  }

  /// Returns the attempts whose pods may be given their jobs.
  std::vector<AttemptKey> place(const std::string& task, Placement placement) {
    placement.key = launch(task).key;
    engine->place(placement, now);
    const engine::Batch batch = engine->decide(now);
    if (batch.changes) store.apply(*batch.changes);
    return batch.effects.placed;
  }

  [[nodiscard]] std::size_t open_incidents() const { return engine->open_incidents().size(); }

  const PodHandle pod{"batch", "dagward-1", "uid-1", "node-2", at("2026-03-02T01:00:00Z")};
};

const std::string kInPod = "image: alpine, kubernetes: true, run: x";

TEST_F(PodTasks, PodsUseNeitherWorkersNorTheMemoryBudget) {
  put("d", "tasks: {local: {run: x, shards: 2, memory: 1GiB}, pod: {" + kInPod + ", shards: 3, memory: 8GiB}}");
  const RunId run = trigger("d");
  EXPECT_THAT(running(), UnorderedElementsAre("local[0]", "pod[0]", "pod[1]"));
  EXPECT_THAT(why(run), AllOf(HasSubstr("max_pods of 2"),
                              HasSubstr("every worker is busy (workers: 1), with local[0] in run 1 of d.")));
  succeed("pod[0]");
  EXPECT_THAT(running(), UnorderedElementsAre("local[0]", "pod[1]", "pod[2]"));
  succeed("local[0]");
  EXPECT_THAT(running(), UnorderedElementsAre("local[1]", "pod[1]", "pod[2]"));
  EXPECT_EQ(engine->current_load().running_pods, 2);
  EXPECT_THAT(engine->wrong_counters(), IsEmpty());
}

TEST_F(PodTasks, PodsAndLocalTasksSharePoolsAndTheDagsLimit) {
  limits.pools = {{"site", 1}};
  restart();
  put("d", "tasks: {local: {run: x, pool: site}, pod: {" + kInPod + ", pool: site}}");
  put("e", "max_active_tasks: 1\ntasks: {second: {" + kInPod + ", shards: 2}}");
  trigger("d");
  trigger("e");
  EXPECT_THAT(running(), UnorderedElementsAre("local", "second[0]"));
  succeed("local");
  EXPECT_THAT(running(), UnorderedElementsAre("pod", "second[0]"));
}

TEST_F(PodTasks, OnlyTheStoredPodIsEverClearedForTheJob) {
  put("d", "tasks: {a: {" + kInPod + "}}");
  trigger("d");
  EXPECT_THAT(place("a", {.obstacle = "no node has room"}), IsEmpty());
  EXPECT_THAT(why(1), HasSubstr("for its pod to start: no node has room"));
  EXPECT_THAT(place("a", {.pod = pod}), ElementsAre(launch("a").key));
  restart();
  EXPECT_EQ(engine->live_attempts().at(0).pod, pod);
  EXPECT_THAT(place("a", {.pod = pod}), SizeIs(1));
  PodHandle other = pod;
  other.uid = "uid-2";
  EXPECT_THAT(place("a", {.pod = other}), IsEmpty());
}

TEST_F(PodTasks, TheWaitForAPodIsNotCountedAsRunning) {
  put("d", "tasks: {a: {" + kInPod + ", slow_after: 10m}}");
  trigger("d");
  place("a", {.obstacle = "the quota is full"});
  pass(11min);
  ASSERT_EQ(open_incidents(), 1U);
  EXPECT_EQ(engine->open_incidents()[0].trouble.cause,
            "it has waited for its pod to start since 2026-03-02 00:00 UTC: the quota is full");
  place("a", {.pod = pod});
  EXPECT_EQ(open_incidents(), 0U);
  pass(2min);
  restart();
  EXPECT_THAT(why(1), HasSubstr("a has been running for 2m of its timeout"));
}

TEST_F(PodTasks, AnIncidentIsOpenWhileAnyInstancesPodIsNotProvedGone) {
  put("d", "tasks: {a: {" + kInPod + ", shards: 2}}");
  const RunId run = trigger("d");
  const Placement silent{.pod = pod, .obstacle = "the node node-2 is silent", .is_unproved = true};
  place("a[0]", silent);
  place("a[1]", silent);
  EXPECT_THAT(why(run), AllOf(HasSubstr("the node node-2 is silent"),
                              HasSubstr("kubectl describe pod --namespace batch dagward-1")));
  ASSERT_EQ(open_incidents(), 1U);
  EXPECT_EQ(engine->open_incidents()[0].kind, IncidentKind::Cluster);
  place("a[0]", {.pod = pod});
  EXPECT_EQ(open_incidents(), 1U);
  restart();
  place("a[0]", {.pod = pod});
  EXPECT_EQ(open_incidents(), 1U);
  succeed("a[1]");
  EXPECT_EQ(open_incidents(), 0U);
}

TEST_F(PodTasks, AfterARestoreARetryWaitsForThePodsDeadline) {
  put("d", "tasks: {a: {" + kInPod + "}}");
  const RunId run = trigger("d");
  place("a", {.pod = pod});
  const AttemptKey key = launch("a").key;
  fail("a");
  store.attempts.at(key).obstacle = "the restore had no proof that its pod was gone";
  EXPECT_THAT(retry(run).error().message, AllOf(HasSubstr("batch/dagward-1 may still be running"), HasSubstr("in 1h")));
  EXPECT_FALSE(retry(run, "a"));
  pass(1h);
  EXPECT_TRUE(retry(run));
}

TEST_F(PodTasks, APodThatCannotHaveWhatItUsesDoesNotStart) {
  put("d", "tasks: {a: {image: alpine, kubernetes: true, run: ls \"$DAGWARD_RUN_DIR\"}}");
  trigger("d");
  EXPECT_THAT(launch("a").refusal, HasSubstr("only with 'run_volume'"));
  fail("a");
  limits.max_pods = 0;
  restart();
  trigger("d");
  EXPECT_THAT(launch("a").refusal, HasSubstr("the configuration has no 'kubernetes'"));
}

}  // namespace
}  // namespace dagward::test
