// The errors that a worker finds in the log of a success.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <random>

#include "dagward/model/error_kinds.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/file.hpp"
#include "engine/detectors/symptoms.hpp"
#include "logscan/errors/stems.hpp"
#include "support/logged_errors.hpp"

namespace dagward::test {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::Pair;
using ::testing::SizeIs;
using ::testing::StartsWith;

/// The line of each error, after a `?` if it is doubtful.
std::vector<std::string> lines_in(std::string_view log) {
  std::vector<std::string> lines;
  for (const LoggedError& error : errors_in(log)) lines.push_back((error.is_transient ? "?" : "") + error.line);
  return lines;
}

bool are_one_kind(const std::string& one, const std::string& other) {
  return find_kind(errors_in(one), errors_in(other).at(0).kind).has_value();
}

std::string random_word(std::mt19937& random) {
  std::string word(4 + (random() % 5), 'a');
  for (char& letter : word) letter = static_cast<char>('a' + (random() % 26));
  return word;
}

TEST(LoggedErrors, AStemIsFoundAtEveryOffset) {
  for (std::size_t before = 0; before < 150; ++before) {
    for (std::size_t after = 0; after < 80; ++after) {
      const std::string text = std::string(before, '.') + "FaTaL" + std::string(after, '.');
      EXPECT_EQ(logscan::find_stem(text, before / 2), before);
      EXPECT_EQ(logscan::find_stem(text, before + 1), std::string::npos);
    }
  }
}

TEST(LoggedErrors, ALongTextHasTheStemsOfItsShortParts) {
  const std::string log = os::read_file(SOURCE_DIR "/tests/logscan/failed_logs/tuning.txt", 1024 * kKiB);
  for (const std::string& text : {log, upper_ascii(log)}) {
    std::vector<std::size_t> in_whole;
    for (std::size_t at = 0; (at = logscan::find_stem(text, at)) != std::string::npos; ++at) in_whole.push_back(at);
    std::vector<std::size_t> in_parts;
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (logscan::find_stem(text.substr(at, logscan::kStemSize), 0) == 0) in_parts.push_back(at);
    }
    EXPECT_GT(in_parts.size(), 100);
    EXPECT_EQ(in_whole, in_parts);
  }
}

TEST(LoggedErrors, AreNotInLinesThatOnlyHaveTheirWords) {
  for (const char* line : {"done, 0 errors",
                           "INFO rows=5 errors=0 failed=0",
                           "Errors: 0",
                           "Error: none",
                           "Error rate: 0.2%",
                           "error count: 0",
                           "logs/error.log",
                           "Failed payments.xlsx",
                           "Error report",
                           "Fatal accidents.csv",
                           "Invalid rows: 0",
                           "ERROR: 0",
                           "12:00:01  Done. PASS=10 WARN=0 ERROR=0",
                           "  inflating: fatal error.txt",
                           "-rw-r--r-- 1 app app 12 Jan  3 01:00 cannot open",
                           "1bb44be Fix fatal error: cannot parse dates",
                           "+ grep -c 'ERROR: ' app.log",
                           "a.py:3: DeprecationWarning: this will be an error",
                           R"({"level":"info","message":"stored: Bank failure shakes markets"})",
                           R"({"error":null,"rows":4})",
                           R"({"level":30,"msg":"ok","errors":0})",
                           "NOTICE:  table \"t\" does not exist, skipping",
                           "test_invalid_input_error (tests.T) ... ok",
                           "Residual standard error: 0.67 on 8 degrees of freedom"})
    EXPECT_THAT(lines_in(line), IsEmpty()) << line;
}

TEST(LoggedErrors, AreFoundWithAnyLoggerOrNone) {
  for (const std::string line :
       {"ERROR feed is empty", "psql:load.sql:2: ERROR:  division by zero", "WARNING insert failed: no column x",
        "cp: cannot stat 'in.csv': No such file or directory", "job.sh: line 1: export_orders: command not found",
        "feed has no header at c.pl line 2.", "Failed to write report.pdf", "Error reading in.csv",
        "Exception: no feed", "curl: (22) The URL returned error: 401", "level=error msg=\"feed is empty\"",
        "ERROR 적재에 실패했습니다", "ERROR 503 again, giving up"})
    EXPECT_THAT(lines_in("start\n" + line + "\nend\n"), ElementsAre(line));
  EXPECT_THAT(lines_in(R"({"level":50,"msg":"feed is empty"})"), ElementsAre("feed is empty"));
  EXPECT_THAT(lines_in("10%\r20%\r\x1b[31mERROR\x1b[0m feed is empty\r\n"), ElementsAre("ERROR feed is empty"));
}

