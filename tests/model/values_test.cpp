#include "dagward/model/cursor.hpp"
#include "dagward/model/decimal.hpp"
#include "dagward/model/definition/dag.hpp"
#include "dagward/model/definition/instances.hpp"
#include "dagward/model/text.hpp"
#include "support/process.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

TEST(Axes, WhatFollowsANulIsNotPassedOver) {
  EXPECT_THAT(parse_axis(std::string("[2]") + '\0' + "][").error(), HasSubstr("not a JSON array"));
}

TEST(Durations, AreReadWithTheirUnits) {
  EXPECT_EQ(parse_duration("500ms"), Duration(500ms));
  EXPECT_EQ(parse_duration("1h30m"), Duration(90min));
  EXPECT_EQ(parse_duration("1.5h"), Duration(90min));
  EXPECT_EQ(parse_duration("7d"), Duration(168h));
  EXPECT_EQ(parse_duration("010s"), Duration(10s));
}

TEST(Durations, ABareNumberGetsAHint) { EXPECT_THAT(parse_duration("30").error(), HasSubstr("30s")); }

TEST(Durations, NonsenseAndOverflowAreRefused) {
  for (const char* text : {"", "s", "-5s", "5x", "1h30", "never", "99999999999999999999d", "9999d", "1e3s"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
}

TEST(Durations, WhatIsPrintedReadsBack) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 2000; ++i) {
    const Duration span = std::chrono::milliseconds(random() % (std::uint64_t{1} << (random() % 38)));
    EXPECT_EQ(parse_duration(format_duration(span)), span) << format_duration(span);
  }
}

