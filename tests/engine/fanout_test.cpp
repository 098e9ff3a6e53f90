#include "support/rig.hpp"

namespace dagward::test {
namespace {

class FanOut : public Rig {
 protected:
  RunId list_and_each(const std::string& items) {
    put("d", R"(
tasks:
  list: {run: x}
  each: {run: x, needs: list, matrix: {item: "${{ tasks.list.items }}"}}
  last: {run: x, needs: each, when: no_failure, env: {ALL: "${{ tasks.each.n }}"}})");
    const RunId run = trigger("d");
    succeed("list", {{"items", items}});
    return run;
  }

  Answer<CursorView> reset(const std::string& name, const std::optional<std::string>& value = {}) {
    auto moved = engine->move_cursor("d", name, value, CursorSource::Reset, "tester", now);
    decide();
    return moved;
  }

  void put_shards(int count) {
    put("d",
        fmt::format("schedule: every 1h\ntasks: {{crawl: {{run: x, shards: {}, cursor: {{initial: 0}}}}}}", count));
  }
};

TEST_F(FanOut, InstancesStandInTheirTasksPlaceAndGetTheirValues) {
  put("d", R"(
tasks:
  first: {run: x}
  build: {run: [make, "${{ matrix.arch }}"], needs: first, matrix: {app: [api, web], arch: [amd64, arm64]}}
  crawl: {run: x, needs: build, shards: 2})");
  const RunId run = trigger("d");
  EXPECT_EQ(states(run),
            "first:running build[api,amd64]:pending build[api,arm64]:pending build[web,amd64]:pending "
            "build[web,arm64]:pending crawl[0]:pending crawl[1]:pending");
  succeed("first");
  EXPECT_THAT(launch("build[web,arm64]").argv, ElementsAre("make", "arm64"));
  EXPECT_EQ(launch("build[web,arm64]").variables.at("MATRIX_APP"), "web");
  for (const char* each : {"build[api,amd64]", "build[api,arm64]", "build[web,amd64]"}) succeed(each);
  EXPECT_THAT(running(), ElementsAre("build[web,arm64]"));
  succeed("build[web,arm64]");
  EXPECT_EQ(launch("crawl[1]").variables.at("DAGWARD_SHARD"), "1");
  EXPECT_EQ(launch("crawl[1]").variables.at("DAGWARD_SHARDS"), "2");
}

TEST_F(FanOut, MaxParallelHoldsThroughAFailureARetryDelayAndARestart) {
  put("d", "tasks: {t: {run: x, shards: 5, max_parallel: 2, retries: 1}}");
  const RunId run = trigger("d");
  EXPECT_THAT(running(), ElementsAre("t[0]", "t[1]"));
  EXPECT_THAT(why(run), HasSubstr("t[2] is ready, but t is at its max_parallel of 2. 2 more"));
  fail("t[0]");
  restart();
  EXPECT_THAT(running(), ElementsAre("t[1]", "t[2]"));
  pass(1min);
  succeed("t[1]");
  EXPECT_THAT(running(), ElementsAre("t[0]", "t[2]"));
}

TEST_F(FanOut, OneFailureStopsNoSiblingIsNamedInTheAlertAndIsAllThatARetryRuns) {
  put("d", "tasks: {t: {run: x, shards: 3, max_parallel: 1}, next: {run: x, needs: t}}");
  const RunId run = trigger("d");
  fail("t[0]");
  EXPECT_THAT(last_alert().trouble.failed_tasks, ElementsAre("t[0]"));
  EXPECT_THAT(last_alert().trouble.blocked, ElementsAre("next"));
  succeed("t[1]");
  succeed("t[2]");
  EXPECT_EQ(states(run), "t[0]:failed t[1]:success t[2]:success next:upstream_failed");
  retry(run).value();
  EXPECT_THAT(running(), ElementsAre("t[0]"));
  succeed("t[0]");
  succeed("next");
  EXPECT_EQ(state(run), RunState::Success);
  retry(run, "t[2]").value();
  EXPECT_EQ(states(run), "t[0]:success t[1]:success t[2]:running next:pending");
}

TEST_F(FanOut, MarkTakesAnInstance) {
  put("d", "tasks: {t: {run: x, shards: 2}, next: {run: x, needs: t}}");
  const RunId run = trigger("d");
  succeed("t[0]");
  fail("t[1]");
  EXPECT_THAT(mark(run, "t").error().message, HasSubstr("name one, such as 't[1]'"));
  mark(run, "t[1]").value();
  EXPECT_THAT(running(), ElementsAre("next"));
}

TEST_F(FanOut, AMatrixIsMadeFromAnOutputAndItsOutputsReadAsAnArrayInItsOrder) {
  list_and_each(R"( ["b", 1.10, true, {"k": [1, "]"]}, "a\nb"] )");
  restart();
  EXPECT_THAT(running(), ElementsAre("each[b]", "each[1.10]", "each[true]", R"(each[[1, "]"]])", R"(each[a\x0ab])"));
  EXPECT_EQ(launch(R"(each[a\x0ab])").variables.at("MATRIX_ITEM"), "a\nb");
  succeed(R"(each[a\x0ab])", {{"n", "say \"5\""}});
  for (const std::string& each : running()) succeed(each, {{"n", each.substr(5, 1)}});
  EXPECT_EQ(launch("last").variables.at("ALL"), R"(["b","1","t","[","say \"5\""])");
}

