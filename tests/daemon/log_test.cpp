#include "daemon/host/log.hpp"

#include <unistd.h>

#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

/// Floods a log that nobody reads, and then reads it. The process exits with 0 once the log has told of its loss.
[[noreturn]] void flood_and_read() {
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) < 0 || ::dup2(ends[1], STDERR_FILENO) < 0) std::_Exit(2);
  const daemon::log::BackgroundWriter writer;
  for (int line = 0; line < 10'000; ++line) daemon::log::info(std::string(100, 'x'));
  std::string text;
  std::array<char, 64 * kKiB> buffer{};
  for (int round = 0; round < 5'000 && !text.contains("lines of this log were dropped"); ++round) {
    daemon::log::info("more");
    text.append(buffer.data(),
                static_cast<std::size_t>(std::max<ssize_t>(0, ::read(ends[0], buffer.data(), buffer.size()))));
  }
  std::_Exit(text.contains("lines of this log were dropped") ? 0 : 1);
}

TEST(DaemonLog, NeverBlocksAndSaysWhatItHasDropped) { EXPECT_EXIT(flood_and_read(), ::testing::ExitedWithCode(0), ""); }

}  // namespace
}  // namespace dagward::test
