#include "support/rig.hpp"

namespace dagward::test {
namespace {

class Backfill : public Rig {
 protected:
  Backfill() { put_daily(""); }

  void put_daily(const std::string& task_keys, const std::string& dag_keys = "") {
    put("d", fmt::format("{{schedule: '0 0 * * *', tasks: {{t: {{run: x, {}}}}}, {}}}", task_keys, dag_keys));
  }

  Answer<PlannedBackfill> plan(const std::string& from, const std::string& to) {
    auto plans = engine->backfill({.dag = "d", .from = from, .to = to, .dry_run = true}, "tester", now);
    return plans ? Answer<PlannedBackfill>(std::move(plans->front())) : std::unexpected(plans.error());
  }

  BackfillId start(int last_day, int parallel = 0) {
    const BackfillRequest request{"d",   "2026-01-01", fmt::format("2026-01-{:02}", last_day), false, parallel,
                                  false, true};
    const BackfillId id = engine->backfill(request, "tester", now).value().front().backfill.record.id;
    decide();
    return id;
  }

  /// `MM-DD` for each attempt that runs.
  [[nodiscard]] std::vector<std::string> days() const {
    std::vector<std::string> each;
    each.reserve(live.size());
    for (const auto& [key, launch] : live) each.push_back(launch.variables.at("DAGWARD_INTERVAL_END").substr(5, 5));
    return each;
  }
};

TEST_F(Backfill, BothEndsCountAndABareDateIsThatWholeDayInTheZone) {
  put("d", "schedule: '@hourly'\ntimezone: Europe/London\ntasks: {t: {run: x}}");
  EXPECT_THAT(plan("2025-03-30", "2025-03-30")->slots, SizeIs(23));
  EXPECT_THAT(plan("2025-10-26", "2025-10-26")->slots, SizeIs(25));
  EXPECT_THAT(plan("2025-07-01T10:00:00", "2025-07-01T10:00:00Z")->slots,
              ElementsAre(Interval{at("2025-07-01T08:00:00Z"), at("2025-07-01T09:00:00Z")},
                          Interval{at("2025-07-01T09:00:00Z"), at("2025-07-01T10:00:00Z")}));
}

TEST_F(Backfill, WhatIsNotDueYetIsLeftToTheSchedule) {
  const PlannedBackfill planned = plan("2026-03-01", "2026-03-09").value();
  EXPECT_THAT(planned.slots, SizeIs(2));
  EXPECT_TRUE(planned.cut_at_now);
  EXPECT_THAT(plan("2026-03-03", "2026-03-09").error().message, HasSubstr("that is due yet"));
}

TEST_F(Backfill, WhatCannotBeDoneIsRefusedWithItsCause) {
  EXPECT_THAT(plan("2026-02-02", "2026-02-01").error().message, HasSubstr("start is after its end"));
  EXPECT_THAT(plan("yesterday", "2026-02-01").error().message, HasSubstr("'yesterday' is not a time"));
  put_daily("cursor: {}");
  EXPECT_THAT(plan("2026-02-01", "2026-02-01").error().message, HasSubstr("--ignore-cursors"));
  put("d", "tasks: {t: {run: x}}");
  EXPECT_THAT(plan("2026-02-01", "2026-02-01").error().message, HasSubstr("no schedule"));
  put("d", "schedule: every 1s\ntasks: {t: {run: x}}");
  EXPECT_THAT(plan("2026-02-01", "2026-02-02T03:46:39")->slots, SizeIs(100'000));
  EXPECT_THAT(plan("2026-02-01", "2026-02-02T03:46:40").error().message, HasSubstr("limit of 100,000 slots"));
}

TEST_F(Backfill, RunsAreMadeAsTheyAreNeededAndOtherRunsGoFirst) {
  const BackfillId id = start(3);
  EXPECT_THAT(store.runs, SizeIs(1));
  EXPECT_THAT(why("d"), HasSubstr(fmt::format("Backfill {} has started 1 of its 3 slots", id)));
  pass(30min);
  step_clock(24h);
  succeed("t");
  EXPECT_THAT(days(), ElementsAre("03-03"));
  succeed("t");
  restart();
  EXPECT_THAT(days(), ElementsAre("01-02"));
  succeed("t");
  succeed("t");
  EXPECT_FALSE(engine->is_backfilling(id));
}

TEST_F(Backfill, ParallelIsALimitOfItsOwnAndItsTasksYieldToTheSchedule) {
  limits.workers = 2;
  restart();
  start(9, 3);
  restart();
  EXPECT_THAT(store.runs, SizeIs(3));
  trigger("d");
  succeed("t");
  EXPECT_THAT(days(), ElementsAre("01-02", "03-02"));
}

TEST_F(Backfill, ItsSlotsOutliveAnEditARenameAndAPause) {
  start(2);
  set_paused("d", true);
  files.clear();
  put("e", "renamed_from: d\nschedule: '@weekly'\ntasks: {t: {run: x}}");
  restart();
  succeed("t");
  EXPECT_EQ(launch("t").variables.at("DAGWARD_DAG"), "e");
  EXPECT_EQ(launch("t").variables.at("DAGWARD_INTERVAL_START"), "2026-01-01T00:00:00+00:00");
  EXPECT_THAT(days(), ElementsAre("01-02"));
}

TEST_F(Backfill, ACancelStopsItAll) {
  const BackfillId id = start(9, 2);
  engine->cancel_backfill(id, "tester", now).value();
  decide();
  restart();
  obey_stops();
  EXPECT_THAT(store.runs, SizeIs(2));
  EXPECT_EQ(state(2), RunState::Cancelled);
  EXPECT_THAT(engine->cancel_backfill(id, "tester", now).error().message, HasSubstr("already ended"));
}

TEST_F(Backfill, ItNeitherReadsNorMovesNorHoldsACursor) {
  put_daily("cursor: {initial: 5}");
  start(1, 1);
  EXPECT_FALSE(launch("t").variables.contains("DAGWARD_CURSOR"));
  trigger("d");
  EXPECT_THAT(running(), SizeIs(2));
  succeed("t", {{"cursor", "9"}, {"checkpoint", "8"}});
  EXPECT_EQ(cursor("d"), "5");
}

TEST_F(Backfill, ItsSuccessHidesNoFailureAndIsNoSignOfLife) {
  put("follower", "after: d\ntasks: {f: {run: x}}");
  trigger("d");
  fail("t");
  start(1);
  succeed("t");
  EXPECT_THAT(news(), ElementsAre("opened failed"));
  EXPECT_EQ(store.dags.at("d").last_success, std::nullopt);
  EXPECT_EQ(store.dags.at("d").since, std::nullopt);
  EXPECT_THAT(running(), IsEmpty());
}

TEST_F(Backfill, ItsFailureIsToldAtOnceStopsNoOtherSlotAndIsResolvedByItsRetry) {
  put_daily("", "alerts: {after_failures: 3}");
  start(2);
  fail("t");
  EXPECT_THAT(last_alert().trouble.notes, Contains(HasSubstr("the slot 2026-01-01T00:00:00+00:00")));
  succeed("t");
  EXPECT_THAT(news(), ElementsAre("opened failed"));
  retry(1).value();
  succeed("t");
  EXPECT_THAT(news(), ElementsAre("resolved failed"));
}

TEST_F(Backfill, ASecondOneOfTheSameSlotsIsRefusedMeanwhileAndMakesGoodItsFailuresAfterwards) {
  const BackfillId first = start(2);
  const auto second = engine->backfill({"d", "2026-01-02", "2026-01-05"}, "tester", now);
  EXPECT_THAT(second.error().message, HasSubstr(fmt::format("backfill {} is still at some of these slots", first)));
  fail("t");
  fail("t");
  start(2);
  succeed("t");
  EXPECT_THAT(news(), ElementsAre("opened failed"));
  succeed("t");
  EXPECT_THAT(news(), ElementsAre("resolved failed"));
}

TEST_F(Backfill, ItsOutputsAreMeasuredAgainstEachOtherAndNotAgainstTodays) {
  put_daily("expect: {rows: {max_drop: 50%}}");
  trigger("d");
  succeed("t", {{"rows", "1000"}});
  start(4);
  for (const char* rows : {"10", "11", "1", "12"}) succeed("t", {{"rows", rows}});
  trigger("d");
  succeed("t", {{"rows", "12"}});
  std::vector<RunId> failed;
  for (const auto& [id, run] : store.runs) {
    if (run.state == RunState::Failed) failed.push_back(id);
  }
  EXPECT_THAT(failed, ElementsAre(4, 6));
}

}  // namespace
}  // namespace dagward::test
