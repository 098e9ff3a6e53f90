// A daemon without root uses an engine that has it, as with Docker, so containers leave files that it does not own.

#include <sys/stat.h>

#include "e2e/containers.hpp"
#include "support/mounts.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

class CleanUpWithoutRoot : public ContainerSite {
 protected:
  void SetUp() override {
    SKIP_UNLESS_ROOT();
    if (!area_.is_ready()) GTEST_SKIP() << "this takes the right to mount";
    ContainerSite::SetUp();
    if (IsSkipped()) return;
    const std::string socket = box / "engine.sock";
    service_.emplace(os::Spawn{.argv = {box / "bin/own-podman", "system", "service", "--time=0", "unix://" + socket}});
    wait_until([&] { return ::chmod(socket.c_str(), 0666) == 0; });
    box.write("bin/engine", fmt::format("#!/bin/sh\nexec podman --remote --url unix://{} \"$@\"\n", socket));

    for (const char* name : {"dagward", "dagward-worker"}) fs::copy(os::Path(BINARY_DIR) / name, box / "bin");
    program = box / "bin/dagward";
    account = os::find_account("nobody");
    env["HOME"] = env["XDG_RUNTIME_DIR"] = box / "account";
    os::make_folder(box / "account", 0700);
    for (const os::Path& folder : {home(), box / "account"})
      ASSERT_EQ(::chown(folder.c_str(), account->uid, account->gid), 0);
  }

  void TearDown() override {
    if (service_) ContainerSite::TearDown();
  }

 private:
  MountArea area_{box.root()};
  std::optional<Child> service_;
};

TEST_F(CleanUpWithoutRoot, RemovesWhatRootMadeInAnImageThatHasNoChmod) {
  ASSERT_EQ(
      shell("rm root/bin/chmod; tar -C root -c . | own-podman import -q --change 'ENV PATH=/bin' - localhost/bare:1")
          .status,
      0);
  const Json task = run_job("mkdir -p $TMPDIR/a/b; touch $TMPDIR/a/b/file", "image: 'localhost/bare:1'");
  EXPECT_EQ(task["state"], "success") << task;
  EXPECT_TRUE(fs::is_empty(home() / "tmp/containers"));
  EXPECT_THAT(daemon->err(), Not(HasSubstr("as another user")));
}

TEST_F(CleanUpWithoutRoot, ChangesNoModeOnADiskThatIsMountedInTheRunFolder) {
  const os::Path secret = box.write("disk/secret", "");
  fs::permissions(secret, fs::perms::owner_read);
  begin("mkdir $DAGWARD_RUN_DIR/m; gate g");
  const os::Path mount_point = fs::directory_iterator(home() / "runs")->path() / "m";
  ASSERT_EQ(::mount((box / "disk").c_str(), mount_point.c_str(), nullptr, MS_BIND, nullptr), 0);
  open("shared/g");
  EXPECT_EQ(wait("1")["state"], "success");
  EXPECT_EQ(fs::status(secret).permissions(), fs::perms::owner_read);
}

}  // namespace
}  // namespace dagward::test
