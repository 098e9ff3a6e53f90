#include "dagward/logscan/log_searcher.hpp"

#include <re2/re2.h>
#include <sys/stat.h>

#include "dagward/logscan/log_file.hpp"
#include "dagward/model/text.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

class LogSearch : public ::testing::Test {
 protected:
  /// Searches in the smallest steps that there are, and gives each line after its offset.
  std::vector<std::string> find(const std::string& pattern, std::size_t most = 1) {
    const auto searcher = logscan::LogSearcher::for_pattern(pattern).value();
    std::vector<std::string> lines;
    omission.clear();
    for (std::optional<logscan::SearchPlace> place = logscan::SearchPlace(); place;) {
      const logscan::SearchedStretch searched = searcher->search(box / "run/log", size, *place, most, {});
      EXPECT_LE(searched.lines.size(), most);
      for (const FoundLine& line : searched.lines) lines.push_back(fmt::format("{}:{}", line.offset, line.text));
      omission += searched.omission;
      place = searched.next;
    }
    return lines;
  }

  void write(const std::string& log) {
    box.write("run/log", log);
    size = std::ssize(log);
  }

  Sandbox box;
  std::optional<Bytes> size;
  std::string omission;
};

TEST_F(LogSearch, ItFindsWhatThePatternFindsInEachLineAlone) {
  const std::vector<std::string> words{"error", "ERROR", "Err", "time", "timeout", "503", "200", "오류", "É",
                                       "é",     "a",     "b",   " ",    " ",       ":",   "[x]", "@",    "`"};
  std::mt19937 random(1);
  std::string log;
  while (log.size() < 300'000) log += random() % 8 == 0 ? "\n" : words[random() % words.size()];
  write(log);
  for (const char* pattern : {"error",      "Err time",         "(?i)error:",  "@a",
                              "É ",         "(?i)é:",           "오류.*503$",  "^(ERROR|Err).*timeout",
                              R"(\d{6}\s)", "a[^b]b",           R"(\[x\]|`:)", R"(\Aab)",
                              R"(ba\z)",    "(?-m:^200)",       "(?s)b.a",     "^.$",
                              "x*",         "(ab|ba)(503|200)", R"(\bab\b)",   "timeout:time"}) {
    const RE2 alone(pattern);
    std::vector<std::string> wanted;
    for (const std::string_view line : split(log, '\n')) {
      if (!line.empty() && RE2::PartialMatch(std::string(line), alone))
        wanted.push_back(fmt::format("{}:{}", line.data() - log.data(), line));
    }
    EXPECT_THAT(wanted, Not(IsEmpty())) << pattern;
    EXPECT_TRUE(find(pattern, 500) == wanted) << pattern;
    EXPECT_EQ(omission, "");
  }
}

TEST_F(LogSearch, ALineIsMatchedAndShownAsATerminalWouldShowIt) {
  write("\x1b[31mERROR\x1b(B\x1b[m: red\r\n10%\rERROR: bar\nERROR: \xff\0\x07 bytes\x1b]0;title\x07\nERROR: no end"s);
  EXPECT_THAT(find("^ERROR: .*[a-z]$"),
              ElementsAre("0:ERROR: red", "27:ERROR: bar", "38:ERROR: \uFFFD\uFFFD  bytes", "65:ERROR: no end"));
  EXPECT_THAT(find("31m|title"), IsEmpty());
}

TEST_F(LogSearch, AHugeLineIsReportedOnceAroundItsMatchWhereverThatLies) {
  for (const std::size_t before : {0UL, 245'758UL, 262'141UL, 262'144UL, 600'000UL}) {
    write(std::string(before, 'x') + "needle" + std::string(300'000, 'y') + "needle\nlast needle\n");
    const auto lines = find("ne+dle");
    ASSERT_THAT(lines, SizeIs(2)) << before;
    EXPECT_THAT(lines[0], AllOf(HasSubstr("needleyyy"), EndsWith("…"), SizeIs(::testing::Lt(2100))));
    EXPECT_THAT(lines[1], EndsWith(":last needle"));
    EXPECT_THAT(find("^y|[xy]$"), IsEmpty()) << before;
    EXPECT_THAT(find("yneedle$"), SizeIs(1));
  }
}

TEST_F(LogSearch, ALogThatPassedItsLimitIsSearchedAcrossItsSegmentsAndSaysWhatIsLeftOut) {
  logscan::LogWriter writer(box / "run/log", 1600);
  for (int line = 0; line < 1000; ++line) writer.append(fmt::format("line {:03} ends\n", line));
  size = writer.size();
  // The first 800 bytes and the last 800 are kept, and each of those ends has one line that is cut.
  const auto lines = find(R"(^line \d+ ends$)");
  EXPECT_THAT(lines, SizeIs(114));
  EXPECT_EQ(lines.back(), "13986:line 999 ends");
  EXPECT_THAT(omission, StartsWith("12.1KiB of it were not kept"));
}

TEST_F(LogSearch, WhatCannotBeSearchedIsSaid) {
  size.reset();
  EXPECT_THAT(find("."), IsEmpty());
  EXPECT_EQ(omission, "") << "a running attempt has no file until it prints";
  size = 100;
  EXPECT_THAT(find("."), IsEmpty());
  EXPECT_THAT(omission, StartsWith("it is gone"));
  box.write("run/log", "short\n");
  EXPECT_THAT(find("."), SizeIs(1));
  EXPECT_THAT(omission, StartsWith("its end is gone"));
}

TEST_F(LogSearch, NothingThatATaskPutsInTheLogsPlaceIsFollowedOrWaitedFor) {
  write("line\n");
  fs::resize_file(box / "run/log", 1024 * kGiB);
  EXPECT_THAT(find("line"), SizeIs(1));

  box.write("elsewhere/log", "secret\n");
  fs::remove(box / "run/log");
  fs::create_symlink(box / "elsewhere/log", box / "run/log");
  EXPECT_THAT(find("."), IsEmpty());
  EXPECT_EQ(omission, "it cannot be read: it is a link");
  fs::remove(box / "run/log");
  ASSERT_EQ(::mkfifo((box / "run/log").c_str(), 0600), 0);
  EXPECT_THAT(find("."), IsEmpty());
  EXPECT_EQ(omission, "it cannot be read: it is not a plain file");
  fs::remove_all(box / "run");
  fs::create_directory_symlink(box / "elsewhere", box / "run");
  EXPECT_THAT(find("."), IsEmpty());
  EXPECT_THAT(omission, StartsWith("it cannot be read"));
}

TEST_F(LogSearch, ABadPatternIsRefusedWithItsFault) {
  for (const auto& [pattern, fault] : Variables{
           {"", "empty"}, {"a(", "missing )"}, {"a\nb", "line break"}, {"(?=a)", "RE2"}, {R"(\pL{99})", "too complex"}})
    EXPECT_THAT(logscan::LogSearcher::for_pattern(pattern).error(), HasSubstr(fault));
}

}  // namespace
}  // namespace dagward::test
