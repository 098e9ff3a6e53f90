// A task leaves something mounted in a folder that Dagward removes.

#include "support/mounts.hpp"

#include <csignal>

#include "support/site.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

class Mounts : public Site {
 protected:
  void SetUp() override {
    if (!area_.is_ready()) GTEST_SKIP() << "this takes the right to mount";
    box.write("disk/sub/data", "precious");
  }

  void expect_disk_to_be_kept_and_named(const std::string& folder) const {
    wait_until([&] { return daemon->err().contains("(something is mounted there)"); });
    EXPECT_THAT(daemon->err(), HasSubstr("clean-up left " + (home() / folder).string()));
    EXPECT_EQ(box.read("disk/sub/data"), "precious");
  }

 private:
  MountArea area_{box.root()};
};

constexpr const char* kMountInTmpdir = "touch $TMPDIR/junk; d=$(mktemp -d); mount --bind $BOX/disk $d; ";

TEST_F(Mounts, InTmpdirAfterAFailure) {
  EXPECT_EQ(run_job(std::string(kMountInTmpdir) + "false; umount $d")["state"], "failed");
  expect_disk_to_be_kept_and_named("tmp/1-0-1/tmp.");
  EXPECT_FALSE(box.has("home/tmp/1-0-1/junk"));
}

TEST_F(Mounts, OnTmpdirItselfWhichTheNextAttemptDoesNotGet) {
  run_job("mount --bind $BOX/disk $TMPDIR");
  expect_disk_to_be_kept_and_named("tmp/1-0-1");
  EXPECT_EQ(run_job("[ -z \"$(ls $TMPDIR)\" ]")["state"], "success");
}

TEST_F(Mounts, AfterTheWorkerIsKilled) {
  put_job(std::string(kMountInTmpdir) + "gate g");
  start();
  trigger();
  reached("g");
  os::signal_process(workers().at(0), SIGKILL);
  EXPECT_EQ(wait("1")["tasks"][0]["reason"], "lost");
  expect_disk_to_be_kept_and_named("tmp/1-0-1/tmp.");
}

TEST_F(Mounts, WhenTheTaskEndsWhileNoDaemonRuns) {
  put_job(std::string(kMountInTmpdir) + "gate g");
  start();
  trigger();
  reached("g");
  stop();
  open("g");
  wait_until([&] { return workers().empty(); });
  start();
  expect_disk_to_be_kept_and_named("tmp/1-0-1/tmp.");
}

TEST_F(Mounts, InARunFolderThatRetentionRemoves) {
  configure("retention: 1s");
  run_job("[ $DAGWARD_RUN != 1 ] || { mkdir $DAGWARD_RUN_DIR/m; mount --bind $BOX/disk $DAGWARD_RUN_DIR/m; }");
  for (int i = 0; i < 21; ++i) trigger();
  expect_disk_to_be_kept_and_named("runs/1-");
}

TEST_F(Mounts, ATmpdirThatWasLeftGoesOnceTheMountIsGone) {
  configure("retention: 1s");
  run_job("mkdir $TMPDIR/m; mount --bind $BOX/disk $TMPDIR/m");
  ASSERT_EQ(::umount2((home() / "tmp/1-0-1/m").c_str(), MNT_DETACH), 0);
  wait_until([&] { return fs::is_empty(home() / "tmp"); });
}

TEST_F(Mounts, InTheFoldersOfATrial) {
  put_job(std::string(kMountInTmpdir) + "mount --bind $BOX/disk $DAGWARD_RUN_DIR");
  env["TMPDIR"] = box.root();
  const Exited tried = dagward({"try", "dags/job.yaml"});
  EXPECT_EQ(tried.status, 0) << tried;
  EXPECT_THAT(tried.out + tried.err, HasSubstr("(something is mounted there)"));
  EXPECT_EQ(box.read("disk/sub/data"), "precious");
}

}  // namespace
}  // namespace dagward::test
