#include "dagward/os/process.hpp"

#include <sys/resource.h>

#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

TEST(FindProcess, DoesNotTakeALackOfDescriptorsForAnExit) {
  constexpr pid_t kAboveEveryPid = 1 << 23;
  EXPECT_FALSE(os::find_process(kAboveEveryPid));
  EXPECT_TRUE(os::find_process(::getpid()));

  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit none{0, limit.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &none);
  EXPECT_THROW(os::find_process(::getpid()), std::system_error);
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace
}  // namespace dagward::test
