#include "dagward/schedule/schedule.hpp"

#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

using schedule::Schedule;

Result<Schedule> parse(std::vector<std::string> rules, const std::string& zone = "UTC") {
  return Schedule::parse(rules, schedule::find_zone(zone).value());
}

std::vector<std::string> firings(const std::string& rule, std::string_view after, int count,
                                 const std::string& zone = "UTC") {
  const Schedule slots = parse({rule}, zone).value();
  std::vector<std::string> times;
  for (Time time = at(after); std::ssize(times) < count;) {
    time = slots.next(time).value();
    times.push_back(schedule::format_in_zone(time, schedule::find_zone(zone).value()));
  }
  return times;
}

TEST(Cron, AFixedTimeInARepeatedHourFiresOnce) {
  EXPECT_THAT(firings("30 1 * * *", "2026-10-24T12:00:00Z", 2, "Europe/London"),
              ElementsAre("2026-10-25T01:30:00+01:00", "2026-10-26T01:30:00+00:00"));
}

TEST(Cron, AFixedTimeInASkippedHourFiresAtTheJump) {
  EXPECT_THAT(firings("30 1 * * *", "2026-03-28T12:00:00Z", 2, "Europe/London"),
              ElementsAre("2026-03-29T02:00:00+01:00", "2026-03-30T01:30:00+01:00"));
}

TEST(Cron, AWildcardHourKeepsItsPaceThroughTheChange) {
  EXPECT_THAT(firings("30 * * * *", "2026-10-25T00:00:00Z", 2, "Europe/London"),
              ElementsAre("2026-10-25T01:30:00+01:00", "2026-10-25T01:30:00+00:00"));
}

TEST(Cron, EitherDayFieldMatchesWhenBothAreGiven) {
  EXPECT_THAT(firings("0 0 10 * fri", "2026-03-01T00:00:00Z", 3),
              ElementsAre(StartsWith("2026-03-06"), StartsWith("2026-03-10"), StartsWith("2026-03-13")));
}

TEST(Cron, FindsALeapDay) {
  EXPECT_THAT(firings("0 0 29 2 *", "2026-01-01T00:00:00Z", 1), ElementsAre(StartsWith("2028-02-29")));
}

TEST(Schedules, EveryCountsFromTheEpoch) {
  EXPECT_THAT(firings("every 7m", "1970-01-01T00:08:00Z", 2),
              ElementsAre(StartsWith("1970-01-01T00:14:00"), StartsWith("1970-01-01T00:21:00")));
}

TEST(Schedules, RulesThatCoincideGiveOneSlot) {
  const Schedule both = parse({"@hourly", "every 30m"}).value();
  EXPECT_EQ(both.count(at("2026-01-01T00:00:00Z"), at("2026-01-01T02:00:00Z")), 5);
}

TEST(Schedules, WhatCanNeverFireIsRefused) {
  for (const char* rule :
       {"0 0 30 2 *", "60 * * * *", "* * * *", "0 * * * * *", "*/0 * * * *", "every 500ms", "every 5", "@reboot", ""}) {
    EXPECT_FALSE(parse({rule})) << rule;
  }
}

TEST(Schedules, LatestIsTheInverseOfNext) {
  std::mt19937 random(3);
  for (const char* rule : {"30 1 * * *", "*/20 0-3 * * *", "0 0 1 * *", "15 2 * * sun", "every 90s"}) {
    for (const char* zone : {"Europe/London", "America/Santiago", "Australia/Lord_Howe"}) {
      const Schedule slots = parse({rule}, zone).value();
      for (int i = 0; i < 100; ++i) {
        const Time time = at("2026-01-01") + std::chrono::minutes(random() % 525'600);
        const Time latest = slots.latest(time).value();
        EXPECT_LE(latest, time);
        EXPECT_EQ(slots.next(latest), slots.next(time)) << rule << " in " << zone << " at " << format_time(time);
      }
    }
  }
}

TEST(Zones, OnlyIanaNamesAreTaken) {
  EXPECT_THAT(schedule::find_zone("Asia/Seol").error(), HasSubstr("Asia/Seoul"));
  for (const char* name : {"localtime", "/etc/localtime", "../../../etc/localtime", "", "KST"})
    EXPECT_FALSE(schedule::find_zone(name)) << name;
}

}  // namespace
}  // namespace dagward::test
