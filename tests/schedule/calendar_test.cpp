#include "dagward/schedule/schedule.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

using schedule::Schedule;
using Texts = std::vector<std::string>;

Schedule calendar(const Texts& rules, const Texts& holidays = {}, const std::string& zone = "UTC") {
  return Schedule::parse(rules, schedule::find_zone(zone).value(), holidays).value();
}

/// The days of the first slots from the start of that day in UTC.
Texts days(const Schedule& slots, std::string_view from, std::size_t count) {
  Texts found;
  for (Time time = at(from) - 1s; found.size() < count;) {
    time = slots.next(time).value();
    found.push_back(cctz::format("%m-%d", time, slots.zone()));
  }
  return found;
}

TEST(Calendar, NamesTheLastDayAndCertainWeekdays) {
  EXPECT_THAT(days(calendar({"0 9 L * *"}), "2028-01-01", 2), ElementsAre("01-31", "02-29"));
  EXPECT_THAT(days(calendar({"0 9 * * 5L"}), "2026-01-01", 2), ElementsAre("01-30", "02-27"));
  EXPECT_THAT(days(calendar({"0 9 * * 5L"}), "2026-01-01", 2), ElementsAre("01-30", "02-27"));
  EXPECT_THAT(days(calendar({"0 9 * * 2#2"}), "2026-01-01", 2), ElementsAre("01-13", "02-10"));
}

TEST(Calendar, TheFirstAndLastWorkingDaysAvoidWeekendsAndHolidays) {
  EXPECT_THAT(days(calendar({"0 9 LW * *"}), "2026-01-01", 3), ElementsAre("01-30", "02-27", "03-31"));
  EXPECT_THAT(days(calendar({"0 9 lw * *"}, {"2026-01-30", "2026-01-29", "2026-03-31"}), "2026-01-01", 3),
              ElementsAre("01-28", "02-27", "03-30"));
  EXPECT_THAT(days(calendar({"0 9 1W * *"}), "2026-07-01", 2), ElementsAre("07-01", "08-03"));
  EXPECT_THAT(days(calendar({"0 9 1W * *", "0 9 LW * *"}, {"2026-01-01", "2026-01-02"}), "2026-01-01", 3),
              ElementsAre("01-05", "01-30", "02-02"));
}

TEST(Calendar, TheNearestWorkingDayStaysInItsMonth) {
  // The 15th is a Saturday, a Tuesday that is a holiday, a Thursday and a Sunday.
  EXPECT_THAT(days(calendar({"0 9 15W * *"}, {"2026-09-15"}), "2026-08-01", 4),
              ElementsAre("08-14", "09-14", "10-15", "11-16"));
  EXPECT_THAT(days(calendar({"0 9 31W * *"}), "2026-04-01", 2), ElementsAre("05-29", "07-31"));
}

TEST(Calendar, AnUnclearWorkingDayIsRefused) {
  EXPECT_THAT(schedule::Cron::parse("0 9 1,15W * *").error(), HasSubstr("stands alone"));
  for (const std::string rule :
       {"0 9 W * *", "0 9 0W * *", "0 9 32W * *", "0 9 1-5W * *", "0 9 LW * mon-fri", "0 9 30W 2 *", "0 9 * * 1W"}) {
    EXPECT_FALSE(Schedule::parse({&rule, 1}, schedule::Zone())) << rule;
  }
}

TEST(Calendar, AHolidayIsADayInTheZoneAndHasNoSlotOfAnyRule) {
  for (const char* rule : {"@hourly", "every 1h"}) {
    const Schedule slots = calendar({rule}, {"2026-03-02", "2026-03-03"}, "Asia/Seoul");
    EXPECT_EQ(slots.next(at("2026-03-01T23:00:00+09:00")), at("2026-03-04T00:00:00+09:00")) << rule;
    EXPECT_EQ(slots.previous(at("2026-03-04T00:00:00+09:00")), at("2026-03-01T23:00:00+09:00")) << rule;
  }
}

TEST(Calendar, YearsOfSlotsAreCounted) {
  const Time first = at("2021-01-01");
  const Time last = at("2026-01-01") - 1s;
  EXPECT_EQ(calendar({"@hourly"}, {}, "Europe/London").count(first, last), 1826 * 24);
  EXPECT_EQ(calendar({"* * * * *"}, {"2022-05-05"}).count(first, last), 1825 * 1440);
  EXPECT_EQ(calendar({"every 1s"}, {"2022-05-05", "2030-01-01"}).count(first, last), 1825 * 86'400);
  EXPECT_EQ(calendar({"0 9 LW * *", "0 9 1W * *"}).count(first, last), 120);
  EXPECT_EQ(calendar({"@hourly", "every 7m"}).count(first, last), std::nullopt);
  EXPECT_EQ(calendar({"@hourly"}).count(first, first - 1s), 0);
}

TEST(Calendar, TheCountIsWhatNextFinds) {
  std::mt19937 random(5);
  const Texts holidays{"2011-12-29", "2010-11-07", "2010-03-28", "2024-03-30", "2024-10-27", "2024-09-08"};
  // These change their clocks by half an hour, at midnight, across midnight, and by a whole day.
  for (const auto& [zone, year] : {std::pair("Europe/London", "2010-01-01"),
                                   {"Australia/Lord_Howe", "2024-01-01"},
                                   {"America/Santiago", "2024-01-01"},
                                   {"America/Nuuk", "2024-01-01"},
                                   {"America/St_Johns", "2010-01-01"},
                                   {"Pacific/Apia", "2011-02-01"},
                                   {"Europe/London", "2060-01-01"}}) {
    for (const Texts& rules : {Texts{"30 0-2,23 * * *"},
                               {"*/30 0,1,23 * * sat,sun"},
                               {"every 5h"},
                               {"0 0 * * *", "0,30 0,23 LW * *", "0,30 0,23 1W * *"}}) {
      const Schedule slots = calendar(rules, holidays, zone);
      const Time first = at(year) + std::chrono::minutes(random() % 50'000);
      const Time last = first + std::chrono::days(340) + std::chrono::minutes(random() % 1440);
      std::int64_t found = 0;
      for (auto slot = slots.next(first - 1s); slot <= last; slot = slots.next(*slot)) ++found;
      EXPECT_EQ(slots.count(first, last), found) << rules.front() << " in " << zone;
    }
  }
}

}  // namespace
}  // namespace dagward::test
