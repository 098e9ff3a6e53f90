#include "worker/cgroup/attempt_cgroup.hpp"

#include <gtest/gtest.h>

#include "support/cgroups.hpp"

namespace dagward::test {
namespace {

// A worker that was killed leaves its cgroup, and a later one may have its name.
TEST(AttemptCgroup, TakesThePlaceOfOneThatWasLeft) {
  const OwnCgroup own;
  if (own.folder().empty()) GTEST_SKIP() << "this takes root, and version 1 of cgroups";
  const os::Path folder = own.folder() / "worker-1";
  std::filesystem::create_directories(folder / "made-by-a-task");
  const worker::AttemptCgroup cgroup(folder, 0);
  EXPECT_TRUE(std::filesystem::exists(folder));
  EXPECT_FALSE(std::filesystem::exists(folder / "made-by-a-task"));
}

}  // namespace
}  // namespace dagward::test