TEST_F(FanOut, AnInstanceThatDidNotSucceedIsNullAndOneThatKeptQuietFailsTheReader) {
  put("d", R"(tasks: {t: {run: x, shards: 2, allow_failure: true}, sum: {run: [x, "${{ tasks.t.n }}"], needs: t}})");
  trigger("d");
  fail("t[0]");
  succeed("t[1]", {{"n", "7"}});
  EXPECT_THAT(launch("sum").argv, ElementsAre("x", R"([null,"7"])"));
  succeed("sum");
  trigger("d");
  succeed("t[0]", {{"n", "7"}});
  succeed("t[1]");
  EXPECT_EQ(launch("sum").refusal,
            "t[1] never reported the output n; to run that again: dagward retry 2 --from 't[1]'");
}

TEST_F(FanOut, AnEmptyArraySkipsTheTask) {
  const RunId run = list_and_each("[ ]");
  EXPECT_EQ(states(run), "list:success each:skipped last:running");
  EXPECT_EQ(launch("last").variables.at("ALL"), "[]");
}

TEST_F(FanOut, AListThatIsNoGoodFailsTheTaskByName) {
  const std::map<std::string, std::string> causes{
      {"a b", "cannot be made from ${{ tasks.list.items }}: it is 'a b', and not a JSON array"},
      {"[1,", "not a JSON array"},
      {"[1, null]", "its item 2 is null"},
      {R"(["\u0000"])", "holds a NUL"},
      {R"(["a", "a"])", "two instances would be named 'each[a]'"},
      {"[\"" + std::string(507, 'x') + "\"]", "limit of 512 bytes"}};
  for (const auto& [items, cause] : causes) {
    const RunId run = list_and_each(items);
    EXPECT_EQ(states(run), "list:success each:failed last:upstream_failed") << items;
    EXPECT_THAT(task(run, "each").cause, HasSubstr(cause));
    EXPECT_THAT(last_alert().trouble.failed_tasks, ElementsAre("each"));
  }
}

TEST_F(FanOut, AMatrixThatWasNeverMadeDoesNotReadAsAnEmptyOne) {
  mark(list_and_each("a,b"), "each").value();
  EXPECT_THAT(launch("last").refusal, HasSubstr("its matrix was never made"));
}

