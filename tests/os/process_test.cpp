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
  std::exception_ptr failure;
  try {
    os::find_process(::getpid());
  } catch (...) {
    failure = std::current_exception();
  }
  // The sanitizers need descriptors to look at an exception.
  ::setrlimit(RLIMIT_NOFILE, &limit);
  EXPECT_TRUE(failure);
}

}  // namespace
}  // namespace dagward::test