TEST(LoggedErrors, ATraceIsOneErrorWithItsRootCause) {
  const auto errors = errors_in("start\n" + traceback("StopIteration") +
                                "\nDuring handling of the above exception, another exception occurred:\n\n" +
                                traceback("RuntimeError: no page") + "end\n");
  ASSERT_THAT(errors, SizeIs(1));
  EXPECT_THAT(errors[0].line, HasSubstr("StopIteration"));
  EXPECT_TRUE(errors[0].is_traceback);
  EXPECT_THAT(errors[0].excerpt, HasSubstr("line 7, in load"));
  EXPECT_THAT(lines_in("java.lang.RuntimeException: row\n\tat J.main(J.java:4)\n"
                       "Caused by: java.sql.SQLException: no table\n\tat J.put(J.java:9)\n\t... 1 more\n"),
              ElementsAre("java.sql.SQLException: no table"));
  EXPECT_THAT(lines_in("01:00:00 Traceback (most recent call last):\n01:00:00   File \"a.py\", line 1, in f\n"
                       "01:00:00     g()\n01:00:00 socket.gaierror: no name\n01:00:01 end\n"),
              ElementsAre("socket.gaierror: no name"));
  EXPECT_THAT(lines_in("[a] Traceback (most recent call last):\n[a]   File \"a.py\", line 1\n[a] StopIteration\n"),
              ElementsAre("StopIteration"));
  EXPECT_THAT(lines_in(traceback("")), ElementsAre(StartsWith("Traceback")));
}

TEST(LoggedErrors, ThatWereWaitedOutAreNoneAndOthersThatMayHavePassedAreDoubtful) {
  const std::string timeout = traceback("TimeoutError: timed out");
  EXPECT_THAT(lines_in("ERROR HTTP 429, retrying in 2s\n"), IsEmpty());
  EXPECT_THAT(lines_in(timeout + "Retrying in 2s\n"), IsEmpty());
  EXPECT_THAT(lines_in("WARNING fetch failed, retrying\n" + timeout), IsEmpty());
  EXPECT_THAT(lines_in(timeout + "Retrying in 2s\n" + timeout), ElementsAre("TimeoutError: timed out"));
  EXPECT_THAT(lines_in("ERROR HTTP 429\n"), ElementsAre("?ERROR HTTP 429"));
  EXPECT_THAT(lines_in("ERROR HTTP 401, retrying\n"), ElementsAre("?ERROR HTTP 401, retrying"));
  EXPECT_THAT(lines_in("rm: cannot remove '*.tmp': No such file"), ElementsAre(StartsWith("?rm")));
  EXPECT_THAT(lines_in("INFO 0 errors\nINFO 3 errors\n"), ElementsAre("?INFO 3 errors"));
}

TEST(LoggedErrors, TheRetryOfAnotherErrorHidesNone) {
  const std::string retry = "WARNING HTTP 429, retrying in 2s\n";
  EXPECT_THAT(lines_in(retry + traceback("KeyError: 'sku'") + retry), ElementsAre("KeyError: 'sku'"));
  EXPECT_THAT(lines_in("ERROR lock timeout\n" + traceback("KeyError: 'sku'")), Contains("KeyError: 'sku'"));
  EXPECT_THAT(lines_in("psql: error: connection refused\n" + retry), ElementsAre("psql: error: connection refused"));
}

TEST(LoggedErrors, AreOfOneKindIfOnlyTheirValuesDiffer) {
  const std::vector<std::pair<std::string, std::string>> same = {
      {"2026-01-01 10:00:01,404 ERROR row 17 is bad", "2026-02-03 11:30:59,001 ERROR row 9 is bad"},
      {"ERROR GET http://shop/red-shoe: 404 Not Found", "ERROR GET http://shop/hat?x=y: 404 Not Found"},
      {"ERROR cannot geocode San Luis Obispo", "ERROR cannot geocode Oslo"},
      {"ERROR no price for milk", "ERROR no price for tea"},
      {"ERROR bad title \"the quick fox\"", "ERROR bad title \"dogs\""},
      {"ERROR:  relation \"events_2026_01\" does not exist", "ERROR:  relation \"events_2026_02\" does not exist"},
      {"ERROR lost job=abc id=dead-beef-1", "ERROR lost job=xyz id=cafe-face-2"}};
  for (const auto& [one, other] : same) EXPECT_TRUE(are_one_kind(one, other)) << one;
  const std::vector<std::pair<std::string, std::string>> different = {
      {"ERROR cannot fetch the list: HTTP 404", "ERROR cannot fetch the list: HTTP 401"},
      {"ERROR:  relation \"t\" does not exist", "ERROR:  column \"c\" does not exist"},
      {"ERROR:  relation \"old_prices\" does not exist", "ERROR:  relation \"orders\" does not exist"},
      {"Error: no such table: old_prices", "Error: no such table: orders"},
      {traceback("ImportError: No module named 'ujson'"), traceback("ImportError: No module named 'requests'")},
      {"ERROR could not save the order: bad price", "ERROR could not save the order: database is shutting down"},
      {"level=error msg=\"bad price\"", "level=error msg=\"feed is empty\""},
      {traceback("KeyError: 'a'"), traceback("TypeError: 'a'")},
      {traceback("KeyError: 'a'"), traceback("KeyError: 'b'", "save")}};
  for (const auto& [one, other] : different) EXPECT_FALSE(are_one_kind(one, other)) << other;
}

