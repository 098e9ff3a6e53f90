#include "support/rig.hpp"

namespace dagward::test {
namespace {

class Skips : public Rig {
 protected:
  /// `start` reports a cursor and succeeds, and then `gate`, which has these keys too, skips.
  RunId skip_at_gate(const std::string& gate_keys = "", const std::string& other_tasks = "") {
    put("d", fmt::format(
                 "freshness: 1h\ntasks: {{start: {{run: x, cursor: {{initial: '1'}}}}, load: {{run: x, needs: gate}}, "
                 "gate: {{run: x, needs: start, skip_exit_codes: 9, {}}}, {}}}",
                 gate_keys, other_tasks));
    put("follower", "after: d\ntasks: {follow: {run: x}}");
    const RunId run = trigger("d");
    succeed("start", {{"cursor", "10"}});
    fail("gate", 9);
    return run;
  }
};

TEST_F(Skips, ARunWhoseLastTasksDidNothingIsNoSuccess) {
  EXPECT_EQ(state(skip_at_gate()), RunState::Skipped);
  EXPECT_THAT(running(), IsEmpty());
  EXPECT_EQ(cursor("d"), "1");
  EXPECT_FALSE(store.dags.at("d").last_success);
  pass(1h);
  EXPECT_THAT(news(), ElementsAre("opened stale"));
  EXPECT_EQ(last_alert().trouble.cause, "its last run was skipped");
}

TEST_F(Skips, AnAllowedSkipAndThoseThatItCausesCountAsDone) {
  EXPECT_EQ(state(skip_at_gate("allow_skip: true")), RunState::Success);
  EXPECT_EQ(cursor("d"), "10");
  EXPECT_THAT(running(), ElementsAre("follow"));
}

TEST_F(Skips, AllowSkipExcusesOnlyASkipThatTheTaskItselfBegan) {
  const RunId run = skip_at_gate("", "index: {run: x, needs: load, allow_skip: true}");
  EXPECT_EQ(state(run), RunState::Skipped);
}

TEST_F(Skips, AnAllowedSkipPassesNoDataOfABranchThatItNeverSaw) {
  put("d", R"(
schedule: every 1m
tasks:
  fetch: {run: x, cursor: {initial: '1'}}
  gate: {run: x, skip_exit_codes: 9, allow_skip: true}
  load: {run: x, needs: [fetch, gate]}
)");
  pass(1min);
  const std::string since = launch("fetch").variables.at("DAGWARD_SINCE");
  succeed("fetch", {{"cursor", "10"}});
  fail("gate", 9);
  EXPECT_EQ(state(1), RunState::Success);
  EXPECT_EQ(cursor("d"), "1");
  pass(1min);
  EXPECT_EQ(launch("fetch").variables.at("DAGWARD_SINCE"), since);
}

TEST_F(Skips, ACleanUpAndWhatFollowsItAreNoWork) {
  const RunId run = skip_at_gate("", "tidy: {run: x, needs: load, when: always}, tell: {run: x, needs: tidy}");
  succeed("tidy");
  succeed("tell");
  EXPECT_EQ(state(run), RunState::Skipped);
}

TEST_F(Skips, OneLastTaskThatWorksMakesASuccess) {
  const RunId run = skip_at_gate("", "beside: {run: x}");
  succeed("beside");
  EXPECT_EQ(state(run), RunState::Success);
  EXPECT_EQ(cursor("d"), "1");
}

TEST_F(Skips, ARunInWhichEveryTaskSkippedIsSkippedEvenIfThatIsAllowed) {
  put("d", "tasks: {gate: {run: x, skip_exit_codes: 9, allow_skip: true}, load: {run: x, needs: gate}}");
  const RunId run = trigger("d");
  fail("gate", 9);
  EXPECT_EQ(state(run), RunState::Skipped);
}

TEST_F(Skips, ASkippedRunResolvesNoIncidentAndCanBeRetried) {
  put("d", "tasks: {load: {run: x, skip_exit_codes: 9}}");
  trigger("d");
  fail("load");
  const RunId run = trigger("d");
  fail("load", 9);
  EXPECT_THAT(news(), ElementsAre("opened failed"));
  ASSERT_TRUE(retry(run));
  succeed("load");
  EXPECT_THAT(news(), ElementsAre("resolved failed"));
}

TEST_F(Skips, AnEmptyMatrixIsAnAllowedSkip) {
  put("d",
      "tasks: {list: {run: x, cursor: {}}, each: {run: x, needs: list, matrix: {t: '${{ tasks.list.all }}'}}, "
      "load: {run: x, needs: each}}");
  const RunId run = trigger("d");
  succeed("list", {{"all", "[]"}, {"cursor", "10"}});
  EXPECT_EQ(state(run), RunState::Success);
  EXPECT_EQ(cursor("d"), "10");
}

TEST_F(Skips, OneInstancesAllowedSkipDoesNotExcuseLeavingTheOthersWorkUnloaded) {
  put("d",
      "tasks: {fetch: {run: x, shards: 2, cursor: {initial: '1'}, skip_exit_codes: 9, allow_skip: true}, "
      "load: {run: x, needs: fetch}}");
  const RunId run = trigger("d");
  succeed("fetch[0]", {{"cursor", "10"}});
  fail("fetch[1]", 9);
  EXPECT_EQ(state(run), RunState::Skipped);
  EXPECT_EQ(cursor("d", "fetch[0]"), "1");
}

TEST_F(Skips, AnAllowedSkipMovesItsOwnCursorButNeverBackwards) {
  put("d", "tasks: {fetch: {run: x, cursor: {initial: '5', order: number}, skip_exit_codes: 9, allow_skip: true}}");
  for (const char* value : {"7", "6", "soon"}) {
    trigger("d");
    end("fetch", {.reason = Reason::Exit, .exit_code = 9, .outputs = {{"cursor", value}}});
    EXPECT_EQ(cursor("d"), "7");
  }
}

TEST_F(Skips, SkippedRunsThatHoldACursorBackFreezeIt) {
  for (int run = 0; run < 3; ++run) skip_at_gate();
  EXPECT_THAT(news(), ElementsAre("opened frozen"));
}

}  // namespace
}  // namespace dagward::test
