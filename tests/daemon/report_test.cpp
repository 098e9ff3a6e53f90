// What a report counts as a lasting change, and how it is worded for a channel.

#include <cmath>

#include "daemon/history/level_shift.hpp"
#include "daemon/history/report_wording.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

using daemon::find_fall;
using daemon::find_rise;

/// The readings are one hour apart, so `hour(n)` is the time of reading `n`.
Time hour(int index) { return Time(index * 1h); }

std::vector<daemon::Reading> series(int size, const std::function<double(int)>& value_at) {
  std::vector<daemon::Reading> readings;
  readings.reserve(static_cast<std::size_t>(size));
  for (int index = 0; index < size; ++index) readings.push_back({value_at(index), hour(index), index});
  return readings;
}

std::vector<daemon::Reading> series(const std::vector<double>& values) {
  return series(static_cast<int>(values.size()), [&](int index) { return values[static_cast<std::size_t>(index)]; });
}

TEST(Trends, AStepIsFoundWhereverItLiesInThePeriod) {
  for (int step = 8; step <= 27; ++step) {
    const auto rise = find_rise(series(30, [&](int index) { return index < step ? 0.4 : 12; }), hour(10));
    ASSERT_TRUE(rise) << step;
    EXPECT_EQ(std::tuple(rise->was, rise->now, rise->first.run), std::tuple(0.4, 12.0, step));
  }
  EXPECT_TRUE(find_rise(series({0.4, 0.5, 0.4, 12, 11, 13}), hour(0)));
  EXPECT_TRUE(find_rise(series({15, 0.5, 0.4, 0.4, 0.3, 12, 11, 13}), hour(0))) << "a cold first run hides nothing";
}

TEST(Trends, AChangeThatIsOldOrOverOrTooYoungIsNot) {
  EXPECT_FALSE(find_rise(series(30, [](int index) { return index < 10 ? 0.4 : 12; }), hour(20)));
  EXPECT_FALSE(find_rise(series(30, [](int index) { return index >= 15 && index < 27 ? 12 : 0.4; }), hour(0)));
  EXPECT_FALSE(find_rise(series(30, [](int index) { return index < 28 ? 0.4 : 12; }), hour(0)));
  EXPECT_FALSE(find_rise(series(30, [](int index) { return index < 15 ? 12 : 0.4; }), hour(0)));
}

TEST(Trends, ALowThatComesEachNightOrWeekendIsNoFall) {
  for (int end = 360; end < 360 + 168; ++end) {
    const auto weekly = series(end, [](int index) { return index % 168 < 48 ? 0 : 1000; });
    const auto daily = series(end, [](int index) { return 1000 + (900 * std::sin(index * std::numbers::pi / 12)); });
    EXPECT_FALSE(find_fall(std::span(weekly).last(360), hour(end - 168))) << end;
    EXPECT_FALSE(find_fall(std::span(daily).last(360), hour(end - 168))) << end;
  }
}

TEST(Trends, AnOutputThatWasNeverNearZeroHasFallenAtItsFirstZero) {
  EXPECT_EQ(find_fall(series({900, 1000, 1100, 0}), hour(0)).value().was, 1000);
  EXPECT_FALSE(find_fall(series({900, 1000, 1100, 0, 1000}), hour(0)));
  EXPECT_FALSE(find_fall(series({3, 1, 7, 4, 0}), hour(0)));
  EXPECT_TRUE(find_fall(series({3, 1, 0, 7, 4, 5, 2, 6, 0, 0, 0, 0}), hour(0)));
}

TEST(Trends, ChangesShowThroughNoiseAndNoiseAloneHardlyEverDoes) {
  constexpr int kTries = 300;
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  const auto one_in = [&](unsigned count) { return random() % count == 0; };
  const std::map<std::string, std::function<double()>> noises{
      {"narrow", [&] { return std::exp(0.1 * normal(random)); }},
      {"wide", [&] { return std::exp(0.4 * normal(random)); }},
      {"spikes", [&] { return std::exp(0.1 * normal(random)) * (one_in(20) ? 30 : 1); }}};
  for (const auto& [name, noise] : noises) {
    for (const int size : {7, 15, 40, 200}) {
      const auto found_in = [&](const std::function<double(double)>& shape) {
        int found = 0;
        for (int each = 0; each < kTries; ++each)
          found += find_rise(series(size, [&](int index) { return shape(index / (size - 1.0)) * noise(); }), hour(0))
                       ? 1
                       : 0;
        return 100.0 * found / kTries;
      };
      SCOPED_TRACE(fmt::format("{} readings with {} noise", size, name));
      EXPECT_LE(found_in([](double) { return 1; }), size < 10 ? 1 : 0.4);
      EXPECT_GE(found_in([](double time) { return time < 0.6 ? 0.4 : 12; }), 90);
      EXPECT_GE(found_in([](double time) { return 0.4 * std::pow(30, time); }), size < 10 ? 70 : 90);
    }
  }
}

TEST(ReportLines, TheLongestReportFitsAChannelAndEachListSaysWhatItLeavesOut) {
  std::string name;
  while (name.size() < 384) name += "수집";
  const std::string cause = "\x1b[31m\n" + name + name;
  PeriodReport report{.since = hour(0), .until = hour(168), .removed_until = hour(1), .runs = 90, .failed_runs = 30};
  report.failures.assign(30, {.cause = cause, .runs = 1, .dags = {name, name, name, name}});
  report.slower.assign(30, {name, name, "", 0.4, 12});
  report.fallen.assign(30, {name, name, name, 1e300, 0});
  report.gaps.assign(30, {.dag = name, .timezone = "Asia/Seoul"});
  report.overdue.assign(30, {.dag = name, .cause = cause});
  report.late.assign(30, {name});
  report.missed.assign(30, {.dag = name});
  report.retried.assign(30, {.dag = name, .task = name, .cause = cause});
  report.summary = daemon::summary_of(report);
  const std::vector<std::string> lines = daemon::lines_of(report);
  EXPECT_THAT(lines[0], StartsWith("90 runs in the last 7d, 30 failed; 30 causes of failure, 30 tasks got slower"));
  EXPECT_THAT(lines[1], StartsWith("Retention has removed"));
  EXPECT_THAT(lines, Contains(StartsWith("- and 29 more")).Times(8));
  EXPECT_THAT(lines, Each(Not(AnyOf(HasSubstr("\n"), HasSubstr("\x1b")))));
  EXPECT_LE(fmt::formatted_size("{}\n", fmt::join(lines, "\n")), 6000);

  const PeriodReport short_one{.summary = "summary", .slower = {{"gems", "fetch", "", 0.4, 12, hour(3)}}};
  EXPECT_THAT(daemon::lines_of(short_one),
              ElementsAre("summary", "Slower:", "- gems at fetch: from 400ms to 12s, since 1970-01-01 03:00 UTC"));
}

}  // namespace
}  // namespace dagward::test
