#include "support/site.hpp"

namespace dagward::test {
namespace {

class Calendars : public Site {
 protected:
  Calendars() { put("job", "schedule: 0 0 LW * *\nholidays: days.csv\ntasks: {a: {run: 'true'}}"); }

  static std::string in_days(int days) { return format_time(os::now().wall + 24h * days).substr(0, 10); }
};

TEST_F(Calendars, NextAndCheckReadTheFile) {
  box.write("dags/days.csv", "Date,Name\r\n2026-03-31,Audit\r\n");
  EXPECT_THAT(json({"next", "dags/job.yaml", "--after", "2026-03-01", "--count", "1"}).dump(), HasSubstr("2026-03-30"));
  box.write("dags/days.csv", "Date,Name\r\n03/04/2026,Audit\r\n");
  EXPECT_THAT(dagward({"check", "dags"}).err, HasSubstr("days.csv:2:1: '03/04/2026' could be"));
  EXPECT_EQ(dagward({"check", "dags", "--json"}).json()[0]["errors"][0]["file"], (box / "dags/days.csv").string());
}

TEST_F(Calendars, TheDaemonFollowsTheFileAndKeepsTheLastGoodList) {
  put("job", "schedule: 0 0 1 1 *\nholidays: days.csv\ntasks: {a: {run: 'true'}}");
  box.write("dags/days.csv", "2020-01-01");
  start();
  const std::string usual = status_of("job")["next_run"];
  box.write("dags/days.csv", usual.substr(0, 10));
  wait_until([&] { return status_of("job")["next_run"] != usual; });
  const Json later = status_of("job")["next_run"];

  std::filesystem::remove(box / "dags/days.csv");
  wait_until([&] { return status_of("job")["health"] == "broken"; });
  stop();
  start();
  EXPECT_EQ(status_of("job")["next_run"], later);
  box.write("dags/days.csv", "2020-01-01");
  wait_until([&] { return status_of("job")["health"] != "broken"; });
  EXPECT_EQ(status_of("job")["next_run"], usual);
}

TEST_F(Calendars, DoctorSaysWhenTheListIsAboutToRunOut) {
  for (const auto& [days, words] :
       {std::pair(90, "every list reaches "), {30, "of job run out on "}, {-5, "ran out on "}}) {
    const std::string last = in_days(days);
    box.write("dags/days.csv", "2020-01-01\n" + last);
    EXPECT_THAT(dagward({"doctor"}).out, HasSubstr(words + last));
  }
}

}  // namespace
}  // namespace dagward::test
