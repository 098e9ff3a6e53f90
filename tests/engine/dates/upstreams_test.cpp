#include "engine/dates/dates_rig.hpp"

namespace dagward::test {
namespace {

using WaitingSlots = DatesRig;

TEST_F(WaitingSlots, ADayWaitsForEachOfItsHoursAndHoldsUpNoLaterDay) {
  add("hours", "schedule: '@hourly'");
  add("days", "schedule: '@daily', after: hours, timeout: 3d");
  failing = {"hours 03-02T13"};
  pass(48h);
  const RunId waiting = run_of("days", "2026-03-03T00:00:00Z").id;
  EXPECT_EQ(state(waiting), RunState::Queued);
  EXPECT_THAT(slots_run("days"), ElementsAre("03-04T00:00"));
  restart();
  EXPECT_THAT(why(waiting), HasSubstr("hours has not covered its slot of 2026-03-02 13:00 UTC (failed)"));
  EXPECT_THAT(why("days"), HasSubstr("dagward backfill hours --missing --downstream"));
  failing = {};
  retry(run_of("hours", "2026-03-02T13:00:00Z").id).value();
  EXPECT_THAT(slots_run("days"), ElementsAre("03-03T00:00"));
}

TEST_F(WaitingSlots, ItFailsAtItsTimeoutWithTheCommandThatMendsIt) {
  add("up", "schedule: '@daily'");
  add("down", "schedule: '0 6 * * *', after: up, timeout: 2h");
  failing = {"up"};
  pass_until("2026-03-03T07:00:00Z");
  boot = "second boot";
  now.steady = SteadyTime(1s);
  restart();
  pass(59min);
  const RunId id = run_of("down", "2026-03-03T06:00:00Z").id;
  EXPECT_EQ(state(id), RunState::Queued);
  pass(1min);
  EXPECT_EQ(store.runs.at(id).reason, Reason::Upstream);
  EXPECT_THAT(last_alert().trouble.cause, EndsWith("dagward backfill up --missing --downstream"));
  EXPECT_THAT(gaps("down"), ElementsAre("03-02T06:00..03-03T06:00 2 upstream"));
  EXPECT_THAT(why("down"), HasSubstr("up --missing --from 2026-03-02T00:00:00+00:00 --to 2026-03-03T00:00:00+00:00"));
  retry(id).value();
  EXPECT_EQ(state(id), RunState::Queued);
  EXPECT_THAT(slots_run("down"), IsEmpty());
  failing = {};
  backfill({.dag = "up", .from = "2026-03-03", .to = "2026-03-03", .missing = true, .downstream = true}).value();
  EXPECT_THAT(slots_run("down"), ElementsAre("03-03T06:00"));
}

TEST_F(WaitingSlots, DaysWaitForTheLatestMonthAndAMonthForItsDaysInAnotherZone) {
  add("rates", "schedule: '@monthly'");
  add("days", "schedule: '@daily', timezone: Asia/Seoul, after: rates, timeout: 9d");
  add("month", "schedule: '@monthly', timezone: America/New_York, after: days, timeout: 9d");
  pass(48h);
  EXPECT_THAT(slots_run("days"), IsEmpty());
  trigger_slot("rates", "2026-03-01").value();
  EXPECT_THAT(slots_run("days"), ElementsAre("03-03T00:00", "03-04T00:00"));
  pass_until("2026-04-01T05:00:00Z");
  EXPECT_THAT(why("month"), HasSubstr("days has not covered its slot of 2026-03-02 00:00 Asia/Seoul."));
  trigger_slot("days", "2026-03-02").value();
  EXPECT_THAT(slots_run("month"), ElementsAre("04-01T00:00"));
}

TEST_F(WaitingSlots, ADayOfAClockChangeWaitsForItsRepeatedHour) {
  add("hours", "schedule: '@hourly', timezone: Europe/London");
  add("days", "schedule: '@daily', timezone: Europe/London, after: hours");
  backfill({"days", "2025-10-27", "2025-10-27"}).value();
  backfill({"hours", "2025-10-26T00:00:01", "2025-10-26T01:00:00+01:00"}).value();
  backfill({"hours", "2025-10-26T02:00:00", "2025-10-27T00:00:00"}).value();
  EXPECT_THAT(slots_run("hours"), SizeIs(24));
  EXPECT_THAT(why("days"), HasSubstr("its slot of 2025-10-26 01:00 +00:00 Europe/London."));
  trigger_slot("hours", "2025-10-26T01:00:00Z").value();
  EXPECT_THAT(slots_run("days"), ElementsAre("10-27T00:00"));
}

TEST_F(WaitingSlots, ARunThatWouldPassAnEarlierDayWaitsForThatDayToo) {
  add("up", "schedule: '@daily'");
  add("cursor", "schedule: '@daily', after: up", "run: x, cursor: {}");
  add("since", "schedule: '@daily', after: up", "run: 'load \"$DAGWARD_SINCE\"'");
  add("child", "name: x", "run: 'load \"$DAGWARD_SINCE\"'");
  add("caller", "schedule: '@daily', after: up", "dag: child");
  failing = {"up 03-03"};
  pass_until("2026-03-04T12:00:00Z");
  EXPECT_THAT(ran, ElementsAre("up 03-03T00:00", "up 03-04T00:00"));
  engine->accept_gaps("up", {}, "tester", now).value();
  decide();
  EXPECT_THAT(slots_run("cursor"), ElementsAre("03-04T00:00"));
  EXPECT_THAT(slots_run("since"), ElementsAre("03-04T00:00"));
  EXPECT_THAT(slots_run("child"), ElementsAre("03-04T00:00"));
}

TEST_F(WaitingSlots, AnUpstreamWithoutSlotsMustHaveSucceededSinceTheIntervalBegan) {
  add("up", "name: x");
  add("down", "schedule: '@hourly', after: up");
  trigger("up");
  pass(2h);
  EXPECT_THAT(slots_run("down"), ElementsAre("03-02T01:00"));
  EXPECT_THAT(why("down"), HasSubstr("up has not succeeded since the interval began"));
  trigger("up");
  EXPECT_THAT(slots_run("down"), ElementsAre("03-02T02:00"));
}

TEST_F(WaitingSlots, OneCanBeCancelledRenamedOrFreedByAnEditAndAPlainTriggerDoesNotWait) {
  add("up", "schedule: '@yearly'");
  add("down", "schedule: '@hourly', after: up");
  pass(2h);
  cancel(1);
  EXPECT_EQ(state(1), RunState::Cancelled);
  trigger("down");
  EXPECT_THAT(slots_run("down"), SizeIs(1));
  files.erase("down");
  add("later", "renamed_from: down, schedule: '@hourly', after: up");
  EXPECT_EQ(state(2), RunState::Queued);
  add("later", "schedule: '@hourly'");
  EXPECT_EQ(state(2), RunState::Success);
  EXPECT_THAT(gaps("later"), ElementsAre("03-02T01:00..03-02T01:00 1 cancelled"));
}

TEST_F(WaitingSlots, ItStartsWithTheFileAsItIsThen) {
  add("up", "schedule: '@yearly'");
  add("down", "schedule: '@daily', after: up, timeout: 9d, params: {p: {default: a}}", "run: old, shards: 3");
  pass(24h);
  put("down", "{schedule: '@daily', after: up, params: {p: {default: b}}, tasks: {new: {run: x}, check: {run: x}}}");
  trigger_slot("up", "2026-01-01").value();
  EXPECT_EQ(states(1), "new:success check:success");
  EXPECT_EQ(store.runs.at(1).params.at("p"), "b");
}

TEST_F(WaitingSlots, OneOfARetiredDagStillFollowsAnEditOfItsUpstream) {
  add("up", "schedule: '@yearly'");
  add("down", "schedule: '@hourly', after: up");
  trigger("up");
  pass(1h);
  remove("down");
  add("up", "name: unscheduled");
  EXPECT_THAT(slots_run("down"), ElementsAre("03-02T01:00"));
}

TEST_F(WaitingSlots, ThousandsOfThemNeedNoWakeUpBeforeTheirTimeout) {
  add("up", "schedule: '@yearly'");
  add("down", "schedule: every 1m, after: up, start_paused: true, catchup: all");
  backfill({"down", "2026-01-01", "2026-01-08"}).value();
  EXPECT_THAT(store.runs, SizeIs(10'000));
  EXPECT_EQ(engine->wakeups().steady, now.steady + 24h);
  EXPECT_GT(engine->wakeups().wall, now.wall + 24h);
}

using AfterAlone = DatesRig;

TEST_F(AfterAlone, TheRunHasItsUpstreamsIntervalOnceAllCoverItAndPassesItOn) {
  add("a", "schedule: '@daily'");
  add("b", "schedule: '@hourly'");
  add("stats", "after: [a, b]");
  add("mail", "after: stats");
  failing = {"b 03-03T07"};
  pass(72h);
  EXPECT_THAT(slots_run("stats"), ElementsAre("03-03T00:00", "03-05T00:00"));
  EXPECT_EQ(run_of("mail", "2026-03-05T00:00:00Z").interval_start, at("2026-03-04T00:00:00Z"));
  EXPECT_THAT(gaps("stats"), ElementsAre("03-04T00:00..03-04T00:00 1 upstream"));
  failing = {};
  restart();
  backfill({.dag = "b", .missing = true}).value();
  EXPECT_THAT(slots_run("stats"), ElementsAre("03-04T00:00"));
  EXPECT_THAT(slots_run("mail"), ElementsAre("03-03T00:00", "03-05T00:00", "03-04T00:00"));
}

TEST_F(AfterAlone, OfTwoDailyUpstreamsItHasTheDatesOfTheEarlierAndRunsAfterTheLater) {
  add("a", "schedule: '0 3 * * *'");
  add("b", "schedule: '0 1 * * *'");
  add("stats", "after: [a, b]");
  pass_until("2026-03-03T02:00:00Z");
  EXPECT_THAT(slots_run("stats"), IsEmpty());
  EXPECT_THAT(why("stats"),
              HasSubstr("Its slot of 2026-03-02 01:00 UTC waits: a has not covered its slot of 2026-03-01 03:00 UTC"));
  pass(49h);
  EXPECT_THAT(slots_run("stats"), ElementsAre("03-03T01:00", "03-04T01:00", "03-05T01:00"));
  EXPECT_THAT(gaps("stats"), ElementsAre("03-02T01:00..03-02T01:00 1 upstream"));
}

TEST_F(AfterAlone, EachDateOfAPauseGetsItsRunUnlessTheDagIsCumulative) {
  add("up", "schedule: '@hourly'");
  add("each", "after: up, start_paused: true");
  add("once", "after: up, start_paused: true, cumulative: true");
  pass(3h);
  restart();
  engine->set_paused(std::nullopt, false, "tester", now).value();
  decide();
  EXPECT_THAT(slots_run("each"), ElementsAre("03-02T01:00", "03-02T02:00", "03-02T03:00"));
  EXPECT_THAT(slots_run("once"), ElementsAre("03-02T03:00"));
  EXPECT_EQ(run_of("once", "2026-03-02T03:00:00Z").interval_start, at("2026-03-02T00:00:00Z"));
}

TEST_F(AfterAlone, AnUpstreamThatRunsAgainIsFollowedAgainEvenInTheMiddleOfARun) {
  add("up", "schedule: '@daily'");
  add("down", "after: up");
  held = {"down"};
  trigger_slot("up", "2026-02-10").value();
  trigger_slot("up", "2026-02-10").value();
  held = {};
  succeed("down");
  trigger("up");
  EXPECT_THAT(slots_run("down"), ElementsAre("02-10T00:00", "02-10T00:00", "03-02T00:00"));
}

TEST_F(AfterAlone, APlainTriggerOfAnUpstreamStartsItOnlyForASlotThatIsCovered) {
  add("source", "schedule: '@daily'");
  add("up", "schedule: '@daily', after: source, params: {p: a}");
  add("other", "schedule: '@daily'");
  add("down", "after: [up, other]");
  trigger("other");
  trigger("up");
  EXPECT_THAT(slots_run("down"), IsEmpty()) << "up has run on a day that its own upstream lacks";
  trigger("source");
  trigger("up", {{"p", "b"}});
  EXPECT_THAT(slots_run("down"), IsEmpty());
  trigger("up");
  EXPECT_THAT(slots_run("down"), ElementsAre("03-02T00:00"));
  trigger("up", {{"p", "b"}});
  EXPECT_THAT(slots_run("down"), ElementsAre("03-02T00:00"));
}

TEST_F(AfterAlone, AnOldSlotOfItDoesNotMoveTheCursorsOfADagThatItCalls) {
  add("up", "schedule: '@daily'");
  add("reader", "name: x", "run: x, cursor: {}");
  add("down", "after: up", "dag: reader");
  trigger_slot("down", "2026-02-10").value();
  backfill({"up", "2026-02-10", "2026-02-10"}).value();
  EXPECT_THAT(store.runs.at(1).cause, HasSubstr("reader has cursors"));
  EXPECT_EQ(state(trigger("down")), RunState::Success);
}

TEST_F(AfterAlone, ARunThatNoLongerFitsItsFileIsToldToBackfillItsOwnSlot) {
  add("up", "schedule: '@daily'");
  add("down", "after: up");
  failing = {"down"};
  trigger_slot("up", "2026-02-10").value();
  put("down", "{after: up, tasks: {other: {run: x}}}");
  EXPECT_THAT(retry(2).error().message, HasSubstr("dagward backfill down --from 2026-02-10T00:00:00+00:00"));
}

TEST_F(AfterAlone, SlotsThatTheUpstreamMissedAreItsGapsToo) {
  add("up", "schedule: '@hourly', cumulative: true");
  add("down", "after: up");
  restart(3h);
  EXPECT_THAT(gaps("up"), IsEmpty());
  EXPECT_THAT(gaps("down"), ElementsAre("03-02T01:00..03-02T02:00 2 missed"));
}

class Downstream : public DatesRig {
 protected:
  Downstream() {
    add("days", "schedule: '@daily'");
    add("stats", "after: days");
    add("month", "schedule: '@monthly', after: stats, timeout: 1h");
  }

  const BackfillRequest february{.dag = "days", .from = "2026-02-02", .to = "2026-03-01", .downstream = true};
};

TEST_F(Downstream, ARerunGoesThroughTheChainInOrderAndNothingTimesOutMeanwhile) {
  BackfillRequest dry = february;
  dry.dry_run = true;
  const BackfillPlans plans = backfill(dry).value();
  EXPECT_THAT(plans, ElementsAre(::testing::Field(&PlannedBackfill::slots, SizeIs(28)),
                                 ::testing::Field(&PlannedBackfill::slots, SizeIs(28)),
                                 ::testing::Field(&PlannedBackfill::slots, SizeIs(1))));
  EXPECT_THAT(ran, IsEmpty());
  backfill(february).value();
  EXPECT_THAT(std::exchange(ran, {}), SizeIs(57));

  held = {"days 02-10"};
  backfill(february).value();
  pass(50min);
  restart();
  pass(5min);
  EXPECT_THAT(slots_run("stats"), SizeIs(8));
  EXPECT_THAT(why("month"), HasSubstr("Its next slot waits for the backfill upstream"));
  succeed("days");
  EXPECT_THAT(slots_run("stats"), SizeIs(20));
  EXPECT_EQ(ran.back(), "month 03-01T00:00");
  EXPECT_THAT(slots_run("month"), SizeIs(1));
}

TEST_F(Downstream, NothingBuildsOnARerunThatFailed) {
  backfill(february).value();
  ran.clear();
  failing = {"days 02-10"};
  backfill(february).value();
  EXPECT_THAT(slots_run("stats"), SizeIs(27));
  pass(2h);
  EXPECT_THAT(slots_run("month"), IsEmpty());
  EXPECT_THAT(run_of("month", "2026-03-01T00:00:00Z").cause, HasSubstr("dagward backfill days --missing --downstream"));
  failing = {};
  ran.clear();
  backfill({.dag = "days", .missing = true, .downstream = true}).value();
  EXPECT_THAT(ran, ElementsAre("days 02-10T00:00", "stats 02-10T00:00", "month 03-01T00:00"));
  EXPECT_THAT(engine->gaps(std::nullopt, {}).value(), IsEmpty());
}

TEST_F(Downstream, CancellingTheFirstBackfillCancelsTheChain) {
  held = {"days 02-03"};
  const BackfillPlans plans = backfill(february).value();
  engine->cancel_backfill(plans.front().backfill.record.id, "tester", now).value();
  decide();
  obey_stops();
  for (const PlannedBackfill& plan : plans) EXPECT_FALSE(engine->is_backfilling(plan.backfill.record.id));
  EXPECT_THAT(slots_run("stats"), SizeIs(1));
}

TEST_F(Downstream, ADagThatCannotTakePartRefusesTheWholeCommand) {
  add("reader", "after: stats", "run: x, cursor: {}");
  EXPECT_THAT(backfill(february).error().message, HasSubstr("'reader' has cursors"));
  EXPECT_THAT(store.backfills, IsEmpty());
}

}  // namespace
}  // namespace dagward::test
