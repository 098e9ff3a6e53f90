#include "engine/dates/dates_rig.hpp"

namespace dagward::test {
namespace {

using Gaps = DatesRig;

TEST_F(Gaps, EachWayOfNotGettingDoneIsAGapAndLaterSuccessesHideNone) {
  add("d", "schedule: '@hourly'", "run: x, skip_exit_codes: 9");
  failing = {"d 03-02T02", "d 03-02T03"};
  held = {"d 03-02T05", "d 03-02T06"};
  pass_until("2026-03-02T05:00:00Z");
  end("d", {.reason = Reason::Exit, .exit_code = 9});
  pass(1h);
  cancel(6);
  obey_stops();
  restart(3h + 10min);
  pass(2h);
  const auto expected = ElementsAre("03-02T02:00..03-02T03:00 2 failed", "03-02T05:00..03-02T05:00 1 skipped",
                                    "03-02T06:00..03-02T06:00 1 cancelled", "03-02T07:00..03-02T08:00 2 missed");
  EXPECT_THAT(gaps("d"), expected);
  restart();
  EXPECT_THAT(gaps("d"), expected);
  EXPECT_EQ(engine->dag("d", now)->gaps, 6);
  EXPECT_THAT(why("d"), HasSubstr("d has 6 gaps. The oldest is the slot of 2026-03-02 02:00 UTC (failed)."));

  failing = held = {};
  slots_run("d");
  backfill({.dag = "d", .missing = true}).value();
  EXPECT_THAT(slots_run("d"),
              ElementsAre("03-02T02:00", "03-02T03:00", "03-02T05:00", "03-02T06:00", "03-02T07:00", "03-02T08:00"));
  EXPECT_THAT(gaps("d"), IsEmpty());
  EXPECT_THAT(store.spans, SizeIs(1));
  EXPECT_THAT(backfill({.dag = "d", .missing = true})->front().slots, IsEmpty());
}

TEST_F(Gaps, ARetryOrATriggerFillsOneUnlessItOverridesAParam) {
  add("d", "schedule: '@hourly', params: {p: {default: a}}");
  failing = {"d"};
  pass(3h);
  failing = {};
  trigger("d", {{"p", "b"}});
  trigger_slot("d", "2026-03-02T03:00:00", {{"p", "b"}}).value();
  EXPECT_THAT(gaps("d"), ElementsAre("03-02T01:00..03-02T03:00 3 failed"));
  retry(2).value();
  EXPECT_THAT(gaps("d"), ElementsAre("03-02T01:00..03-02T01:00 1 failed", "03-02T03:00..03-02T03:00 1 failed"));
  trigger("d");
  EXPECT_THAT(gaps("d"), ElementsAre("03-02T01:00..03-02T01:00 1 failed"));
  trigger_slot("d", "2026-03-02T01:00:00").value();
  EXPECT_THAT(gaps("d"), IsEmpty());
}

TEST_F(Gaps, ARepeatThatBreaksOffMakesAGapHoweverItWasStarted) {
  add("d", "schedule: '@hourly'");
  pass(4h);
  failing = {"d"};
  retry(1, "d").value();
  backfill({"d", "2026-03-02T02:00:00", "2026-03-02T02:00:00"}).value();
  trigger_slot("d", "2026-03-02 03:00 UTC").value();
  trigger("d");
  EXPECT_THAT(gaps("d"), ElementsAre("03-02T01:00..03-02T04:00 4 failed"));
}

TEST_F(Gaps, TryingANewDagByHandMakesNone) {
  add("d", "schedule: '@hourly'");
  failing = {"d"};
  trigger("d");
  EXPECT_THAT(gaps("d"), IsEmpty());
}

TEST_F(Gaps, TheSlotsOfAPauseAreGapsAsTheyPassUnlessTheyWillRunAfterIt) {
  add("d", "schedule: '@hourly'");
  add("later", "schedule: '@hourly', catchup: all");
  add("alone", "after: d");
  add("waits", "schedule: '0 2 * * *', after: d");
  set_paused("d", true);
  set_paused("later", true);
  pass(2h);
  EXPECT_THAT(gaps("d"), ElementsAre("03-02T01:00..03-02T02:00 2 missed"));
  EXPECT_THAT(gaps("alone"), ElementsAre("03-02T01:00..03-02T02:00 2 missed"));
  EXPECT_THAT(gaps("later"), IsEmpty());
  EXPECT_THAT(why("waits"), HasSubstr("and is paused"));
  EXPECT_THAT(news(), IsEmpty());
  set_paused("later", false);
  EXPECT_THAT(slots_run("later"), SizeIs(2));
}

TEST_F(Gaps, TheIncidentEndsWithTheLastGapAndNamesWhatIsLeftUntilThen) {
  add("d", "schedule: '@hourly'");
  failing = {"d"};
  pass(2h);
  failing = {};
  backfill({"d", "2026-03-02T02:00:00", "2026-03-02T02:00:00"}).value();
  EXPECT_THAT(news(), ElementsAre("opened failed"));
  EXPECT_THAT(why("d"), AllOf(HasSubstr("dagward retry 1"), Not(HasSubstr("dagward retry 2"))));
  engine->accept_gaps("d", {}, "tester", now).value();
  decide();
  EXPECT_THAT(news(), ElementsAre("resolved failed"));
}

TEST_F(Gaps, AFileThatFailedIsNotHiddenByTheNext) {
  add("d", "watch: /in/*");
  const auto load = [&](const std::string& file, bool works) {
    failing = works ? std::set<std::string>() : std::set<std::string>{"d"};
    engine->trigger({.dag = "d", .file = file}, "tester", now).value();
    decide();
  };
  load("/in/1", false);
  load("/in/2", true);
  restart();
  EXPECT_THAT(news(), ElementsAre("opened failed"));
  load("/in/1", true);
  EXPECT_THAT(news(), ElementsAre("resolved failed"));
  load("/in/3", false);
  engine->acknowledge(last_alert().id, "tester", now).value();
  load("/in/4", true);
  EXPECT_THAT(news(), ElementsAre("opened failed", "resolved failed"));
}

TEST_F(Gaps, ASlotThatHasARunComingIsNotTriggeredAgain) {
  add("d", "schedule: '@daily', max_active_runs: 3");
  held = {"d"};
  backfill({.dag = "d", .from = "2026-02-01", .to = "2026-02-02", .parallel = 1}).value();
  EXPECT_THAT(trigger_slot("d", "2026-02-01").error().message, HasSubstr("run 1 is at that slot already"));
  EXPECT_THAT(trigger_slot("d", "2026-02-02").error().message, HasSubstr("a backfill is at that slot already"));
}

TEST_F(Gaps, ASuccessOfACumulativeDagMakesGoodAllBeforeItUnlessItHadNoCursor) {
  add("plain", "schedule: '@hourly', cumulative: true");
  add("reader", "schedule: '@hourly'", "run: x, cursor: {}");
  add("dated", "schedule: '@hourly', cumulative: false", "run: x, cursor: {}");
  failing = {""};
  pass(3h);
  failing = {};
  backfill({.dag = "reader", .from = "2026-03-02T03:00:00", .to = "2026-03-02T03:00:00", .ignore_cursors = true})
      .value();
  EXPECT_THAT(gaps("reader"), ElementsAre("03-02T01:00..03-02T02:00 2 failed"));
  trigger("reader");
  EXPECT_THAT(gaps("reader"), IsEmpty());
  pass(1h);
  EXPECT_THAT(gaps("plain"), IsEmpty());
  EXPECT_THAT(gaps("dated"), ElementsAre("03-02T01:00..03-02T03:00 3 failed"));
}

TEST_F(Gaps, AcceptedOnesAreOnTheRecordAndAreNotFilled) {
  add("d", "schedule: '@daily', timezone: Asia/Seoul");
  failing = {"d"};
  pass(4 * 24h);
  EXPECT_THAT(engine->accept_gaps("d", {"2026-03-04", "2026-03-05"}, "kim", now).value(), SizeIs(1));
  decide();
  EXPECT_EQ(store.actions.back().actor, "kim");
  EXPECT_EQ(store.actions.back().detail, "2 slots from 2026-03-04T00:00:00+09:00 to 2026-03-05T00:00:00+09:00");
  slots_run("d");
  backfill({.dag = "d", .missing = true}).value();
  EXPECT_THAT(slots_run("d"), ElementsAre("03-03T00:00", "03-06T00:00"));
}

TEST_F(Gaps, MissingTwiceRunsEachSlotOnce) {
  add("d", "schedule: '@hourly'");
  failing = {"d"};
  pass(3h);
  held = {"d"};
  EXPECT_THAT(backfill({.dag = "d", .missing = true})->front().slots, SizeIs(3));
  const PlannedBackfill again = backfill({.dag = "d", .missing = true})->front();
  EXPECT_THAT(again.slots, IsEmpty());
  EXPECT_EQ(again.under_way, 3);
}

TEST_F(Gaps, TheyFollowARenameAndAnotherSchedule) {
  add("d", "schedule: '@daily'");
  failing = {"d 03-03"};
  pass(2 * 24h + 6h);
  files.clear();
  add("e", "renamed_from: d, schedule: '@hourly'");
  EXPECT_THAT(gaps("d"), IsEmpty());
  EXPECT_THAT(gaps("e"), ElementsAre("03-02T01:00..03-03T00:00 24 failed", "03-04T01:00..03-04T06:00 6 missed"));
  EXPECT_EQ(engine->dag("e", now)->gaps, 30);
}

TEST_F(Gaps, SlotsThatPassedInAPauseAreGaps) {
  add("d", "schedule: '@hourly'");
  set_paused("d", true);
  restart(365 * 24h);
  set_paused("d", false);
  EXPECT_THAT(gaps("d"), ElementsAre("03-02T01:00..03-02T00:00 8760 missed"));
}

TEST_F(Gaps, WorkDoneWhileTheClockWasAheadIsNotCoveredAfterARewind) {
  add("d", "schedule: '@hourly'");
  pass(1h);
  step_clock(5h);
  step_clock(-5h);
  engine->rewind({{run_of("d", "2026-03-02T06:00:00Z")}}, "tester", now).value();
  failing = {"d 03-02T06"};
  pass(5h);
  EXPECT_THAT(gaps("d"), ElementsAre("03-02T06:00..03-02T06:00 1 failed"));
}

TEST_F(Gaps, ATypedSlotMustBeExactlyOne) {
  add("daily", "schedule: '0 3 * * *', timezone: Asia/Seoul");
  add("hourly", "schedule: '@hourly'");
  add("reader", "schedule: '@daily'", "run: x, cursor: {}");
  add("plain", "name: x");
  const RunRecord& run = store.runs.at(trigger_slot("daily", "2026-02-10").value());
  EXPECT_EQ(run.interval_start, at("2026-02-09T03:00:00+09:00"));
  EXPECT_EQ(run.interval_end, at("2026-02-10T03:00:00+09:00"));
  EXPECT_THAT(trigger_slot("hourly", "2026-02-10").error().message, HasSubstr("several slots for 2026-02-10 in UTC"));
  EXPECT_THAT(trigger_slot("daily", "2026-02-10T04:00:00").error().message,
              HasSubstr("the nearest are 2026-02-10T03:00:00+09:00 and 2026-02-11T03:00:00+09:00"));
  EXPECT_THAT(trigger_slot("plain", "2026-02-10").error().message, HasSubstr("no schedule"));
  add("london", "schedule: '@hourly', timezone: Europe/London");
  EXPECT_THAT(trigger_slot("london", "2025-10-26 01:00").error().message, HasSubstr("several slots"));
  EXPECT_EQ(store.runs.at(trigger_slot("london", "2025-10-26 01:00 +00:00 Europe/London").value()).interval_end,
            at("2025-10-26T01:00:00Z"));
  trigger("reader");
  EXPECT_THAT(trigger_slot("reader", "2026-02-10").error().message, HasSubstr("--ignore-cursors"));

  trigger_slot("hourly", "2026-03-02T01:00:00").value();
  failing = {"hourly"};
  pass(1h);
  EXPECT_THAT(gaps("hourly"), SizeIs(1)) << "a slot that was run ahead of its time is not covered by that";
}

}  // namespace
}  // namespace dagward::test
