#include "engine/dates/dates_rig.hpp"

namespace dagward::test {
namespace {

class Due : public DatesRig {
 protected:
  Due() { policy.channels["pager"] = {Severity::Critical}; }

  /// Returns each `late` alert since the last call, as `CHANNEL EVENT`.
  std::vector<std::string> late_news() {
    std::vector<std::string> each;
    for (const Message& message : std::exchange(sent, {})) {
      if (message.alert.kind != IncidentKind::Late) continue;
      each.push_back(fmt::format("{} {}", message.channel, name_of(message.alert.event)));
      trouble = message.alert.trouble;
    }
    return each;
  }

  /// Gives `up` a usual duration of two hours and `down` one of an hour. It ends at 03:00 on 5 March.
  void learn_durations() {
    restart();
    add("up", "schedule: '@daily'", "run: x, timeout: 9h");
    add("down", "after: up, due: '07:00'", "run: x, timeout: 9h");
    held = {""};
    for (int day = 3; day <= 5; ++day) {
      pass_until(fmt::format("2026-03-0{}T02:00:00Z", day));
      succeed("up");
      pass(1h);
      succeed("down");
    }
    ASSERT_THAT(late_news(), IsEmpty());
  }

  IncidentDetails trouble;
};

TEST_F(Due, ASlotThatIsNotCoveredInTimePagesWithWhatItWaitsFor) {
  restart();
  add("up", "schedule: '0 1 * * *', timezone: Asia/Seoul");
  add("down", "schedule: '0 2 * * *', timezone: Asia/Seoul, after: up, due: '07:00'");
  failing = {"up 03-04"};
  pass_until("2026-03-04T06:59:59+09:00");
  EXPECT_THAT(late_news(), IsEmpty());
  pass(1s);
  EXPECT_THAT(late_news(), ElementsAre("ops opened", "pager opened"));
  EXPECT_EQ(trouble.summary,
            "down is late: its slot of 2026-03-04 02:00 Asia/Seoul was due at 2026-03-04 07:00 Asia/Seoul");
  EXPECT_EQ(trouble.cause, "up has not covered its slot of 2026-03-04 01:00 Asia/Seoul (failed)");
  restart();
  EXPECT_THAT(late_news(), IsEmpty());
  failing = {};
  backfill({.dag = "up", .missing = true}).value();
  EXPECT_THAT(late_news(), ElementsAre("ops resolved", "pager resolved"));
}

TEST_F(Due, APauseOrAnOutageIsNoExcuseAndNothingIsKilled) {
  add("paused", "schedule: '@daily', due: 3h, start_paused: true");
  add("slow", "schedule: '@daily', due: 3h", "run: x, timeout: 9h");
  held = {"slow"};
  pass_until("2026-03-03T02:00:00Z");
  EXPECT_THAT(late_news(), IsEmpty());
  restart(2h);
  EXPECT_THAT(why("paused"), HasSubstr("was due at 2026-03-03 03:00 UTC: it is paused"));
  EXPECT_THAT(why("slow"), HasSubstr("run 1 is still going"));
  EXPECT_THAT(told_to_stop, IsEmpty());
}

TEST_F(Due, ATimeOfDayIsForAllTheSlotsBeforeIt) {
  add("d", "schedule: '@hourly', due: '07:00'");
  failing = {"d 03-02T03"};
  pass_until("2026-03-02T07:00:00Z");
  EXPECT_THAT(late_news(), ElementsAre("ops opened"));
  EXPECT_THAT(trouble.summary, HasSubstr("its slot of 2026-03-02 03:00 UTC"));
}

TEST_F(Due, ASlowUpstreamWarnsOnceTheRestNoLongerFitsAndPagesOnlyAtTheTime) {
  learn_durations();
  pass_until("2026-03-06T06:00:00Z");
  EXPECT_THAT(late_news(), IsEmpty());
  pass(1s);
  EXPECT_THAT(late_news(), ElementsAre("ops opened"));
  EXPECT_THAT(trouble.summary, StartsWith("down will be late"));
  pass_until("2026-03-06T07:00:00Z");
  EXPECT_THAT(late_news(), ElementsAre("ops updated", "pager updated"));
}

TEST_F(Due, AFailedUpstreamWarnsWhenBothDurationsNoLongerFitAndTheWarningEndsQuietly) {
  learn_durations();
  pass_until("2026-03-06T00:10:00Z");
  fail("up");
  pass_until("2026-03-06T04:00:00Z");
  EXPECT_THAT(late_news(), IsEmpty());
  pass(1s);
  EXPECT_THAT(late_news(), ElementsAre("ops opened"));
  held = {};
  backfill({.dag = "up", .missing = true}).value();
  EXPECT_THAT(late_news(), ElementsAre("ops resolved"));
}

}  // namespace
}  // namespace dagward::test
