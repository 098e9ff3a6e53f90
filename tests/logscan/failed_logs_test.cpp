#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>

#include "dagward/logscan/cause.hpp"
#include "dagward/os/file.hpp"

namespace dagward::test {
namespace {

struct Score {
  int logs = 0;
  std::map<std::string, std::string> wrong_causes;  ///< By the name of the log.
};

/// The top of each file describes its format.
Score score_of(std::string_view file) {
  constexpr std::string_view kBetweenLogs = "\n#### ";
  constexpr std::string_view kAfterName = " | ";
  constexpr std::string_view kBetweenTexts = " || ";
  const std::string all = os::read_file(fmt::format("{}/tests/logscan/failed_logs/{}", SOURCE_DIR, file), 1024 * kKiB);
  Score score;
  for (std::size_t start = all.find(kBetweenLogs); start != std::string::npos; ++score.logs) {
    start += kBetweenLogs.size();
    const std::size_t end = all.find(kBetweenLogs, start);
    const std::string_view entry = std::string_view(all).substr(start, end - start);
    const std::string_view heading = entry.substr(0, entry.find('\n'));
    const std::string_view name = heading.substr(0, heading.find(kAfterName));
    const std::string cause = logscan::find_cause(entry.substr(heading.size() + 1)).line;
    bool is_right = false;
    for (std::string_view wanted = heading.substr(name.size() + kAfterName.size()); !wanted.empty();) {
      const std::string_view text = wanted.substr(0, wanted.find(kBetweenTexts));
      is_right |= cause.contains(text);
      wanted.remove_prefix(std::min(text.size() + kBetweenTexts.size(), wanted.size()));
    }
    if (!is_right) score.wrong_causes.emplace(name, cause);
    start = end;
  }
  return score;
}

TEST(FailedLogs, ThatTheRulesWereTunedOn) {
  using ::testing::Key;
  const Score score = score_of("tuning.txt");
  EXPECT_GE(score.logs, 272);
  EXPECT_THAT(score.wrong_causes,
              ::testing::IsSubsetOf({Key(std::string("pandas-assert")), Key(std::string("py-lookup-fallback")),
                                     Key(std::string("rclone-propfind")), Key(std::string("sha256-mismatch"))}));
}

TEST(FailedLogs, ThatWereHeldOutGiveTheFigureInTheManual) {
  const Score score = score_of("held_out.txt");
  EXPECT_EQ(score.logs, 85);
  EXPECT_THAT(score.wrong_causes, ::testing::SizeIs(4));
}

}  // namespace
}  // namespace dagward::test