TEST(LoggedErrors, ANewOneIsFoundAnywhereInAFloodOfOthers) {
  std::mt19937 random(1);
  std::string flood;
  while (flood.size() < 3 * kMiB)
    flood +=
        fmt::format("ERROR {} {} {} {}\n", random_word(random), random_word(random), random_word(random), random());
  const auto lines = lines_in("ERROR:  division by zero\n" + flood + traceback("StopIteration") +
                              "ERROR:  column \"c\" does not exist\n" + flood.substr(0, kMiB));
  EXPECT_LE(lines.size(), kMostKindsInALog);
  for (const char* wanted : {"ERROR:  division by zero", "StopIteration", "ERROR:  column \"c\" does not exist"})
    EXPECT_THAT(lines, Contains(wanted));
}

TEST(LoggedErrors, DoNotDependOnHowTheStreamIsCut) {
  std::mt19937 random(2);
  std::string log;
  for (int count = 0; count < 300; ++count) {
    log += std::string(random() % 5000, 'x') + (count % 100 == 0 ? std::string(400'000, 'y') + " ERROR: data\n" : "\n");
    log += traceback("KeyError: 'sku'") + "ERROR timed out\nretrying\n";
  }
  const auto errors = errors_in(log);
  ASSERT_THAT(errors, SizeIs(1));
  EXPECT_EQ(errors[0].count, 300);
  for (const std::size_t piece : {7U, 4097U, 10'000'000U}) EXPECT_EQ(errors_in(log, {}, piece), errors) << piece;
}

TEST(LoggedErrors, HaveNoSecretThatColourCodesOrEscapesHadCutUp) {
  for (const std::string log : {"using sword\x1b[0mfish\nERROR bad sword\x1b[1mfish\n",
                                "ERROR bad sword\x1b"
                                "7fish\n",
                                R"({"level":"error","msg":"bad sword\u001b[0mfish"})"}) {
    const LoggedError error = errors_in(log, {"swordfish"}).at(0);
    EXPECT_THAT(error.kind + error.line + error.excerpt, AllOf(HasSubstr("bad ***"), Not(HasSubstr("sword"))));
  }
}

/// Counts the logs of each label by the success in which they are heard, if a task logs the same three times in a row.
/// It is 0 if they never are. The top of each file describes its format.
std::map<std::string, int> count_by_label(std::string_view file) {
  constexpr std::string_view kBetweenLogs = "\n#### ";
  const std::string all = os::read_file(fmt::format("{}/tests/logscan/{}", SOURCE_DIR, file), kMiB);
  const auto is_suspect = [](Habits& habits, const std::vector<LoggedError>& errors) {
    std::set<std::string> seen;
    const bool has_suspicion = !engine::judge_errors(habits, errors, seen).empty();
    engine::count_success(habits, seen, Time(1h));
    return has_suspicion;
  };
  std::map<std::string, int> score;
  std::map<std::string_view, Habits> by_job;
  for (std::size_t start = all.find(kBetweenLogs), end = 0; start != std::string::npos; start = end) {
    end = all.find(kBetweenLogs, start + 1);
    const std::string_view entry = std::string_view(all).substr(start + 1, end - start);
    const auto heading = split_words(entry.substr(0, entry.find('\n')));
    const auto errors = errors_in(entry.substr(entry.find('\n') + 1));
    if (heading.at(2) == "usual") {
      is_suspect(by_job[heading[1]], errors);
      continue;
    }
    Habits habits = by_job.at(heading[1]);
    int success = 1;
    while (success <= 3 && !is_suspect(habits, errors)) ++success;
    ++score[fmt::format("{} {}", heading[2], success % 4)];
  }
  return score;
}

TEST(GreenLogs, ThatTheRulesWereTunedOn) {
  EXPECT_THAT(count_by_label("green_logs/tuning.txt"), ElementsAre(Pair("healthy 0", 34), Pair("healthy 3", 4),
                                                                   Pair("swallowed 1", 55), Pair("swallowed 3", 1)));
}

TEST(GreenLogs, ThatWereHeldOutGiveTheFiguresInTheManual) {
  EXPECT_THAT(count_by_label("green_logs/held_out.txt"),
              ElementsAre(Pair("healthy 0", 31), Pair("healthy 1", 1), Pair("healthy 3", 5), Pair("swallowed 0", 1),
                          Pair("swallowed 1", 57), Pair("swallowed 3", 2)));
}

}  // namespace
}  // namespace dagward::test
