#include "support/rig.hpp"

namespace dagward::test {
namespace {

class Calls : public Rig {
 protected:
  Calls() { put_child(""); }

  void put_child(const std::string& top, const std::string& fetch = "") {
    put("child", fmt::format("{}\ntasks: {{fetch: {{run: x, {}}}, load: {{run: x, needs: fetch}}}}", top, fetch));
  }

  void put_parent(const std::string& call = "", const std::string& top = "") {
    put("parent", fmt::format("{}\ntasks: {{call: {{dag: child, {}}}, after: {{run: x, needs: call}}}}", top, call));
  }

  RunId start(const std::string& call = "", const std::string& top = "") {
    put_parent(call, top);
    return trigger("parent");
  }

  /// Gives a run whose child has failed at `load`.
  RunId fail_at_load() {
    const RunId run = start();
    succeed("fetch");
    fail("load", 3, "no table");
    return run;
  }

  [[nodiscard]] RunId child_of(RunId run, const std::string& id = "call") const { return task(run, id).child.value(); }

  [[nodiscard]] std::string mistake_of(const std::string& dag) const {
    return engine->dag(dag, now).value().record.error;
  }
};

TEST_F(Calls, TheChildHasTheIntervalAndParamsAndGivesItsLastOutputs) {
  limits.workers = 1;
  restart();
  put_child("params: {table: , day: today, mode: fast}");
  put("parent", R"(
schedule: every 1h
params: {day: monday, own: x}
tasks:
  call: {dag: child, params: {table: "t_${{ params.own }}"}}
  after: {run: [x, "${{ tasks.call.rows }}"], needs: call})");
  pass(1h);
  const RunRecord child = store.runs.at(child_of(1));
  EXPECT_EQ(child.params, (Variables{{"day", "monday"}, {"mode", "fast"}, {"table", "t_x"}}));
  EXPECT_EQ(child.interval_end, at("2026-03-02T01:00:00Z"));
  EXPECT_EQ(child.parent, 1);
  EXPECT_THAT(why(1), AllOf(HasSubstr("call waits for run 2 of child, which is running"), HasSubstr("dagward why 2")));
  succeed("fetch", {{"rows", "1"}});
  restart();
  succeed("load", {{"rows", "2"}});
  EXPECT_THAT(launch("after").argv, ElementsAre("x", "2"));
  EXPECT_THAT(store.runs, SizeIs(2));
}

TEST_F(Calls, OutputsComeThroughAJoinAndThoseThatDisagreeKeepTheirTasksNames) {
  put("child", "tasks: {a: {run: x}, b: {run: x}, c: {run: x, shards: 2}, end: {needs: [a, b, c]}}");
  const RunId run = start();
  succeed("a", {{"rows", "1"}, {"day", "5"}});
  succeed("b", {{"rows", "2"}, {"day", "5"}});
  succeed("c[0]", {{"n", "x"}});
  succeed("c[1]", {{"n", "y"}});
  EXPECT_EQ(task(run, "call").outputs,
            (Variables{{"a.rows", "1"}, {"b.rows", "2"}, {"day", "5"}, {"n", R"(["x","y"])"}}));
}

TEST_F(Calls, OneFailureIsOneIncidentAndARetryKeepsTheChildsSuccesses) {
  const RunId run = fail_at_load();
  EXPECT_THAT(news(), ElementsAre("opened failed"));
  EXPECT_EQ(last_alert().trouble.summary, "parent failed at call");
  EXPECT_EQ(last_alert().trouble.cause, "run 2 of child failed at load: no table");
  retry(run).value();
  EXPECT_THAT(running(), ElementsAre("load"));
  fail("load", 3, "no table");
  retry(run).value();
  succeed("load");
  succeed("after");
  EXPECT_EQ(state(run), RunState::Success);
  EXPECT_THAT(store.runs, SizeIs(2));
  EXPECT_THAT(news(), ElementsAre("resolved failed"));
}

TEST_F(Calls, AFailureIsToldWhileTheChildsOtherTasksStillRun) {
  put("child", "tasks: {quick: {run: x}, long: {run: x}}");
  start();
  fail("quick");
  EXPECT_THAT(news(), ElementsAre("opened failed"));
  EXPECT_EQ(last_alert().trouble.summary, "parent failed at call");
  succeed("long");
  pass(5min);
  EXPECT_THAT(news(), IsEmpty());
}

TEST_F(Calls, ACallThatMayFailAlertsNobody) {
  start("allow_failure: true");
  fail("fetch");
  EXPECT_THAT(running(), ElementsAre("after"));
  EXPECT_THAT(news(), IsEmpty());
}

TEST_F(Calls, ARetryOrAMarkOfTheChildReopensItsCallers) {
  put("top", "tasks: {call: {dag: parent}, beside: {run: x}}");
  put_parent();
  const RunId top = trigger("top");
  const RunId child = child_of(child_of(top));
  fail("fetch");
  retry(child).value();
  EXPECT_EQ(states(top), "call:waiting beside:running");
  succeed("beside");
  fail("fetch");
  EXPECT_EQ(state(top), RunState::Failed);
  mark(child, "fetch").value();
  succeed("load");
  succeed("after");
  EXPECT_EQ(state(top), RunState::Success);
  EXPECT_THAT(store.runs, SizeIs(3));
}

TEST_F(Calls, ARetryFromTheCallOrWithOtherParamsStartsANewChild) {
  put_child("params: {p: 1}");
  const RunId run = fail_at_load();
  retry(run, "call").value();
  EXPECT_EQ(child_of(run), 3);
  EXPECT_THAT(retry(2).error().message, HasSubstr("has been started afresh"));
  fail("fetch");
  put_parent("params: {p: 2}");
  EXPECT_THAT(retry(3).error().message, HasSubstr("to take that change: dagward retry 1"));
  retry(run).value();
  EXPECT_EQ(launch("fetch").variables.at("PARAM_P"), "2");
}

TEST_F(Calls, ARetryIsRefusedAsAWholeIfTheChildNoLongerFitsItsFile) {
  const RunId run = fail_at_load();
  put("child", "tasks: {other: {run: x}}");
  EXPECT_THAT(retry(run).error().message,
              AllOf(HasSubstr("no longer has the task fetch"), HasSubstr("dagward retry 1 --from call")));
  EXPECT_EQ(states(run), "call:failed after:upstream_failed");
}

TEST_F(Calls, ARetriedChildWaitsForItsParentsTurnAndIsCancelledWithIt) {
  const RunId run = fail_at_load();
  const RunId other = trigger("parent");
  succeed("fetch");
  succeed("load");
  retry(run).value();
  restart();
  EXPECT_THAT(running(), ElementsAre("after"));
  EXPECT_THAT(why(child_of(run)), HasSubstr("until run 1 calls it"));
  cancel(run);
  EXPECT_EQ(state(child_of(run)), RunState::Cancelled);
  retry(run).value();
  succeed("after");
  EXPECT_EQ(state(other), RunState::Success);
  EXPECT_THAT(running(), ElementsAre("load"));
}

TEST_F(Calls, ACancelOfEitherRunEndsBothAndTheParentLast) {
  for (const bool of_child : {false, true}) {
    const RunId run = start();
    cancel(of_child ? child_of(run) : run);
    restart();
    EXPECT_EQ(state(run), RunState::Running);
    EXPECT_FALSE(mark(run, "call"));
    obey_stops();
    EXPECT_EQ(state(run), RunState::Cancelled);
    EXPECT_EQ(state(child_of(run)), RunState::Cancelled);
  }
  EXPECT_THAT(news(), IsEmpty());
}

TEST_F(Calls, ATimeoutOfTheTaskOrOfItsRunStopsTheChildAndFails) {
  for (const Reason reason : {Reason::Timeout, Reason::RunTimeout}) {
    const RunId run = reason == Reason::Timeout ? start("timeout: 1m") : start("", "timeout: 1m");
    pass(1min);
    restart();
    obey_stops();
    EXPECT_EQ(state(run), RunState::Failed);
    EXPECT_EQ(task(run, "call").reason, reason);
    EXPECT_EQ(state(child_of(run)), RunState::Cancelled);
  }
}

TEST_F(Calls, AFailureThatTheChildAllowsHoldsTheCallersCursorBack) {
  put_child("", "allow_failure: true");
  put("parent", "tasks: {list: {run: x, cursor: {initial: 0}}, call: {dag: child, needs: list}}");
  const RunId run = trigger("parent");
  succeed("list", {{"cursor", "1"}});
  fail("fetch");
  succeed("load");
  EXPECT_EQ(state(run), RunState::Success);
  EXPECT_EQ(task(run, "call").cause, "in run 2 of child, the work of fetch was left undone");
  EXPECT_EQ(cursor("parent"), "0");
}

TEST_F(Calls, ACleanUpCallRunsWhileTheDaemonStops) {
  put("parent", "tasks: {work: {run: x}, call: {dag: child, needs: work, when: always}}");
  const RunId run = trigger("parent");
  limits.start_runs = false;
  limits.start_cleanups = true;
  engine->set_limits(limits);
  cancel(run);
  obey_stops();
  succeed("fetch");
  succeed("load");
  EXPECT_EQ(states(run), "work:cancelled call:success");
}

TEST_F(Calls, ASkippedChildIsNoSuccess) {
  put_child("", "skip_exit_codes: 9");
  const RunId run = start();
  fail("fetch", 9);
  EXPECT_EQ(states(run), "call:skipped after:skipped");
  EXPECT_EQ(state(run), RunState::Skipped);
}

TEST_F(Calls, EachItemHasItsOwnChildAndItsOwnSince) {
  put("child", "params: {t: }\nmax_active_runs: 5\ntasks: {load: {run: 'x $DAGWARD_SINCE'}}");
  put("parent",
      "schedule: every 1h\ntasks: {call: {dag: child, matrix: {t: [a, b]}, max_parallel: 1, params: {t: '${{ matrix.t "
      "}}'}}}");
  pass(1h);
  EXPECT_THAT(why(1), HasSubstr("call is at its max_parallel of 1"));
  succeed("load");
  fail("load");
  pass(1h);
  EXPECT_THAT(launch("load").variables.at("DAGWARD_SINCE"), StartsWith("2026-03-02T01:00"));
  succeed("load");
  EXPECT_EQ(launch("load").variables.at("PARAM_T"), "b");
  EXPECT_THAT(launch("load").variables.at("DAGWARD_SINCE"), StartsWith("2026-03-02T00:00"));
  succeed("load");
  EXPECT_THAT(retry(1).error().message, HasSubstr("would load data twice"));
}

TEST_F(Calls, AChildOfABackfillHasNoCursorsAndOnlyIfTheOperatorHasSaidSo) {
  put_child("", "cursor: {initial: 0}");
  put_parent("", "schedule: '@daily'");
  const auto backfill = [&](bool ignores) {
    engine
        ->backfill({.dag = "parent", .from = "2026-01-01", .to = "2026-01-01", .ignore_cursors = ignores}, "tester",
                   now)
        .value();
    decide();
  };
  backfill(false);
  EXPECT_THAT(task(1, "call").cause, HasSubstr("--ignore-cursors"));
  backfill(true);
  EXPECT_FALSE(launch("fetch").variables.contains("DAGWARD_CURSOR"));
  succeed("fetch", {{"cursor", "5"}});
  succeed("load");
  succeed("after");
  EXPECT_FALSE(store.dags.at("child").since);
  trigger("parent");
  EXPECT_EQ(launch("fetch").variables.at("DAGWARD_CURSOR"), "0");
}

TEST_F(Calls, ACallOutlivesARenameOfBothAndTheChildsRetirement) {
  put("parent", "tasks: {one: {dag: child}, two: {dag: child, needs: one}}");
  const RunId run = trigger("parent");
  files["kid"] = "renamed_from: child\n" + files.at("child");
  files["elder"] = "renamed_from: parent\n" + files.at("parent");
  files.erase("parent");
  remove("child");
  EXPECT_THAT(mistake_of("elder"), HasSubstr("'dag' names 'child', which is now 'kid'"));
  succeed("fetch");
  succeed("load");
  remove("kid");
  succeed("fetch");
  succeed("load");
  EXPECT_EQ(state(run), RunState::Success);
  EXPECT_THAT(task(trigger("elder"), "one").cause, HasSubstr("there is no such DAG"));
}

TEST_F(Calls, CyclesAndWrongNamesAreBrokenUntilTheyAreMended) {
  put_parent("params: {tabel: x}");
  put_child("params: {table: y}");
  EXPECT_THAT(mistake_of("parent"), HasSubstr("has no param 'tabel'; did you mean 'table'?"));
  put_parent();
  put("child", "tasks: {back: {dag: parent}}");
  EXPECT_THAT(mistake_of("child"), HasSubstr("'dag' forms a cycle: child -> parent -> child"));
  EXPECT_EQ(task(trigger("parent"), "call").reason, Reason::StartError);
  put_child("");
  EXPECT_EQ(mistake_of("parent") + mistake_of("child"), "");
  put_parent("", "after: child");
  EXPECT_THAT(mistake_of("parent"), HasSubstr("(by its 'after')"));
  put_child("", "cursor: {}");
  put_parent("matrix: {t: [a, b]}");
  EXPECT_THAT(mistake_of("parent"), HasSubstr("would share its cursors"));
}

TEST_F(Calls, RowsThatTheDatabaseRejectsLeaveNoRunWaitingOrAlone) {
  const auto abandon = [&](const RunRecord& run) {
    engine->abandon(run, "rejected", now);
    decide();
    obey_stops();
    live.clear();
  };
  const RunId first = start();
  abandon(store.runs.at(first));
  EXPECT_EQ(state(child_of(first)), RunState::Cancelled);
  const RunId second = trigger("parent");
  abandon(store.runs.at(child_of(second)));
  EXPECT_EQ(state(second), RunState::Failed);
  const RunId third = start("approval: 'Go?'");
  abandon({.id = third + 1, .dag = "child", .trigger = Trigger::Call, .parent = third});
  EXPECT_EQ(state(third), RunState::Failed);
}

}  // namespace
}  // namespace dagward::test
