#include "support/rig.hpp"

namespace dagward::test {
namespace {

class Slots : public Rig {
 protected:
  Slots() { performer = always_succeeds; }
  void schedule(const std::string& rule, const std::string& keys = "") {
    put("d", fmt::format("schedule: '{}'\n{}\ntasks: {{a: {{run: x}}}}", rule, keys));
  }
};

TEST_F(Slots, ANewDagStartsWithItsNextSlot) {
  schedule("* * * * *", "catchup: all");
  EXPECT_THAT(slots(), IsEmpty());
  pass(2min);
  EXPECT_THAT(slots(), ElementsAre("00:01", "00:02"));
}

TEST_F(Slots, TheNightOfTheRepeatedHourHasOneRunThroughARestart) {
  pass_until("2026-10-24T12:00:00Z");
  schedule("30 1 * * *", "timezone: Europe/London");
  pass_until("2026-10-25T01:10:00Z");
  restart();
  pass_until("2026-10-25T12:00:00Z");
  EXPECT_THAT(slots(), ElementsAre("00:30"));
}

TEST_F(Slots, AfterDowntimeLatestRunsTheNewestAndRecordsTheRest) {
  schedule("@hourly");
  restart(4h + 10min);
  EXPECT_THAT(slots(), ElementsAre("04:00"));
  EXPECT_EQ(missed_slots(), 3);
}

TEST_F(Slots, AfterDowntimeAllRunsEachOldestFirst) {
  schedule("@hourly", "catchup: all");
  restart(3h + 10min);
  EXPECT_THAT(slots(), ElementsAre("01:00", "02:00", "03:00"));
  EXPECT_EQ(missed_slots(), 0);
}

TEST_F(Slots, AfterDowntimeNoneRunsNone) {
  schedule("@hourly", "catchup: none");
  restart(3h);
  pass(1h);
  EXPECT_THAT(slots(), ElementsAre("04:00"));
  EXPECT_EQ(missed_slots(), 3);
}

TEST_F(Slots, AYearOfMissedSecondsIsOneRecord) {
  schedule("every 1s");
  restart(std::chrono::days(365));
  EXPECT_THAT(store.missed, SizeIs(1));
  EXPECT_THAT(slots(), SizeIs(1));
}

TEST_F(Slots, AClockThatJumpsAheadIsLikeDowntime) {
  schedule("@hourly");
  step_clock(8h);
  EXPECT_THAT(slots(), ElementsAre("08:00"));
  EXPECT_EQ(missed_slots(), 7);
}

TEST_F(Slots, AClockThatJumpsBackRepeatsNoSlot) {
  schedule("*/5 * * * *");
  pass(10min);
  step_clock(-10min);
  restart();
  pass(15min);
  EXPECT_THAT(slots(), ElementsAre("00:05", "00:10", "00:15"));
}

TEST_F(Slots, TimeoutsAndDelaysDoNotFollowTheWallClock) {
  performer = nullptr;
  put("d", "timeout: 1h\ntasks: {a: {run: x, retries: 1, retry_delay: 10m}}");
  const RunId run = trigger("d");
  fail("a");
  step_clock(8h);
  EXPECT_EQ(states(run), "a:waiting");
  step_clock(-20h);
  pass(11min);
  EXPECT_EQ(states(run), "a:running");
  EXPECT_THAT(told_to_stop, IsEmpty());
  pass(49min);
  EXPECT_THAT(told_to_stop, SizeIs(1));
}

TEST_F(Slots, ADelayIsCarriedOverAReboot) {
  performer = nullptr;
  put("d", "tasks: {a: {run: x, retries: 1, retry_delay: 10m}}");
  const RunId run = trigger("d");
  fail("a");
  boot = "second boot";
  now.steady = SteadyTime();
  restart(5min);
  EXPECT_EQ(states(run), "a:waiting");
  pass(6min);
  EXPECT_EQ(states(run), "a:running");
}

TEST_F(Slots, AResumeBringsNoBurst) {
  schedule("* * * * *");
  set_paused("d", true);
  pass(1h);
  set_paused("d", false);
  EXPECT_THAT(slots(), IsEmpty());
  pass(1min);
  EXPECT_THAT(slots(), ElementsAre("01:01"));
  EXPECT_EQ(missed_slots(), 60);
}

TEST_F(Slots, SlotsDuringAPauseRunWithCatchupAll) {
  schedule("@hourly", "catchup: all");
  set_paused("d", true);
  pass(2h);
  set_paused("d", false);
  EXPECT_THAT(slots(), ElementsAre("01:00", "02:00"));
}

TEST_F(Slots, WithoutCatchupAfterPauseTheSlotsOfAPauseAreMissed) {
  schedule("@hourly", "catchup: all\ncatchup_after_pause: false");
  set_paused("d", true);
  pass(2h);
  set_paused("d", false);
  EXPECT_THAT(slots(), IsEmpty());
  EXPECT_EQ(missed_slots(), 2);
  pass(1h);
  EXPECT_THAT(slots(), ElementsAre("03:00"));
}

TEST_F(Slots, AnEditedScheduleBringsNoBurst) {
  schedule("@daily", "catchup: all");
  pass(5h);
  schedule("* * * * *", "catchup: all");
  EXPECT_THAT(slots(), IsEmpty());
  pass(1min);
  EXPECT_THAT(slots(), ElementsAre("05:01"));
}

TEST_F(Slots, AHundredFilesRewrittenAcrossASlotRunOnceEach) {
  const auto rewrite = [&](int version) {
    for (int i = 0; i < 100; ++i)
      files[fmt::format("d{}", i)] = fmt::format("schedule: '* * * * *'\ntasks: {{a: {{run: v{}}}}}", version);
    load();
  };
  rewrite(1);
  pass(29s + 999ms);
  rewrite(2);
  now = now + 2ms;
  rewrite(3);
  rewrite(4);
  EXPECT_THAT(slots(), AllOf(SizeIs(100), Each("00:01")));
}

TEST_F(Slots, TwoTriggersInTheSameMillisecondAsASlotMakeThreeRuns) {
  schedule("* * * * *", "catchup: none");
  now = now + 30s;
  engine->trigger({"d"}, "one", now).value();
  engine->trigger({"d"}, "other", now).value();
  decide();
  EXPECT_THAT(store.runs, SizeIs(3));
  EXPECT_THAT(slots(), ElementsAre("00:01"));
}

TEST_F(Slots, ASlotBehindABusyRunIsLate) {
  performer = nullptr;
  schedule("* * * * *");
  pass(4min);
  succeed("a");
  EXPECT_THAT(slots(), ElementsAre("00:01", "00:04"));
  EXPECT_EQ(missed_slots(), 2);
}

TEST_F(Slots, SinceLeavesNoGapWhateverFailedOrWasMissed) {
  performer = nullptr;
  schedule("@hourly", "timezone: Asia/Seoul");
  const auto span = [&] {
    return launch("a").variables.at("DAGWARD_SINCE") + " " + launch("a").variables.at("DAGWARD_INTERVAL_END");
  };
  pass(1h);
  EXPECT_EQ(span(), "2026-03-02T09:00:00+09:00 2026-03-02T10:00:00+09:00");
  succeed("a");
  pass(1h);
  fail("a");
  trigger("d");
  succeed("a");
  restart(3h);
  EXPECT_EQ(span(), "2026-03-02T10:00:00+09:00 2026-03-02T14:00:00+09:00");
  EXPECT_EQ(launch("a").variables.at("DAGWARD_INTERVAL_START"), "2026-03-02T13:00:00+09:00");
}

TEST_F(Slots, AnIdleEngineAsksForNoWakeUp) {
  put("d", "tasks: {a: {run: x}}");
  trigger("d");
  EXPECT_FALSE(engine->wakeups().wall);
  EXPECT_FALSE(engine->wakeups().steady);
}

}  // namespace
}  // namespace dagward::test
