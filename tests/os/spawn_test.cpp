#include "dagward/os/spawn.hpp"

#include <sys/socket.h>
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
    os::reap(os::spawn({.argv = {program, box / "ran"}, .gate = os::SpawnGate{ours.get(), "go", patience}}));
    return 0;
  } catch (const std::system_error& error) {
    return error.code().value();
  }

  Sandbox box;
  os::Fd ours;
  os::Fd theirs;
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

}  // namespace
}  // namespace dagward::test