TEST(Sizes, BinaryAndDecimalUnitsDiffer) {
  EXPECT_EQ(parse_size("512MiB"), 512 * kMiB);
  EXPECT_EQ(parse_size("2GB"), 2'000'000'000);
  EXPECT_EQ(parse_size("1.5GiB"), 3 * kGiB / 2);
  for (const char* text : {"", "MiB", "-1GB", "12 apples", "99999999999TiB"}) EXPECT_FALSE(parse_size(text)) << text;
}

TEST(Times, AreReadAsDatabasesPrintThem) {
  const Time noon = at("2026-01-31T12:00:00Z");
  EXPECT_EQ(parse_time("2026-01-31 21:00:00+09"), noon);
  EXPECT_EQ(parse_time("2026-01-31T06:30:00-05:30"), noon);
  EXPECT_EQ(parse_time("2026-01-31"), noon - 12h);
  EXPECT_EQ(format_time(noon + 1500us), "2026-01-31T12:00:00.001500Z");
  for (const char* text : {"2026-02-30", "yesterday", "2026-01-31T25:00:00Z", ""})
    EXPECT_FALSE(parse_time(text)) << text;
}

TEST(Ids, TakeLettersOfAnyScript) {
  for (const char* id : {"etl", "수집기", "a.b-c_d", "9", "_x"}) EXPECT_EQ(id_problem(id), std::nullopt) << id;
  for (const char* id : {"", ".x", "-x", "a b", "a/b", "a\nb", "a=b", "\xff"}) EXPECT_TRUE(id_problem(id)) << id;
  EXPECT_FALSE(id_problem(std::string(128, 'a')));
  EXPECT_TRUE(id_problem(std::string(129, 'a')));
}

TEST(Text, AnyBytesBecomeStorableWithinTheLimit) {
  std::mt19937 random(2);
  for (int i = 0; i < 2000; ++i) {
    std::string bytes;
    while (random() % 20 != 0) bytes += random() % 2 == 0 ? "한" : std::string(1, static_cast<char>(random()));
    const std::size_t limit = 3 + (random() % 30);
    const std::string text = storable(bytes, limit);
    EXPECT_EQ(find_unstorable(text), std::string::npos);
    EXPECT_LE(text.size(), limit);
  }
}

TEST(Text, OneLineCannotSteerATerminal) {
  EXPECT_EQ(one_line("\x1b[31mred\x1b[0m"), "red");
  EXPECT_THAT(one_line("a\nb\rc\x07\x1b]0;title"),
              AllOf(Not(HasSubstr("\n")), Not(HasSubstr("\r")), Not(HasSubstr("\x07")), Not(HasSubstr("\x1b"))));
}

TEST(Text, KoreanLettersTakeTwoCells) { EXPECT_EQ(display_width("a수집"), 5); }

TEST(Text, AShellWordComesBackAsItWas) {
  for (const std::string word : {"plain", "two words", "it's", "$HOME `id`", "", "build[a,b]", "*"}) {
    EXPECT_EQ(run_program({"sh", "-c", "printf %s " + shell_word(word)}).out, word);
  }
}

TEST(Text, PercentEncodingRoundTrips) {
  EXPECT_EQ(percent_encoded("a/b c?"), "a%2Fb%20c%3F");
  EXPECT_EQ(percent_decoded(percent_encoded("수집 100%")), "수집 100%");
  EXPECT_EQ(percent_decoded("%zz%4"), "%zz%4");
}

TEST(CursorOrders, NumbersAreComparedExactly) {
  EXPECT_FALSE(steps_back(CursorOrder::Number, "9", "10"));
  EXPECT_TRUE(steps_back(CursorOrder::Number, "18446744073709551617", "18446744073709551616"));
  EXPECT_TRUE(steps_back(CursorOrder::Number, "-1", "-1.5"));
  EXPECT_FALSE(steps_back(CursorOrder::Number, "1.50", "1.5"));
  EXPECT_FALSE(steps_back(CursorOrder::Number, "", "-5"));
}

TEST(CursorOrders, TimesAreComparedAsInstants) {
  EXPECT_TRUE(steps_back(CursorOrder::Timestamp, "2026-01-01T01:00:00Z", "2026-01-01T09:00:00+09:00"));
  EXPECT_TRUE(steps_back(CursorOrder::Text, "9", "10"));
}

TEST(CursorOrders, EveryDigitOfATimeCounts) {
  const auto is_back = [](const std::string& from, const std::string& to) {
    return steps_back(CursorOrder::Timestamp, "2026-01-01T" + from, "2026-01-01T" + to);
  };
  EXPECT_TRUE(is_back("00:00:00.123456789Z", "00:00:00.123456001Z"));
  EXPECT_TRUE(is_back("00:00:00.0000000000001Z", "09:00:00+09:00"));
  EXPECT_FALSE(is_back("00:00:00.123456700Z", "09:00:00,1234567+09:00"));
  EXPECT_FALSE(is_back("00:00:00.123456999Z", "00:00:00.123457Z"));
}

TEST(Numbers, EveryDigitCounts) {
  const std::vector<std::string> rising{"-1e30",
                                        "-1.5",
                                        "-1e-5000",
                                        "0",
                                        "1e-5000",
                                        ".1",
                                        "0.1000000000000000000000001",
                                        "+9",
                                        "1E1",
                                        "100000000000000000000000000",
                                        "100000000000000000000000001"};
  for (std::size_t left = 0; left < rising.size(); ++left) {
    for (std::size_t right = 0; right < rising.size(); ++right)
      EXPECT_EQ(is_number_below(rising[left], rising[right]), left < right) << rising[left] << " " << rising[right];
  }
  for (const auto& [left, right] : Variables{{"-0", "0.00"}, {" 1500 ", "1.5e3"}, {"007.50", "75e-1"}, {"x", "1"}})
    EXPECT_FALSE(is_number_below(left, right) || is_number_below(right, left)) << left;
}

TEST(RetryDelays, DoubleWithoutOverflow) {
  const Task task{.retry_delay = 30s, .max_retry_delay = 1h};
  EXPECT_EQ(retry_delay_after(task, 1), 30s);
  EXPECT_EQ(retry_delay_after(task, 3), 2min);
  EXPECT_EQ(retry_delay_after(task, 1000), 1h);
  EXPECT_EQ(retry_delay_after({.retry_delay = 0s}, 1000), 0s);
}

}  // namespace
}  // namespace dagward::test
