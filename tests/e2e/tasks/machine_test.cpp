// Greedy tasks, secrets, other users and full disks.

#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <csignal>

#include "dagward/model/text.hpp"
#include "support/site.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

class Machine : public Site {
 protected:
  // `tail` keeps a line with no end in memory, and holds it until its input closes.
  Machine() {
    box.write("bin/hog", "#!/bin/bash\n{ head -c \"$1\" /dev/zero; sleep \"$2\"; } | tail -n 1 > /dev/null\n");
  }
};

TEST_F(Machine, MemoryIsLimitedOverTheWholeTree) {
  EXPECT_EQ(run_job("hog 60M 0.5", "memory: 100MiB")["state"], "success");
  const Json task = run_job("hog 60M 999 & (setsid hog 60M 999 &); wait", "memory: 100MiB");
  EXPECT_EQ(task["reason"], "memory");
  EXPECT_GT(task["attempts"][0]["peak_memory_bytes"], 95 * kMiB);
}

TEST_F(Machine, WithNoCgroupMemoryIsSampled) {
  if (::geteuid() == 0) run_as(os::find_account("nobody").value());
  EXPECT_EQ(run_job("hog 60M 0.5", "memory: 100MiB")["state"], "success");
  const Json task = run_job("hog 60M 999 & (setsid hog 60M 999 &); wait", "memory: 100MiB");
  EXPECT_EQ(task["reason"], "memory");
  EXPECT_GT(task["attempts"][0]["peak_memory_bytes"], 100 * kMiB);
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("'memory' is only sampled"));
}

TEST_F(Machine, PeakMemoryAndCpuTimeIncludeChildren) {
  const Json attempt = run_job(
      "hog 50M 0; python3 -c 'import time; all(iter(lambda: time.process_time() < 1, False))'; true")["attempts"][0];
  EXPECT_GT(attempt["peak_memory_bytes"], 50 * kMiB);
  EXPECT_GT(attempt["cpu_seconds"], 0.9);
}

TEST_F(Machine, TheKernelTakesATaskBeforeItsWorker) {
  // The worker raises its own score for the task to inherit, and lowers it again a moment later.
  const std::string script =
      "until [ $(cat /proc/self/oom_score_adj) -gt $(cat /proc/$PPID/oom_score_adj) ]; do sleep 0.01; done";
  EXPECT_EQ(run_job(script, "timeout: 1m")["state"], "success");
}

TEST_F(Machine, ATaskOfAnotherUserHasAllThatOthersHaveAndNoMore) {
  SKIP_UNLESS_ROOT();
  put("job", R"yaml(tasks:
  first: {run: echo shared > $DAGWARD_RUN_DIR/f}
  work:
    needs: first
    user: nobody
    run: |
      echo $USER $(id -un) $(id -G) > /dev/stderr
      cp $DAGWARD_RUN_DIR/f $TMPDIR/; cp $TMPDIR/f $DAGWARD_RUN_DIR/g
      echo "got=$(cat $DAGWARD_RUN_DIR/g)" >> $DAGWARD_OUTPUT
      for each in logs workers postgres runs tmp; do ls $DAGWARD_HOME/$each 2> /dev/null && exit 1; done; true)yaml");
  start();
  const Json finished = run();
  EXPECT_EQ(finished["state"], "success");
  EXPECT_EQ(task_of(finished, "work")["outputs"]["got"], "shared");
  EXPECT_EQ(log(), fmt::format("nobody nobody {}\n", os::find_account("nobody")->gid));
  for (const std::string& user : {store::EmbeddedServer::account()->name, std::string("no-such-user")}) {
    EXPECT_EQ(run_job("true", "user: " + user)["reason"], "start_error");
  }
}

class Secrets : public Site {
 protected:
  Secrets() {
    configure("secrets_dir: ../secrets");
    box.write("secrets/TOKEN", "hunter2-first\nhunter2-second\n");
  }
};

TEST_F(Secrets, AreMaskedAcrossWritesAndStoredNowhere) {
  env["OTHER"] = "hunter2-other";
  put_job("printf %s \"${TOKEN:0:5}\"; gate g; echo \"${TOKEN:5}\"; echo \"denied: $OTHER\"; exit 1",
          "secrets: [TOKEN, OTHER]");
  start();
  trigger();
  reached("g");
  open("g");
  EXPECT_EQ(wait("1")["tasks"][0]["cause"], "denied: ***");
  EXPECT_EQ(log(), "***\n***\ndenied: ***\n");
  EXPECT_EQ(run_job("echo \"cursor=x$OTHER\" >> $DAGWARD_OUTPUT", "secrets: OTHER, cursor: {}")["reason"],
            "bad_output");
  EXPECT_THAT(daemon->err(), Not(HasSubstr("hunter2")));
  EXPECT_EQ(run_program({"grep", "-rlD", "skip", "hunter2", home()}).out, "");
}

