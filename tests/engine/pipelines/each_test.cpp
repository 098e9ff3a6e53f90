#include "support/rig.hpp"

namespace dagward::test {
namespace {

class EachItem : public Rig {
 protected:
  /// Starts a run in which `build` has its items from `list`, and `test` and `ship` follow it.
  RunId start_chain(const std::string& items = R"(["a", "b"])") {
    put("d", R"(
tasks:
  list: {run: x}
  build: {run: x, needs: list, matrix: {app: "${{ tasks.list.apps }}"}}
  test: {run: x, each: build}
  ship: {run: [x, "${{ tasks.build.digest }}", "${{ matrix.app }}"], each: test})");
    const RunId run = trigger("d");
    succeed("list", {{"apps", items}});
    return run;
  }

  RunId start_pair(const std::string& fetch, const std::string& load, const std::string& more = "") {
    put("d",
        fmt::format("tasks:\n  fetch: {{run: x, matrix: {{s: [a, b]}}, {}}}\n  load: {{run: x, each: fetch, {}}}\n  {}",
                    fetch, load, more));
    return trigger("d");
  }
};

TEST_F(EachItem, AnItemGoesThroughTheChainWithItsOwnValuesWhileAnotherStillRuns) {
  const RunId run = start_chain();
  succeed("build[b]", {{"digest", "bb"}});
  EXPECT_THAT(why(run),
              AllOf(HasSubstr("test[a] waits for build[a]."), HasSubstr("1 more of its instances wait for their own")));
  succeed("test[b]");
  restart();
  EXPECT_THAT(running(), ElementsAre("build[a]", "ship[b]"));
  EXPECT_THAT(launch("ship[b]").argv, ElementsAre("x", "bb", "b"));
  EXPECT_EQ(launch("ship[b]").variables.at("MATRIX_APP"), "b");
  succeed("build[a]", {{"digest", "aa"}});
  for (const char* each : {"ship[b]", "test[a]", "ship[a]"}) succeed(each);
  EXPECT_EQ(state(run), RunState::Success);
}

TEST_F(EachItem, AFailureStopsOnlyItsItemAndARetryRepeatsNoOther) {
  const RunId run = start_chain();
  fail("build[a]");
  EXPECT_THAT(last_alert().trouble.blocked, ElementsAre("test[a]", "ship[a]"));
  succeed("build[b]", {{"digest", "bb"}});
  succeed("test[b]");
  succeed("ship[b]");
  EXPECT_EQ(states(run),
            "list:success build[a]:failed build[b]:success test[a]:upstream_failed test[b]:success "
            "ship[a]:upstream_failed ship[b]:success");
  EXPECT_THAT(retry(run, "test[a]").error().message, HasSubstr("it needs 'build[a]', which is failed"));
  retry(run).value();
  succeed("build[a]", {{"digest", "aa"}});
  succeed("test[a]");
  succeed("ship[a]");
  EXPECT_EQ(state(run), RunState::Success);
  EXPECT_EQ(task(run, "ship[b]").attempts, 1);
}

TEST_F(EachItem, ARetryFromAFollowerKeepsItsSourceAndFromTheListMakesAllAnew) {
  const RunId run = start_chain();
  performer = [](const Launch&) {
    return Outcome{.exit_code = 0, .outputs = {{"digest", "1"}, {"apps", R"(["c", "b"])"}}};
  };
  succeed("build[a]", {{"digest", "1"}});
  succeed("build[b]", {{"digest", "1"}});
  retry(run, "test").value();
  EXPECT_EQ(task(run, "build[a]").attempts, 1);
  EXPECT_EQ(task(run, "ship[a]").attempts, 2);
  retry(run, "list").value();
  EXPECT_EQ(states(run),
            "list:success build[c]:success build[b]:success test[c]:success test[b]:success ship[c]:success "
            "ship[b]:success");
}

TEST_F(EachItem, AMarkLetsOnlyItsItemGoOn) {
  const RunId run = start_pair("", "");
  fail("fetch[a]");
  succeed("fetch[b]");
  mark(run, "fetch[a]").value();
  EXPECT_THAT(running(), ElementsAre("load[a]", "load[b]"));
  EXPECT_EQ(task(run, "load[b]").attempts, 1);
}

TEST_F(EachItem, OtherNeedsHoldEveryItemAndAPlainNeedWaitsForAll) {
  const RunId run =
      start_pair("", "needs: schema, max_parallel: 1", "schema: {run: x}\n  report: {run: x, needs: load}");
  succeed("fetch[a]");
  succeed("fetch[b]");
  EXPECT_THAT(why(run), HasSubstr("load waits for schema."));
  succeed("schema");
  EXPECT_THAT(running(), ElementsAre("load[a]"));
  succeed("load[a]");
  EXPECT_THAT(running(), ElementsAre("load[b]"));
  succeed("load[b]");
  EXPECT_THAT(running(), ElementsAre("report"));
}

TEST_F(EachItem, ACursorMovesAsSoonAsItsOwnItemIsLoaded) {
  start_pair("cursor: {initial: 0}", "");
  succeed("fetch[a]", {{"cursor", "1"}});
  succeed("fetch[b]", {{"cursor", "2"}});
  succeed("load[b]");
  EXPECT_EQ(cursor("d", "fetch[a]") + cursor("d", "fetch[b]"), "02");
  fail("load[a]");
  EXPECT_EQ(cursor("d", "fetch[a]"), "0");
}

TEST_F(EachItem, SinceStaysBehindOnlyForTheShardThatFailed) {
  put("d", "schedule: every 1h\ntasks: {fetch: {run: x, shards: 2}, load: {run: x, each: fetch}}");
  pass(1h);
  for (const char* each : {"fetch[0]", "fetch[1]", "load[1]"}) succeed(each);
  EXPECT_EQ(launch("load[0]").variables.at("DAGWARD_SHARDS"), "2");
  fail("load[0]");
  pass(1h);
  EXPECT_THAT(launch("fetch[0]").variables.at("DAGWARD_SINCE"), StartsWith("2026-03-02T00:00"));
  EXPECT_THAT(launch("fetch[1]").variables.at("DAGWARD_SINCE"), StartsWith("2026-03-02T01:00"));
}

TEST_F(EachItem, AnAllowedSkipCoversItsItemAndNoOtherBranch) {
  const RunId run = start_pair("cursor: {initial: 0}, skip_exit_codes: 9, allow_skip: true", "needs: rates",
                               "rates: {run: x, cursor: {initial: 0}}");
  succeed("rates", {{"cursor", "5"}});
  fail("fetch[a]", 9);
  succeed("fetch[b]", {{"cursor", "2"}});
  succeed("load[b]");
  EXPECT_EQ(task(run, "load[a]").state, TaskState::Skipped);
  EXPECT_EQ(state(run), RunState::Success);
  EXPECT_EQ(cursor("d", "fetch[b]") + cursor("d", "rates"), "20");
}

TEST_F(EachItem, ItemsThatAnotherBranchHasSkippedHoldBackTheCursorAboveTheirSource) {
  put("d", R"(
tasks:
  gate: {run: x, skip_exit_codes: 9, allow_skip: true}
  list: {run: x, cursor: {initial: 0}}
  fetch: {run: x, needs: list, matrix: {s: [a, b]}}
  load: {run: x, each: fetch, needs: gate}
  report: {run: x, needs: load})");
  const RunId run = trigger("d");
  succeed("list", {{"cursor", "1"}});
  succeed("fetch[a]");
  succeed("fetch[b]");
  fail("gate", 9);
  EXPECT_EQ(state(run), RunState::Success);
  EXPECT_EQ(cursor("d", "list"), "0");
}

TEST_F(EachItem, AnItemThatSkipsWithoutLeaveKeepsTheRunFromGreenUntilARetryDoesIt) {
  const RunId run = start_pair("skip_exit_codes: 9", "");
  fail("fetch[a]", 9);
  succeed("fetch[b]");
  succeed("load[b]");
  EXPECT_EQ(state(run), RunState::Skipped);
  retry(run).value();
  succeed("fetch[a]");
  succeed("load[a]");
  EXPECT_EQ(state(run), RunState::Success);
}

TEST_F(EachItem, AHandlerIsToldOnlyOfItsOwnItem) {
  start_pair("", "", "tell: {run: x, each: load, when: always}\n  page: {run: x, needs: tell, when: always}");
  fail("fetch[a]", 1, "no route");
  succeed("fetch[b]");
  succeed("load[b]");
  EXPECT_EQ(launch("tell[a]").variables.at("DAGWARD_FAILED_TASKS"), "fetch[a]");
  EXPECT_EQ(launch("tell[a]").variables.at("DAGWARD_CAUSE"), "no route");
  EXPECT_EQ(launch("tell[b]").variables.at("DAGWARD_UPSTREAM"), "success");
  EXPECT_EQ(launch("tell[b]").variables.at("DAGWARD_FAILED_TASKS"), "");
  fail("tell[b]");
  succeed("tell[a]");
  EXPECT_EQ(launch("page").variables.at("DAGWARD_FAILED_TASKS"), "fetch[a] tell[b]");
}

TEST_F(EachItem, EachItemAsksForItsOwnApprovalAndACancelEndsThemAll) {
  const RunId run = start_pair("", "approval: 'Load ${{ matrix.s }}?'");
  succeed("fetch[b]");
  EXPECT_EQ(task(run, "load[b]").question, "Load b?");
  cancel(run);
  obey_stops();
  EXPECT_EQ(states(run), "fetch[a]:cancelled fetch[b]:success load[a]:cancelled load[b]:cancelled");
}

TEST_F(EachItem, NoItemsAreWorkDoneButAMatrixThatWasNeverMadeIsNot) {
  EXPECT_EQ(state(start_chain("[]")), RunState::Success);
  const RunId run = start_chain("oops");
  mark(run, "build").value();
  EXPECT_EQ(state(run), RunState::Skipped);
}

TEST_F(EachItem, FollowersCountTowardsTheLimitOfInstances) {
  std::string items = "[0";
  for (int item = 1; item < 33'334; ++item) items += fmt::format(",{}", item);
  EXPECT_THAT(task(start_chain(items + "]"), "build").cause, HasSubstr("'ship' has 33334 instances beside 66669"));
}

TEST_F(EachItem, AMapItemGoesByItsNameAndGivesItsFields) {
  put("d", R"(
tasks:
  list: {run: x}
  crawl: {run: [x, "${{ matrix.site.url }}"], needs: list, matrix: {site: "${{ tasks.list.sites }}"}})");
  trigger("d");
  succeed(
      "list",
      {{"sites",
        R"([{"url": "http://a, \"b\"", "name": "kr", "rate": 1.10}, {"id": 7, "uri": null}, {"a": 1, "b": [2]}])"}});
  EXPECT_THAT(running(), ElementsAre("crawl[kr]", "crawl[7]", "crawl[1,[2]]"));
  EXPECT_THAT(launch("crawl[kr]").argv, ElementsAre("x", R"(http://a, "b")"));
  EXPECT_EQ(launch("crawl[kr]").variables.at("MATRIX_SITE_RATE"), "1.10");
  EXPECT_EQ(launch("crawl[7]").refusal, "the item '7' of the axis site has no 'url'");
}

TEST_F(EachItem, AnItemThatLacksAFieldWhichTheTextReadsFailsUnlessTheTextAllowsForThat) {
  put("d", R"(
params: {l: }
tasks:
  t: {run: 'x "${MATRIX_S_URL}" $MATRIX_S_NAME "${MATRIX_S_RATE:-1}"', matrix: {s: "${{ params.l }}"}})");
  trigger("d", {{"l", R"([{"name": "kr", "url": "u"}, {"name": "jp"}])"}});
  EXPECT_EQ(launch("t[kr]").refusal, "");
  EXPECT_THAT(launch("t[jp]").refusal, HasSubstr("has no field for $MATRIX_S_URL"));
}

TEST_F(EachItem, AMapItemGoesOnFromTheCursorThatItHadUnderItsWholeText) {
  put("d", R"({params: {l: }, tasks: {t: {run: x, cursor: {initial: 0}, matrix: {s: "${{ params.l }}"}}}})");
  engine->move_cursor("d", R"(t[{"name": "kr"}])", "7", CursorSource::Set, "tester", now).value();
  trigger("d", {{"l", R"([{"name": "kr"}])"}});
  EXPECT_EQ(launch("t[kr]").cursor, "7");
}

TEST_F(EachItem, ARetryRunsAgainTheItemsWhoseFieldsWereMended) {
  const auto put_sites = [&](const char* second, const char* third) {
    put("d",
        fmt::format(
            "tasks:\n  get: {{run: x, matrix: {{s: [{{name: a, u: 1}}, {{name: b, u: {}}}, {{name: c, u: {}}}]}}}}\n"
            "  load: {{run: x, each: get}}",
            second, third));
  };
  put_sites("typo", "old");
  performer = [](const Launch& launch) {
    return launch.variables.at("MATRIX_S_U") == "typo" ? Outcome{.reason = Reason::Exit, .exit_code = 1}
                                                       : Outcome{.exit_code = 0};
  };
  const RunId run = trigger("d");
  put_sites("2", "new");
  retry(run).value();
  EXPECT_EQ(state(run), RunState::Success);
  EXPECT_EQ(task(run, "load[a]").attempts, 1);
  EXPECT_EQ(task(run, "load[c]").attempts, 2);
}

using Joins = Rig;

TEST_F(Joins, AJoinStartsNoProcessAndPassesOnHowItsNeedsEnded) {
  put("d", "tasks: {a: {run: x}, b: {run: x}, both: {needs: [a, b]}, last: {run: x, needs: both}}");
  const RunId run = trigger("d");
  succeed("a");
  fail("b");
  EXPECT_EQ(states(run), "a:success b:failed both:upstream_failed last:upstream_failed");
  retry(run).value();
  succeed("b");
  EXPECT_THAT(running(), ElementsAre("last"));
  EXPECT_EQ(task(run, "both").attempts, 0);
}

TEST_F(Joins, AJoinIsNoWorkOfItsOwn) {
  put("d", "tasks: {a: {run: x}, b: {run: x, needs: a, skip_exit_codes: 9}, end: {needs: b, when: no_failure}}");
  const RunId run = trigger("d");
  succeed("a");
  fail("b", 9);
  EXPECT_EQ(state(run), RunState::Skipped);
  retry(run).value();
  succeed("b");
  EXPECT_EQ(state(run), RunState::Success);
}

TEST_F(Joins, ARetryRunsAJoinThatHasBeenGivenACommand) {
  put("d", "tasks: {a: {run: x}, load: {needs: a}}");
  const RunId run = trigger("d");
  succeed("a");
  put("d", "tasks: {a: {run: x}, load: {needs: a, run: x}}");
  retry(run).value();
  EXPECT_THAT(running(), ElementsAre("load"));
}

}  // namespace
}  // namespace dagward::test
