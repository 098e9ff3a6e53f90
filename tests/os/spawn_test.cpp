#include "dagward/os/spawn.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

class SpawnGate : public ::testing::Test {
 protected:
  SpawnGate() {
    std::array<int, 2> ends{};
    os::checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "cannot make a socket");
    ours = os::Fd(ends[0]);
    theirs = os::Fd(ends[1]);
  }

  void say(std::string_view text) const {
    os::checked(::write(theirs.get(), text.data(), text.size()), "cannot write");
  }

  /// Returns the error of the start, or 0 once the child has ended.
  [[nodiscard]] int run(Duration patience, const std::string& program = "/bin/touch") const try {
    os::reap(os::spawn(
        {.argv = {program, box / "ran"}, .entrance = entrance, .gate = os::SpawnGate{ours.get(), "go", patience}}));
    return 0;
  } catch (const std::system_error& error) {
    return error.code().value();
  }

  Sandbox box;
  os::Fd ours;
  os::Fd theirs;
  const os::CgroupEntrance* entrance = nullptr;
};

TEST_F(SpawnGate, OpensForItsPasswordAndLeavesThatUnread) {
  say("go, and more");
  EXPECT_EQ(run(1h), 0);
  EXPECT_TRUE(box.has("ran"));
  EXPECT_EQ(run(1h, "/no/such/program"), ENOENT);
}

TEST_F(SpawnGate, StaysShutInSilenceForAPartOfItsPasswordAndForOtherWords) {
  EXPECT_EQ(run(1ms), ECANCELED);
  say("g");
  EXPECT_EQ(run(1h), ECANCELED);
  say("et lost");
  EXPECT_EQ(run(1h), ECANCELED);
  EXPECT_FALSE(box.has("ran"));
}

TEST_F(SpawnGate, StaysShutOnceTheOtherEndHasGone) {
  theirs = {};
  EXPECT_EQ(run(1h), ECANCELED);
  EXPECT_FALSE(box.has("ran"));
}

// Such a child has a copy of its parent's memory, and so reports in another way.
TEST_F(SpawnGate, WorksAgainAndAgainInACgroupOfVersion2) {
  const auto own = os::find_cgroup("no controller");
  const os::Path folder = own ? own->folder / ("test-" + std::to_string(os::random_number())) : "";
  if (::mkdir(folder.c_str(), 0755) < 0) GTEST_SKIP() << "this takes the right to make a cgroup of version 2";
  const os::CgroupEntrance opened({.folder = folder});
  const os::CgroupNumber used(folder / "cpu.stat", "usage_usec");
  entrance = &opened;
  EXPECT_EQ(run(1ms), ECANCELED);
  EXPECT_FALSE(box.has("ran"));
  say("go");
  EXPECT_EQ(run(1h, "/no/such/program"), ENOENT);
  const auto before = used.read();
  EXPECT_EQ(run(1h), 0);
  EXPECT_TRUE(box.has("ran"));
  EXPECT_GT(used.read(), before);
  wait_until([&] { return ::rmdir(folder.c_str()) == 0; });
}

}  // namespace
}  // namespace dagward::test