TEST_F(Secrets, AreReadAtEachUseAndGivenOnlyToTasksThatAsk) {
  const std::string script = "printf %s \"$TOKEN\" > $BOX/seen";
  run_job(script, "secrets: TOKEN");
  EXPECT_EQ(box.read("seen"), "hunter2-first\nhunter2-second");
  box.write("secrets/TOKEN", "rotated");
  run();
  EXPECT_EQ(box.read("seen"), "rotated");
  run_job(script);
  EXPECT_EQ(box.read("seen"), "");
}

TEST_F(Secrets, OneThatIsMissingOrEmptyIsAStartError) {
  box.write("secrets/EMPTY", "\n");
  for (const std::string name : {"EMPTY", "ABSENT"}) {
    const Json task = run_job("true", "secrets: " + name);
    EXPECT_EQ(task["reason"], "start_error");
    EXPECT_THAT(task["cause"].get<std::string>(), HasSubstr(name));
  }
}

TEST_F(Machine, RetentionRemovesOldRowsLogsAndFoldersAndKeepsTheCursor) {
  configure("retention: 1s");
  put_job("echo hi; touch $DAGWARD_RUN_DIR/f; echo cursor=$DAGWARD_RUN >> $DAGWARD_OUTPUT; [ $DAGWARD_RUN -le 2 ]",
          "cursor: {}");
  start();
  for (int i = 0; i < 24; ++i) trigger();
  EXPECT_EQ(run()["id"], 25);
  const auto entries = [&](const char* folder) { return std::distance(fs::directory_iterator(home() / folder), {}); };
  wait_until(
      [&] { return json({"runs", "--limit", "99"}).size() == 21 && entries("logs") == 21 && entries("runs") == 21; });
  EXPECT_EQ(log("2"), "hi\n");
  EXPECT_THAT(json({"cursor", "history", "job"}), SizeIs(2));
}

TEST_F(Machine, RetentionRemovesAnOldFolderOfNoRunButNotAnOperatorsOwn) {
  configure("retention: 1s");
  box.write("home/logs/2026-archive/file", "");
  box.write("home/logs/99-00c0ffee00c0ffee/file", "");
  box.write("home/runs/99-00c0ffee00c0ffee/file", "");
  start();
  wait_until([&] { return !box.has("home/logs/99-00c0ffee00c0ffee") && !box.has("home/runs/99-00c0ffee00c0ffee"); });
  EXPECT_TRUE(box.has("home/logs/2026-archive/file"));
}

class SmallDisk : public Site {
 protected:
  void TearDown() override {
    Site::TearDown();
    ::umount2(mount_point_.c_str(), MNT_DETACH);
  }

  /// Only this test and its children see it.
  [[nodiscard]] bool mount(const os::Path& folder, const std::string& options) {
    fs::create_directories(mount_point_ = folder);
    return ::unshare(CLONE_NEWNS) == 0 && ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
           ::mount("tmpfs", folder.c_str(), "tmpfs", 0, (options + ",mode=751").c_str()) == 0;
  }

  void expect_work_to_wait_until_there_is_room(const os::Path& filler) {
    wait_until([&] { return daemon->err().contains("new tasks wait"); });
    const std::string id = trigger();
    EXPECT_EQ(json({"show", id})["tasks"][0]["state"], "pending");
    EXPECT_THAT(dagward({"status"}).out, HasSubstr("the disk of"));
    fs::remove_all(filler);
    EXPECT_EQ(wait(id)["state"], "success");
  }

 private:
  os::Path mount_point_;
};

#define MOUNT_OR_SKIP(folder, options) \
  if (!mount(folder, options)) GTEST_SKIP() << "this takes the right to mount"

TEST_F(SmallDisk, ALogThatCannotBeWrittenFailsNoTaskAndSaysSo) {
  MOUNT_OR_SKIP(home() / "logs", "size=4m");
  EXPECT_EQ(run_job("[ $DAGWARD_RUN != 1 ] || head -c 8M /dev/zero")["state"], "success");
  EXPECT_THAT(daemon->err(), HasSubstr("part of its log is lost"));
  EXPECT_TRUE(log().contains("bytes are left out"));
  stop();
  start();
  expect_work_to_wait_until_there_is_room(*fs::directory_iterator(home() / "logs"));
}

