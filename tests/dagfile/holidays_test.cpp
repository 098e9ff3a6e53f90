#include <mutex>

#include "dagfile/checking.hpp"
#include "dagward/dagfile/watcher.hpp"

namespace dagward::test {
namespace {

using namespace std::string_literals;

std::string with_holidays(const std::string& value) {
  return fmt::format("schedule: '@daily'\nholidays: {}\ntasks: {{a: {{run: x}}}}", value);
}

class HolidaysFile : public ::testing::Test {
 protected:
  dagfile::Checked check(std::string_view bytes) const {
    box.write("days.csv", bytes);
    return dagfile::check_file(box.write("job.yaml", with_holidays("days.csv")), "UTC");
  }

  std::string refusal(std::string_view bytes) const { return dagfile::render(check(bytes).diagnostics); }

  Sandbox box;
};

TEST(HolidaysKey, IsAListOrOneDate) {
  EXPECT_THAT(valid(with_holidays("[2026-12-25, '2026-01-01', 2026-12-25]")).holidays,
              ElementsAre("2026-01-01", "2026-12-25"));
  EXPECT_THAT(valid(with_holidays("2026-12-25")).holidays, ElementsAre("2026-12-25"));
  EXPECT_THAT(valid(with_holidays("[]")).holidays, IsEmpty());
  EXPECT_THAT(mistakes(with_holidays("[2026-02-30]")), one_mistake("2:12", "no day of the calendar"));
  EXPECT_THAT(mistakes(with_holidays("[03/04/2026]")), says("could be 2026-04-03 or 2026-03-04"));
  EXPECT_THAT(mistakes(with_holidays("[12-25]")), says("must be a date"));
  EXPECT_THAT(mistakes(with_holidays("2026-01-01, 2026-12-25")), says("must be a list of dates"));
  EXPECT_THAT(mistakes(with_holidays("")), says("must be a list of dates"));
  EXPECT_THAT(mistakes(with_holidays("2026-01-01.txt")), one_mistake("2:11", "2026-01-01.txt: No such file"));
}

TEST_F(HolidaysFile, ReadsAsACleanOneHoweverItWasSaved) {
  std::string utf16 = "\xff\xfe";
  for (const char letter : "Date\tName\r\n2026-04-03\ta\r\n2026-12-25\tb\r\n"s) utf16 += {letter, '\0'};
  for (const std::string& bytes : {
           "2026-04-03\n2026-12-25"s,
           "# As of 2025-11-01\n\n2026-12-25 Christmas # not 2026-12-26\n  2026-04-03#Friday\n2026-04-03\n"s,
           "\uFEFFdate,name\r\n2026-04-03,Good Friday\r\n2026-12-25,Christmas\r\n,\r\n"s,
           "sep=;\rHolidays 2026;\r;\rname;date\rKarfreitag;03.04.2026\r1. Weihnachtstag;25.12.2026\r"s,
           "\"date\",\"name\"\n\"2026/4/3\",\"Good\nFriday\"\n\"12/25/2026\",\"No\xebl\0\"\n"s,
           "Friday, April 3rd, 2026\n25-Dec-2026\n"s,
           "날짜,이름\n2026년 4월 3일,성금요일\n2026. 12. 25.,성탄절\n"s,
           "no,date\n1,20260403\nno,date\n2,2026-12-25 00:00:00\n"s,
           "2026 03.04.2026\n2026-12-25T00:00:00+09:00\n"s,
           "1. 3 April 2026 - 1st day of Easter\n2,25 Dec 2026\n"s,
           utf16,
       }) {
    const dagfile::Checked checked = check(bytes);
    ASSERT_TRUE(checked.dag) << dagfile::render(checked.diagnostics);
    EXPECT_THAT(checked.dag->holidays, ElementsAre("2026-04-03", "2026-12-25")) << bytes;
    EXPECT_EQ(checked.dag->holidays_file, box / "days.csv");
  }
}

TEST_F(HolidaysFile, WhatIsUnclearIsRefusedByLine) {
  const std::map<std::string, std::string> cases{{"03/04/2026,Good Friday", "could be 2026-04-03 or 2026-03-04"},
                                                 {"2026-13-01", "no day of the calendar"},
                                                 {"0226-01-01", "not in the years"},
                                                 {"3/4/26", "has no date"},
                                                 {"46115,Good Friday", "has no date"},
                                                 {"Dec 25", "has no date"},
                                                 {"Holiday #1,2026-01-01", "has no date"},
                                                 {"2026-12-24 to 2026-12-26", "second date"},
                                                 {"2026-12-24/26", "range"},
                                                 {"24-26 Dec 2026", "range"},
                                                 {"1 and 2 April 2027", "list of days"},
                                                 {"1, 2 April 2027", "list of days"},
                                                 {"Dec 24 - Dec 26, 2027", "range"},
                                                 {"24./25.12.2026", "range"},
                                                 {"2027-04-01 and 02", "list of days"},
                                                 {"2027-04-01 - 03,Easter", "range"},
                                                 {"2026-12-24T15:00:00Z", "time of day"}};
  for (const auto& [line, words] : cases) {
    EXPECT_THAT(refusal("date\n" + line + "\n2026-05-01\n"),
                AllOf(StartsWith(box.root().string() + "/days.csv:2:"), HasSubstr(words)));
  }
  EXPECT_THAT(refusal("2026-05-01\nChristmas\n"), HasSubstr("days.csv:2:1: this line has no date"));
}

TEST_F(HolidaysFile, OneThatIsEmptyOrTooLargeIsRefused) {
  for (const char* bytes : {"", "date,name\n", "# none\n"}) EXPECT_THAT(refusal(bytes), HasSubstr("file has no date"));
  EXPECT_THAT(refusal(std::string(kMiB, '\n') + "2026-01-01"), HasSubstr("at most 1MiB"));
  std::string many;
  for (int day = 0; day <= 10'000; ++day) many += format_time(Time(24h * day)).substr(0, 10) + "\n";
  EXPECT_THAT(refusal(many), HasSubstr("at most 10000 dates"));
}

TEST_F(HolidaysFile, AnEditReloadsItsUsersAndNoOtherDag) {
  box.write("dags/a.yaml", with_holidays("../lists/days.txt"));
  box.write("dags/b.yaml", with_holidays("2026-01-01"));
  std::mutex mutex;
  Catalog latest;
  dagfile::FolderWatcher watcher(
      [&](Catalog catalog, std::uint64_t) {
        const std::scoped_lock lock(mutex);
        latest = std::move(catalog);
      },
      1h);
  const auto file = [&](std::size_t index) {
    const std::scoped_lock lock(mutex);
    return latest.files.empty() ? DagFile() : latest.files.at(index);
  };
  const auto await_holiday = [&](const std::string& date) {
    wait_until([&] {
      const DagPtr dag = file(0).dag;
      return dag && dag->holidays == std::vector{date};
    });
  };
  watcher.read({.folder = box / "dags", .timezone = "UTC"});
  wait_until([&] { return file(0).error.contains("No such file"); });
  const DagPtr other = file(1).dag;

  box.write("lists/days.txt", "2026-05-01");
  await_holiday("2026-05-01");
  box.write("lists/days.txt", "2026-05-02");
  await_holiday("2026-05-02");
  std::filesystem::rename(box.write("lists/draft", "01/02/2026"), box / "lists/days.txt");
  wait_until([&] { return file(0).error.contains("days.txt:1:1"); });
  EXPECT_EQ(file(1).dag, other);
}

}  // namespace
}  // namespace dagward::test
