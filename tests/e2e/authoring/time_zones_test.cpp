// tzdata is upgraded under a running daemon.

#include "support/site.hpp"

namespace dagward::test {
namespace {

class TimeZones : public Site {
 protected:
  TimeZones() { env["TZDIR"] = box / "zones"; }

  void install(const std::string& name, const std::string& rules) const {
    std::filesystem::remove(box / "zones" / name);
    box.write("zones/" + name, os::read_file("/usr/share/zoneinfo/" + rules, kMiB));
  }

  /// Returns the time of day, in UTC, of the DAG's next slot.
  [[nodiscard]] std::string next_slot() const {
    return format_time(at(status_of("job")["next_run"].get<std::string>())).substr(11, 5);
  }
};

TEST_F(TimeZones, NewRulesHoldAfterAReload) {
  install("Far/Away", "Asia/Tokyo");
  put("job", "{schedule: '0 12 * * *', timezone: Far/Away, tasks: {a: {run: 'true'}}}");
  start();
  EXPECT_EQ(next_slot(), "03:00");
  install("Far/Away", "Asia/Kolkata");
  json({"reload"});
  EXPECT_EQ(next_slot(), "06:30");
}

TEST_F(TimeZones, AZoneThatComesMendsItsDagAndOneThatGoesBreaksItWithItsScheduleKept) {
  put("job", "{schedule: '0 12 * * *', timezone: Far/Away, tasks: {a: {run: 'true'}}}");
  start();
  EXPECT_EQ(status_of("job")["health"], "broken");
  install("Far/Away", "Asia/Tokyo");
  json({"reload"});
  EXPECT_EQ(next_slot(), "03:00");
  std::filesystem::remove(box / "zones/Far/Away");
  json({"reload"});
  EXPECT_EQ(status_of("job")["health"], "broken");
  EXPECT_EQ(next_slot(), "03:00");
}

}  // namespace
}  // namespace dagward::test