TEST_F(SmallDisk, WithNoInodesTheDaemonStartsAndSaysSo) {
  MOUNT_OR_SKIP(home() / "logs", "size=16m,nr_inodes=300");
  run_program({"sh", "-c", "mkdir \"$0\" && cd \"$0\" && touch $(seq 300)", home() / "logs/filler"});
  put_job("echo hi");
  start();
  expect_work_to_wait_until_there_is_room(home() / "logs/filler");
  EXPECT_THAT(daemon->err(), HasSubstr("inodes"));
}

TEST_F(SmallDisk, OldLogsGoFirst) {
  MOUNT_OR_SKIP(home() / "logs", "size=8m");
  put_job("head -c 256K /dev/zero");
  start();
  for (int i = 0; i < 23; ++i) trigger();
  run();
  configure("min_free_disk: 2400KiB");
  json({"reload"});
  EXPECT_EQ(run()["state"], "success");
  EXPECT_TRUE(log("2").contains("left out"));
  EXPECT_EQ(log("5").size(), 256 * kKiB);
}

/// One disk holds the logs of 30 runs, of which 10 are spare, and a run's folder that goes past `min_free_disk`.
class FilledByARun : public SmallDisk {
 protected:
  void fill(const std::string& size, const std::string& keys) {
    put_job("head -c 256K /dev/zero");
    start();
    for (int i = 0; i < 29; ++i) trigger();
    run();
    const Bytes min_free = os::disk_space(home()).free - (16 * kMiB);
    configure(fmt::format("min_free_disk: {}KiB\nchannels: {{pager: {{type: command, run: 'cat >> {}'}}}}",
                          min_free / kKiB, (box / "alerts").string()));
    put("big", fmt::format(R"({}
tasks:
  fetch: {{run: 'head -c {} /dev/zero > $DAGWARD_RUN_DIR/data; gate g'}}
  load: {{needs: fetch, run: 'true'}}
  tidy: {{needs: load, when: always, run: 'rm $DAGWARD_RUN_DIR/data'}})",
                           keys, size));
    EXPECT_EQ(trigger("big"), "31");
    reached("g");
    wait_until([&] { return dagward({"status"}).out.contains("the disk of"); });
  }

  void expect_every_log_and_work_to_go_on() {
    EXPECT_EQ(run()["state"], "success");
    EXPECT_EQ(log("1").size(), 256 * kKiB);
    EXPECT_THAT(daemon->err(), Not(HasSubstr("to make room")));
  }
};

TEST_F(FilledByARun, TheAlertNamesTheFolderTheRunTimesOutAndItsCleanUpMakesRoom) {
  use_external_database();
  MOUNT_OR_SKIP(home(), "size=64m");
  configure("");
  fill("32M", "timeout: 6s");
  open("g");
  const Json run = wait("31");
  EXPECT_EQ(run["reason"], "run_timeout");
  EXPECT_EQ(task_of(run, "tidy")["state"], "success");
  wait_until([&] { return box.read("alerts").contains("min_free_disk"); });
  const std::string alerts = box.read("alerts");
  const std::string_view first = split(std::string_view(alerts).substr(alerts.find("min_free_disk")), '\n').front();
  EXPECT_THAT(first, AllOf(HasSubstr((home() / "runs/31-").string()), HasSubstr("DAGWARD_RUN_DIR of run 31")));
  expect_every_log_and_work_to_go_on();
}

TEST_F(FilledByARun, OldLogsThatWouldBeEnoughStayWhileTheRunMayYetCleanUp) {
  use_external_database();
  MOUNT_OR_SKIP(home(), "size=64m");
  configure("");
  fill("17M", "");
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("DAGWARD_RUN_DIR of run 31"));
  json({"cancel", "31", "--wait"});
  expect_every_log_and_work_to_go_on();
}

TEST_F(SmallDisk, WithTheWholeHomeFullTheDaemonAndItsDatabaseRestart) {
  MOUNT_OR_SKIP(home(), "size=256m");
  configure("min_free_disk: 100MiB");
  run_job("true");
  wait_until([&] { return box.has("home/reserve/15"); });
  stop();
  run_program({"sh", "-c", "cat /dev/zero > \"$0\"", home() / "filler"});
  start();
  expect_work_to_wait_until_there_is_room(home() / "filler");
}

}  // namespace
}  // namespace dagward::test
