#include "support/rig.hpp"

namespace dagward::test {
namespace {

class Sharing : public Rig {
 protected:
  void set_limits(int workers, std::map<std::string, int> pools) {
    limits.workers = workers;
    limits.pools = std::move(pools);
    engine->set_limits(limits);
    decide();
  }

  RunId start(const std::string& dag, const std::string& keys) {
    put(dag, fmt::format("tasks: {{{}: {{run: x, {}}}}}", dag, keys));
    return trigger(dag);
  }
};

TEST_F(Sharing, AFullPoolHoldsOnlyThoseWhoNeedIt) {
  set_limits(4, {{"db", 2}});
  const RunId run = start("wide", "shards: 100, pool: db, memory: 1MiB");
  start("free", "memory: 1MiB");
  EXPECT_THAT(running(), ElementsAre("wide[0]", "wide[1]", "free"));
  EXPECT_THAT(why(run), HasSubstr("wait for 1 slot of the pool db, which has 2, claimed by wide[0] in run 1 of wide"));
  const PoolUse use = engine->pools().at(0);
  EXPECT_EQ(std::tuple(use.size, use.used, use.waiting), std::tuple(2, 2, 98));
  restart();
  EXPECT_THAT(running(), SizeIs(3));
}

TEST_F(Sharing, DagsTakeTurnsInAPool) {
  set_limits(4, {{"db", 1}});
  start("wide", "shards: 100, pool: db");
  start("late", "shards: 2, pool: db");
  std::vector<std::string> order;
  for (int turn = 0; turn < 6; ++turn) succeed(order.emplace_back(running().at(0)));
  EXPECT_THAT(order, ElementsAre("wide[0]", "wide[1]", "late[0]", "wide[2]", "late[1]", "wide[3]"));
}

TEST_F(Sharing, ALargeClaimIsNotStarvedBySmallOnes) {
  set_limits(8, {{"db", 3}});
  const RunId small = start("small", "shards: 100, pool: db");
  start("large", "pool: {db: 3}");
  succeed("small[0]");
  succeed("small[1]");
  EXPECT_THAT(why(small), HasSubstr("large in run 2 of large comes first"));
  succeed("small[2]");
  succeed("small[3]");
  EXPECT_THAT(running(), ElementsAre("large"));
  succeed("large");
  EXPECT_THAT(running(), SizeIs(3));
}

TEST_F(Sharing, ADagAtItsOwnLimitKeepsNoSlotIdle) {
  set_limits(8, {{"db", 1}});
  start("holder", "pool: db");
  put("d", "max_active_tasks: 1\ntasks: {pooled: {run: x, pool: db}, plain: {run: x}}");
  trigger("d");
  start("other", "pool: db");
  succeed("holder");
  EXPECT_THAT(running(), ElementsAre("plain", "other"));
}

TEST_F(Sharing, ClaimsOnTwoPoolsNeverWaitForEachOther) {
  set_limits(8, {{"a", 1}, {"b", 1}});
  start("one", "pool: a");
  start("two", "pool: b");
  const RunId first = start("ab", "pool: {a: 1, b: 1}");
  const RunId second = start("ba", "pool: {b: 1, a: 1}");
  performer = always_succeeds;
  succeed("one");
  succeed("two");
  EXPECT_EQ(std::pair(state(first), state(second)), std::pair(RunState::Success, RunState::Success));
}

TEST_F(Sharing, AClaimThatCanNeverBeMetIsRefusedAtOnceEvenAfterAReload) {
  set_limits(8, {{"database", 2}});
  start("holder", "pool: database");
  start("waiter", "pool: {database: 2}");
  start("greedy", "pool: {database: 3}");
  start("typo", "pool: databse");
  EXPECT_EQ(launch("greedy").refusal, "it claims 3 slots of the pool database, which has only 2");
  EXPECT_EQ(launch("typo").refusal, "the configuration has no pool 'databse'; did you mean 'database'?");
  set_limits(8, {{"database", 1}});
  EXPECT_THAT(launch("waiter").refusal, HasSubstr("which has only 1"));
}

TEST_F(Sharing, AHigherPriorityStartsFirstForAWorkerAndForAPool) {
  for (const std::string pool : {"", "pool: db"}) {
    set_limits(pool.empty() ? 1 : 4, {{"db", 1}});
    start("holder", pool);
    start("low", "priority: -1, " + pool);
    start("usual", pool);
    start("high", "priority: 5, " + pool);
    std::vector<std::string> order;
    while (!running().empty()) succeed(order.emplace_back(running().at(0)));
    EXPECT_THAT(order, ElementsAre("holder", "high", "usual", "low")) << pool;
  }
}

TEST_F(Sharing, AHugeFanOutGivesUpHalfTheWorkersAndGetsThemBack) {
  set_limits(4, {});
  start("huge", "shards: 1000");
  start("late", "shards: 3");
  for (const char* each : {"huge[0]", "huge[1]", "huge[2]", "huge[3]"}) succeed(each);
  EXPECT_THAT(running(), ElementsAre("huge[4]", "huge[5]", "late[0]", "late[1]"));
  for (const char* each : {"late[0]", "late[1]", "late[2]"}) succeed(each);
  EXPECT_THAT(running(), AllOf(SizeIs(4), Each(StartsWith("huge"))));
}

TEST_F(Sharing, WhileTasksAreHeldTimeoutsHoldAndCleanUpsStart) {
  set_limits(8, {{"p", 1}, {"q", 1}});
  put("holder", "tasks: {hold: {run: x, pool: q}, wait: {run: x, pool: {p: 1, q: 1}}}");
  put("d",
      "timeout: 1m\ntasks: {fill: {run: x}, use: {run: x, needs: fill}, tidy: {run: x, needs: use, when: always, "
      "pool: p}}");
  trigger("holder");
  const RunId run = trigger("d");
  limits.start_tasks = false;
  limits.start_cleanups = true;
  engine->set_limits(limits);
  succeed("fill");
  EXPECT_THAT(running(), ElementsAre("hold"));
  pass(1min);
  EXPECT_THAT(running(), ElementsAre("hold", "tidy"));
  succeed("tidy");
  EXPECT_EQ(store.runs.at(run).reason, Reason::RunTimeout);
}

}  // namespace
}  // namespace dagward::test
