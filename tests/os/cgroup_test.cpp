#include "dagward/os/cgroup.hpp"

#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

/// A made-up folder of a process in `/proc`, and the hierarchies that it names.
class Quotas : public ::testing::Test {
 protected:
  void describe(const std::string& memberships, const std::string& mounts) const {
    box.write("process/cgroup", memberships);
    box.write("self/mountinfo", fmt::format(fmt::runtime(mounts), box.root().string()));
  }
  [[nodiscard]] os::Capacity capacity() const { return os::usable_capacity(box / "process"); }

  Sandbox box;
};

TEST_F(Quotas, WithVersion2TheSmallestOfAllAboveHolds) {
  describe("0::/system.slice/a:b.service\n", "30 23 0:26 / {0}/v2 rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
  const os::Capacity whole = capacity();
  box.write("v2/system.slice/a:b.service/cpu.max", "max 100000\n");
  box.write("v2/system.slice/a:b.service/memory.max", "max\n");
  EXPECT_EQ(capacity(), whole);
  box.write("v2/system.slice/cpu.max", "50000 100000\n");
  box.write("v2/system.slice/memory.max", "300000000\n");
  box.write("v2/system.slice/a:b.service/memory.max", "200000000\n");
  EXPECT_EQ(capacity(), (os::Capacity{1, 200'000'000}));
}

TEST_F(Quotas, WithVersion1AContainerHasOnlyItsOwnPartMounted) {
  describe("4:memory:/docker/1a\n3:cpu,cpuacct:/docker/1a\n2:cpuset:/other\n0::/\n",
           "1 0 0:1 /docker/1a {0}/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
           "2 0 0:2 /docker/1a {0}/memory ro - cgroup cgroup rw,memory\n"
           "3 0 0:3 / {0}/unified ro - cgroup2 cgroup2 rw\n");
  const os::Capacity whole = capacity();
  box.write("cpu/cpu.cfs_period_us", "100000\n");
  box.write("cpu/cpu.cfs_quota_us", "-1\n");
  box.write("memory/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_EQ(capacity(), whole);
  box.write("cpu/cpu.cfs_quota_us", "100000\n");
  box.write("memory/memory.limit_in_bytes", "100000000\n");
  EXPECT_EQ(capacity(), (os::Capacity{1, 100'000'000}));
}

}  // namespace
}  // namespace dagward::test