TEST_F(FanOut, OneInstanceOverTheLimitIsRefusedByName) {
  std::vector<int> items(99'999);
  std::ranges::generate(items, [next = 0]() mutable { return next++; });
  EXPECT_THAT(task(list_and_each(Json(items).dump()), "each").cause,
              AllOf(HasSubstr("'each' has 99999 instances beside 2"), HasSubstr("limit of 100,000")));
}

TEST_F(FanOut, ARetryFromTheListMakesTheMatrixAnew) {
  const RunId run = list_and_each(R"(["a", "b"])");
  succeed("each[a]");
  fail("each[b]");
  retry(run, "list").value();
  EXPECT_EQ(states(run), "list:running each:pending last:pending");
  restart();
  succeed("list", {{"items", R"(["c", "a"])"}});
  EXPECT_EQ(states(run), "list:success each[c]:running each[a]:running last:pending");
  EXPECT_EQ(launch("each[a]").key.number, 2);
  performer = always_succeeds;
  succeed("each[a]", {{"n", "1"}});
  succeed("each[c]", {{"n", "2"}});
  EXPECT_EQ(state(run), RunState::Success);
}

TEST_F(FanOut, AnInstancesCursorWaitsForWhatFollowsAndNotForItsSiblings) {
  put("d", "tasks: {crawl: {run: x, shards: 2, cursor: {}}}");
  trigger("d");
  succeed("crawl[1]", {{"cursor", "7"}});
  fail("crawl[0]");
  EXPECT_EQ(cursor("d", "crawl[1]"), "7");
  put("d", "tasks: {crawl: {run: x, shards: 2, cursor: {}}, load: {run: x, needs: crawl}}");
  const RunId run = trigger("d");
  EXPECT_EQ(launch("crawl[0]").cursor, "");
  succeed("crawl[1]", {{"cursor", "9"}});
  fail("crawl[0]");
  EXPECT_EQ(cursor("d", "crawl[1]"), "7");
  retry(run).value();
  succeed("crawl[0]", {{"cursor", "8"}});
  succeed("load");
  EXPECT_EQ(cursor("d", "crawl[0]") + cursor("d", "crawl[1]"), "89");
}

TEST_F(FanOut, EachInstanceHasItsOwnHistory) {
  put("d", "tasks: {t: {run: x, matrix: {site: [big, small]}, expect: {rows: {max_drop: 50%, changes_within: 1h}}}}");
  trigger("d");
  succeed("t[big]", {{"rows", "1000"}});
  succeed("t[small]", {{"rows", "10"}});
  pass(30min);
  const RunId second = trigger("d");
  succeed("t[small]", {{"rows", "11"}});
  succeed("t[big]", {{"rows", "100"}});
  EXPECT_EQ(states(second), "t[big]:failed t[small]:success");
  pass(40min);
  EXPECT_EQ(last_alert().trouble.summary, "d is frozen: the output rows of t[big] stands still");
  EXPECT_THAT(last_alert().trouble.notes, IsEmpty());
}

TEST_F(FanOut, AnItemIsFrozenOnlyWhileItIsInTheListAndFromWhenItCame) {
  put("d", R"(
tasks:
  list: {run: x}
  each: {run: x, needs: list, matrix: {item: "${{ tasks.list.items }}"}, cursor: {changes_within: 1h}})");
  pass(5h);
  for (const std::string item : {"a", "b"}) {
    trigger("d");
    succeed("list", {{"items", "[\"" + item + "\"]"}});
    succeed("each[" + item + "]");
    pass(50min);
    restart();
  }
  EXPECT_THAT(news(), IsEmpty());
  pass(11min);
  EXPECT_THAT(news(), ElementsAre("opened frozen"));
  EXPECT_THAT(last_alert().trouble.summary, HasSubstr("each[b]"));
}

TEST_F(FanOut, ChangingShardsStartsNothingUntilTheCursorsAreReset) {
  put_shards(3);
  const RunId old = trigger("d");
  succeed("crawl[2]", {{"cursor", "50"}});
  succeed("crawl[1]", {{"cursor", "40"}});
  fail("crawl[0]");
  news();
  put_shards(2);
  pass(61min);
  restart();
  EXPECT_THAT(news(), ElementsAre("opened broken"));
  EXPECT_THAT(engine->dag("d", now)->record.error, HasSubstr("dagward cursor reset d crawl"));
  EXPECT_THAT(engine->trigger({"d"}, "tester", now).error().message, HasSubstr("would skip data"));
  EXPECT_THAT(running(), IsEmpty());

  reset("crawl[1]").value();
  EXPECT_THAT(running(), IsEmpty());
  reset("crawl", "30").value();
  EXPECT_THAT(news(), Contains("resolved broken"));
  EXPECT_EQ(launch("crawl[0]").cursor + launch("crawl[1]").cursor, "3030");
  EXPECT_THAT(engine->cursors("d").value(), SizeIs(2));
  EXPECT_THAT(retry(old).error().message, HasSubstr("'shards' of crawl have changed"));
}

TEST_F(FanOut, PuttingShardsBackMendsItAndWithoutCursorsTheyChangeFreely) {
  put_shards(2);
  put_shards(1);
  trigger("d");
  succeed("crawl[0]", {{"cursor", "5"}});
  put("d", "tasks: {crawl: {run: x, cursor: {}}}");
  EXPECT_FALSE(engine->runnable("d"));
  put_shards(1);
  trigger("d");
  EXPECT_EQ(launch("crawl[0]").cursor, "5");
}

TEST_F(FanOut, ARunThatWasQueuedWithTheOldShardsCannotReadTheNewCursors) {
  put_shards(1);
  trigger("d");
  trigger("d");
  put_shards(2);
  succeed("crawl[0]", {{"cursor", "5"}});
  reset("crawl", "3").value();
  EXPECT_THAT(launch("crawl[0]").refusal, HasSubstr("this run has 1 shard, but the cursor crawl[0] is now for 2"));
}

TEST_F(FanOut, AValueThatLeavesTheMatrixLeavesItsCursorBehind) {
  put("d", "tasks: {t: {run: x, matrix: {site: [npm, pypi]}, cursor: {}}}");
  trigger("d");
  for (const std::string& each : running()) succeed(each, {{"cursor", "1"}});
  put("d", "tasks: {t: {run: x, matrix: {site: [npm, python]}, cursor: {}}}");
  pass(1min);
  EXPECT_EQ(last_alert().trouble.summary, "d has left its cursor t[pypi] behind");
  reset("t[pypi]").value();
  EXPECT_THAT(news(), ElementsAre("opened orphaned", "resolved orphaned"));
  EXPECT_EQ(cursor("d", "t[npm]"), "1");
}

using Values = Rig;

TEST_F(Values, ReferencesAreFilledInOnceAndATasksEnvWins) {
  put("d", R"(
params: {who: nobody}
env: {A: "${{ params.who }}", B: "${{ params.who }}"}
tasks:
  get.v1: {run: x}
  use: {run: x, needs: get.v1, env: {B: plain, C: "${{tasks.get.v1.a.b}}/${{ params.who }}"}})");
  trigger("d", {{"who", "${{ params.who }}!"}});
  succeed("get.v1", {{"a.b", "${{ params.who }}"}});
  const Variables& variables = launch("use").variables;
  EXPECT_EQ(variables.at("A"), "${{ params.who }}!");
  EXPECT_EQ(variables.at("PARAM_WHO"), "${{ params.who }}!");
  EXPECT_FALSE(variables.contains("B"));
  EXPECT_EQ(variables.at("C"), "${{ params.who }}/${{ params.who }}!");
}

TEST_F(Values, AnOutputThatIsMissingOrTooLargeIsRefusedByName) {
  put("d", R"(tasks: {a: {run: x}, b: {run: x, needs: a, env: {N: "${{ tasks.a.rows }}"}}})");
  const auto refusal_after = [&](const Variables& outputs) {
    trigger("d");
    succeed("a", outputs);
    const std::string refusal = launch("b").refusal;
    succeed("b");
    return refusal;
  };
  EXPECT_THAT(refusal_after({{"row", "1"}}), StartsWith("a never reported the output rows, only 'row'"));
  EXPECT_EQ(refusal_after({{"rows", std::string(kArgumentLimit - 3, 'x')}}), "");
  EXPECT_THAT(refusal_after({{"rows", std::string(kArgumentLimit - 2, 'x')}}),
              HasSubstr("tasks.a.rows }} is too large"));
}

TEST_F(Values, ARetryKeepsItsParamsAndGainsNewDefaults) {
  put("d", "params: {a: old}\ntasks: {t: {run: x, matrix: {k: [one]}}}");
  const RunId run = trigger("d", {{"a", "given"}});
  fail("t[one]");
  put("d",
      R"({params: {a: new, b: added}, tasks: {t: {run: [x, "${{ params.a }} ${{ params.b }}"], matrix: {k: [one]}}}})");
  retry(run).value();
  EXPECT_THAT(launch("t[one]").argv, ElementsAre("x", "given added"));
}

}  // namespace
}  // namespace dagward::test
