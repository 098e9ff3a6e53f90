#include "logscan/verdict.hpp"

#include <gtest/gtest.h>

namespace dagward::test {
namespace {

using logscan::Weight;

logscan::Verdict verdict_on(std::string_view line) { return logscan::judge(logscan::read_lines(line).front()); }

void expect_weight(Weight weight, std::initializer_list<std::string_view> lines) {
  for (const std::string_view line : lines) EXPECT_EQ(verdict_on(line).weight, weight) << line;
}

TEST(Verdicts, FramesAndQuotedCodeAreFiller) {
  expect_weight(Weight::Filler, {"", "-----", "\tat a.B.fail(B.java:1)", "+ echo error: none",
                                 "LINE 1: select error from missing", "   12 | throw Error();"});
}

TEST(Verdicts, WordsOfTroubleInAHealthyLineDoNotCount) {
  expect_weight(Weight::Ordinary,
                {"done with 0 errors", "ok=12 failed=0", "copied logs/error.log", "run --ignore-errors",
                 "exit status 0", "the API returned 20 rows", "INFO 3 invalid rows dropped",
                 "connecting with timeout=30", "가져오는 중", "See the manual if this fails"});
}

TEST(Verdicts, ExitCodesAndCountsAreSummaries) {
  expect_weight(Weight::Summary, {"make: *** [all] Error 2", "ERROR job failed", "Finished with 3 errors",
                                  "ok=12 failed=2", "Command exited with code 3", "Aborting."});
}

TEST(Verdicts, AnErrorWeighsMoreWithItsReason) {
  expect_weight(Weight::Hint, {"WARNING could not read the cache", "rm: cannot remove 'a': Permission denied"});
  expect_weight(Weight::Vague, {"ERROR could not load orders", "sort: write error: Broken pipe",
                                "WARNING load failed: Connection refused"});
  expect_weight(Weight::Specific, {"ERROR could not load orders: the price is negative", "KeyError: 'gems'",
                                   "INFO - psql: error: the server is asleep", "cp: a: Permission denied"});
}

TEST(Verdicts, ALineMaySayWhatTheProgramDoesAboutItsError) {
  EXPECT_EQ(verdict_on("ERROR got 429, retrying").recovery, logscan::Recovery::Retries);
  EXPECT_EQ(verdict_on("ERROR bad row, skipping it").recovery, logscan::Recovery::GoesOn);
  EXPECT_EQ(verdict_on("ERROR bad row").recovery, logscan::Recovery::None);
}

}  // namespace
}  // namespace dagward::test
