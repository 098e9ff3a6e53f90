#include "support/rig.hpp"

namespace dagward::test {
namespace {

class Since : public Rig {
 protected:
  /// The span that the running task was given, as `MM:SS-MM:SS`.
  std::string span(const std::string& task) const {
    const Variables& given = launch(task).variables;
    return given.at("DAGWARD_SINCE").substr(14, 5) + "-" + given.at("DAGWARD_INTERVAL_END").substr(14, 5);
  }

  void put_tasks(const std::string& tasks, const std::string& schedule = "every 1m") {
    put("d", fmt::format("schedule: {}\ntasks: {{{}}}", schedule, tasks));
  }
};

TEST_F(Since, ASkipPassesNoSpan) {
  put_tasks("load: {run: x, skip_exit_codes: 9}");
  pass(1min);
  succeed("load");
  pass(1min);
  fail("load", 9);
  restart();
  pass(1min);
  EXPECT_EQ(span("load"), "01:00-03:00");
  succeed("load");
  pass(1min);
  EXPECT_EQ(span("load"), "03:00-04:00");
}

TEST_F(Since, AnAllowedSkipPassesItsSpan) {
  put_tasks("gate: {run: x, skip_exit_codes: 9, allow_skip: true}, load: {run: x, needs: gate}");
  pass(1min);
  fail("gate", 9);
  pass(1min);
  succeed("gate");
  EXPECT_EQ(span("load"), "01:00-02:00");
}

TEST_F(Since, EachTaskWaitsOnlyForItselfAndWhatIsDownstream) {
  put_tasks("fetch: {run: x}, load: {run: x, needs: fetch, allow_failure: true}, beside: {run: x}");
  pass(1min);
  succeed("fetch");
  succeed("beside");
  fail("load");
  EXPECT_EQ(state(1), RunState::Success);
  restart();
  pass(1min);
  EXPECT_EQ(span("fetch"), "00:00-02:00");
  EXPECT_EQ(span("beside"), "01:00-02:00");
  succeed("fetch");
  EXPECT_EQ(span("load"), "00:00-02:00");
  succeed("load");
  succeed("beside");
  EXPECT_THAT(store.since_marks.at("d").marks, IsEmpty());
}

TEST_F(Since, ANewScheduleDoesNotSetItBack) {
  put_tasks("load: {run: x}");
  performer = always_succeeds;
  pass(7min);
  performer = nullptr;
  put_tasks("load: {run: x}", "every 5m");
  pass(3min);
  EXPECT_EQ(span("load"), "07:00-10:00");
}

TEST_F(Since, TheFirstRunMakesUpForFirstSlotsThatWereMissed) {
  put_tasks("load: {run: x}");
  restart(5min);
  EXPECT_EQ(span("load"), "00:00-05:00");
}

TEST_F(Since, WithoutAScheduleEachIntervalStartsWhereTheLastEnded) {
  put("leader", "tasks: {lead: {run: x}}");
  put("d", "after: leader\ntasks: {load: {run: x}}");
  const auto follow = [&] {
    pass(1min);
    trigger("leader");
    succeed("lead");
  };
  follow();
  EXPECT_EQ(span("load"), "00:30-01:30");
  fail("load");
  follow();
  EXPECT_EQ(span("load"), "00:30-02:30");
  EXPECT_EQ(launch("load").variables.at("DAGWARD_INTERVAL_START"), "2026-03-02T00:01:30+00:00");
  succeed("load");
  restart();
  follow();
  EXPECT_EQ(span("load"), "02:30-03:30");
}

TEST_F(Since, ARunWithOtherParamsLeavesItsSpanToTheNext) {
  put("d", "params: {table: a}\ntasks: {load: {run: x}}");
  pass(1min);
  trigger("d", {{"table", "b"}});
  succeed("load");
  pass(1min);
  trigger("d");
  EXPECT_EQ(span("load"), "00:30-02:30");
}

TEST_F(Since, TwoRunsOfOneMomentEachHaveASpan) {
  put("d", "tasks: {load: {run: x}}");
  const RunRecord first = store.runs.at(trigger("d"));
  const RunRecord second = store.runs.at(trigger("d"));
  EXPECT_LT(first.interval_start, first.interval_end);
  EXPECT_EQ(second.interval_start, first.interval_end);
  EXPECT_LT(second.interval_start, second.interval_end);
}

TEST_F(Since, AManualRunOfAScheduledDagMovesNothing) {
  put_tasks("load: {run: x}");
  pass(1min);
  fail("load");
  trigger("d");
  succeed("load");
  pass(1min);
  EXPECT_EQ(span("load"), "00:00-02:00");
}

TEST_F(Since, ATaskThatGetsANewIdStillOwesItsSpan) {
  put_tasks("load: {run: x}, beside: {run: x}");
  pass(1min);
  succeed("beside");
  fail("load");
  put_tasks("store: {run: x}, beside: {run: x}");
  pass(1min);
  EXPECT_EQ(span("store"), "00:00-02:00");
}

TEST_F(Since, ATaskThatWasTakenOutGoesOnWhereItStopped) {
  put_tasks("load: {run: x}, beside: {run: x}");
  performer = always_succeeds;
  pass(1min);
  put_tasks("beside: {run: x}");
  pass(3min);
  performer = nullptr;
  put_tasks("load: {run: x}, beside: {run: x}");
  pass(1min);
  EXPECT_EQ(span("load"), "01:00-05:00");
  EXPECT_EQ(span("beside"), "04:00-05:00");
}

TEST_F(Since, AFailedInstanceOwesItsSpanThroughRunsThatLeaveItOut) {
  put_tasks("list: {run: x}, load: {run: x, needs: list, matrix: {t: '${{ tasks.list.all }}'}}");
  const auto list = [&](const std::string& all) {
    pass(1min);
    succeed("list", {{"all", all}});
  };
  list(R"(["a", "b"])");
  succeed("load[a]");
  fail("load[b]");
  list(R"(["a"])");
  EXPECT_EQ(span("load[a]"), "01:00-02:00");
  succeed("load[a]");
  list(R"(["a", "b", "c"])");
  EXPECT_EQ(span("load[a]"), "02:00-03:00");
  EXPECT_EQ(span("load[b]"), "00:00-03:00");
  EXPECT_EQ(span("load[c]"), "02:00-03:00");
}

TEST_F(Since, TheRetryOfAnEarlierRunDoesNotSettleWhatAnInstanceOwesToALaterOne) {
  put_tasks("list: {run: x}, load: {run: x, needs: list, matrix: {t: '${{ tasks.list.all }}'}}");
  const auto list = [&](const std::string& all) {
    pass(1min);
    succeed("list", {{"all", all}});
  };
  for (int run = 0; run < 2; ++run) {
    list(R"(["a"])");
    fail("load[a]");
  }
  ASSERT_TRUE(retry(1));
  succeed("load[a]");
  list("[]");
  list(R"(["a"])");
  EXPECT_EQ(span("load[a]"), "01:00-04:00");
}

TEST_F(Since, OtherShardsStartWhereTheSlowestStood) {
  put_tasks("load: {run: x, shards: 2}");
  pass(1min);
  succeed("load[0]");
  fail("load[1]");
  put_tasks("load: {run: x, shards: 3}");
  pass(1min);
  EXPECT_EQ(span("load[0]"), "00:00-02:00");
}

TEST_F(Since, FollowsARename) {
  put_tasks("load: {run: x}, beside: {run: x}");
  pass(1min);
  succeed("beside");
  fail("load");
  files["e"] = "renamed_from: d\n" + files["d"];
  remove("d");
  restart();
  pass(1min);
  EXPECT_EQ(span("load"), "00:00-02:00");
  EXPECT_EQ(span("beside"), "01:00-02:00");
}

TEST_F(Since, AClockThatWasAYearAheadOpensAnIncidentThatARewindMends) {
  put("d", "schedule: every 1m\ntasks: {load: {run: x}}");
  performer = always_succeeds;
  pass(1min);
  step_clock(8760h);
  pass(1min);
  news();
  step_clock(-8760h);
  pass(5min);
  EXPECT_THAT(news(), ElementsAre("opened broken"));
  EXPECT_EQ(last_alert().trouble.steps.back().command, "dagward rewind");

  FutureRuns future{{store.runs.at(2), store.runs.at(3)}, {{"d", store.runs.at(2).since.value()}}};
  ASSERT_TRUE(engine->rewind(future, "operator", now));
  performer = nullptr;
  decide();
  EXPECT_THAT(news(), Contains("resolved broken"));
  pass(1min);
  EXPECT_EQ(span("load"), "01:00-08:00");

  // The slots that ran a year early run again when their time has come.
  performer = always_succeeds;
  succeed("load");
  step_clock(store.runs.at(3).interval_end - now.wall);
  EXPECT_EQ(store.runs.rbegin()->second.interval_end, store.runs.at(3).interval_end);
  EXPECT_GT(store.runs.rbegin()->first, 3);
}

}  // namespace
}  // namespace dagward::test
