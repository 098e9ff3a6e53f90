#include "support/rig.hpp"

namespace dagward::test {
namespace {

/// The clock starts on Monday, 2 March 2026.
class Holidays : public Rig {
 protected:
  Holidays() { performer = always_succeeds; }

  void put_job(const std::string& rule, const std::string& dates, const std::string& keys = "") {
    put("job", fmt::format("schedule: {}\nholidays: [{}]\n{}\ntasks: {{a: {{run: x}}}}", rule, dates, keys));
  }

  /// Each run's interval, by its days.
  [[nodiscard]] std::vector<std::string> intervals() const {
    std::vector<std::string> all;
    for (const auto& [id, run] : store.runs)
      all.push_back(format_time(run.interval_start).substr(5, 5) + " " + format_time(run.interval_end).substr(5, 5));
    return all;
  }
};

TEST_F(Holidays, TheNextIntervalReachesAcrossOne) {
  put_job("0 9 * * *", "2026-03-03, 2026-03-04");
  pass_until("2026-03-05T10:00:00Z");
  EXPECT_THAT(intervals(), ElementsAre("03-01 03-02", "03-02 03-05"));
  EXPECT_EQ(missed_slots(), 0);
  EXPECT_THAT(news(), IsEmpty());
}

TEST_F(Holidays, AChangeKeepsTheSlotsThatAreDue) {
  put_job("0 9 * * *", "", "catchup: all");
  set_paused("job", true);
  pass_until("2026-03-04T10:00:00Z");
  put_job("0 9 * * *", "2026-03-05", "catchup: all");
  set_paused("job", false);
  pass_until("2026-03-06T10:00:00Z");
  EXPECT_THAT(intervals(), ElementsAre("03-01 03-02", "03-02 03-03", "03-03 03-04", "03-04 03-06"));
  EXPECT_EQ(missed_slots(), 0);
}

TEST_F(Holidays, OneThatIsOverGetsNoSlotWhenItLeavesTheList) {
  put_job("0 9 * * *", "2026-03-03");
  pass_until("2026-03-04T08:00:00Z");
  put_job("0 9 * * *", "2027-01-01");
  restart();
  pass_until("2026-03-04T10:00:00Z");
  EXPECT_THAT(intervals(), ElementsAre("03-01 03-02", "03-02 03-04"));
  EXPECT_EQ(missed_slots(), 0);
}

TEST_F(Holidays, TodayGetsItsSlotWhenItLeavesTheList) {
  put_job("0 9 * * *", "2026-03-03");
  pass_until("2026-03-03T11:00:00Z");
  put_job("0 9 * * *", "");
  EXPECT_THAT(intervals(), ElementsAre("03-01 03-02", "03-02 03-03"));
}

TEST_F(Holidays, TodayLosesItsOtherSlotsWhenItJoinsTheList) {
  put_job("0 9,17 * * *", "");
  pass_until("2026-03-03T11:00:00Z");
  put_job("0 9,17 * * *", "2026-03-03");
  pass_until("2026-03-04T10:00:00Z");
  EXPECT_THAT(intervals(), ElementsAre("03-01 03-02", "03-02 03-02", "03-02 03-03", "03-03 03-04"));
}

TEST_F(Holidays, AMonthThatHasHadItsLastWorkingDayGetsNoOther) {
  put_job("0 9 LW * *", "2026-03-31");
  pass_until("2026-03-30T10:00:00Z");
  put_job("0 9 LW * *", "2026-04-30");
  restart();
  pass_until("2026-05-01T00:00:00Z");
  EXPECT_THAT(intervals(), ElementsAre("02-27 03-30", "03-30 04-29"));
  load();
  EXPECT_THAT(engine->runnable("job").value()->holidays, ElementsAre("2026-04-30"));
}

TEST_F(Holidays, ALastWorkingDayThatMovesIntoThePastStillRuns) {
  put_job("0 9 LW * *", "");
  pass_until("2026-03-31T08:00:00Z");
  put_job("0 9 LW * *", "2026-03-31");
  pass_until("2026-04-01T00:00:00Z");
  EXPECT_THAT(intervals(), ElementsAre("02-27 03-30"));
}

TEST_F(Holidays, ALastWorkingDayIsNotLostBehindAnotherRulesSlot) {
  const std::string rules = "['0 9 LW * *', '0 12 30 3 *']";
  put_job(rules, "");
  pass_until("2026-03-31T08:00:00Z");
  put_job(rules, "2026-03-31");
  pass_until("2026-04-01T00:00:00Z");
  EXPECT_THAT(intervals(), ElementsAre("02-27 03-30", "03-30 03-31"));
}

}  // namespace
}  // namespace dagward::test
