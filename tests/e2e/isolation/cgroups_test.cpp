// The kernel counts a task's memory, and holds all tasks to their budget.

#include <csignal>

#include "support/site.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

class Cgroups : public Site {
 protected:
  void SetUp() override {
    if (cgroup.folder().empty()) GTEST_SKIP() << "this takes root, and version 1 of cgroups";
    box.write("bin/hog", "#!/bin/bash\n{ head -c \"$1\" /dev/zero; sleep \"$2\"; } | tail -n 1 > /dev/null\n");
  }

  [[nodiscard]] Words cgroups() const {
    Words names;
    std::error_code gone;
    for (fs::recursive_directory_iterator entry(cgroup.folder(), gone), end; entry != end; entry.increment(gone)) {
      if (entry->is_directory(gone)) names.push_back(entry->path().filename());
    }
    return names;
  }
};

TEST_F(Cgroups, MemoryCountsHoweverItIsHeld) {
  for (const char* script : {
           "unshare --mount sh -ec 'mount -t tmpfs none $TMPDIR; head -c 600M /dev/zero > $TMPDIR/file'",
           R"py(#!/usr/bin/python3
import os
file = os.memfd_create("held")
for _ in range(600): os.write(file, b"x" * 2**20))py",
           R"py(#!/usr/bin/python3
import ctypes, threading
threading.Thread(target=lambda: b"x" * 600 * 2**20).start()
ctypes.CDLL(None).pthread_exit(None))py",
           "hog 600M 0 || true",
       }) {
    const Json task = run_job(script, "memory: 100MiB");
    EXPECT_EQ(task["reason"], "memory") << script;
    EXPECT_EQ(task["cause"], "it needed more than its 'memory' of 100MiB") << script;
  }
}

TEST_F(Cgroups, AFileThatIsOnlyMappedOrWrittenDoesNotCount) {
  // The build's folder is on a disk, where the test's own may be in memory.
  const std::string folder = fmt::format("workdir: {}", Json(BINARY_DIR).dump());
  const Json mapped = run_job(R"py(#!/usr/bin/python3
import mmap, os, tempfile, time
with tempfile.TemporaryFile(dir=".") as file:
    file.truncate(300 * 2**20)
    pages = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    assert sum(pages[at] for at in range(0, len(pages), 4096)) == 0
    time.sleep(0.3))py",
                              "memory: 100MiB, " + folder);
  EXPECT_EQ(mapped["state"], "success") << mapped;

  const std::string file = fmt::format("written-{}", os::random_number());
  const Json written = run_job("head -c 200M /dev/zero > " + file, folder);
  EXPECT_TRUE(fs::remove(os::Path(BINARY_DIR) / file));
  EXPECT_LT(written["attempts"][0]["peak_memory_bytes"], 50 * kMiB);
}

TEST_F(Cgroups, AGreedyTaskWithNoMemoryKeyDiesAndAModestOneBesideItDoesNot) {
  configure("memory_budget: 200MiB");
  put("modest", "tasks: {a: {run: gate g}}");
  start();
  const std::string modest = trigger("modest");
  reached("g");
  const Json greedy = run_job("hog 600M 0");
  EXPECT_EQ(greedy["reason"], "memory");
  EXPECT_THAT(greedy["cause"].get<std::string>(), HasSubstr("'memory_budget'"));
  open("g");
  EXPECT_EQ(wait(modest)["state"], "success");

  configure("memory_budget: 2GiB");
  EXPECT_EQ(run_job("hog 300M 0")["state"], "success");
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("the kernel holds tasks to 2GiB together"));
}

TEST_F(Cgroups, AProcessThatHasShedEveryOtherMarkIsKilledAfterItsWorkersDeath) {
  put_job("(env -i BOX=$BOX setsid prlimit --locks=unlimited $BOX/bin/gate hidden &> /dev/null &); gate g");
  start();
  trigger();
  const pid_t hidden = reached("hidden");
  reached("g");
  os::signal_process(workers().at(0), SIGKILL);
  EXPECT_EQ(wait("1")["tasks"][0]["reason"], "lost");
  EXPECT_TRUE(is_gone(hidden));
  stop();
  EXPECT_THAT(cgroups(), IsEmpty());
}

TEST_F(Cgroups, SuchAProcessIsKilledEvenIfNoRecordSaysWhichWorkerHadIt) {
  put_job("(env -i BOX=$BOX setsid prlimit --locks=unlimited $BOX/bin/gate hidden &> /dev/null &); gate g");
  start();
  trigger();
  const pid_t hidden = reached("hidden");
  reached("g");
  kill_daemon(SIGKILL);
  os::signal_process(workers().at(0), SIGKILL);
  fs::remove_all(home() / "workers");
  start();
  EXPECT_EQ(wait("1")["tasks"][0]["reason"], "lost");
  EXPECT_TRUE(is_gone(hidden));
}

TEST_F(Cgroups, ShortTasksOfOneWorkerPassOnNeitherAPeakNorALimit) {
  configure("workers: 1");
  box.write(
      "bin/own-limit",
      "#!/bin/sh\nIFS=:\nwhile read -r _ kind path; do [ $kind = memory ] && own=$path; done < /proc/self/cgroup\n"
      "echo 20M > /sys/fs/cgroup/memory$own/memory.limit_in_bytes\n");
  put("job", R"(tasks:
  large: {run: [dd, if=/dev/zero, of=/dev/null, bs=7M, count=1]}
  small: {needs: large, run: ["true"]}
  limited: {needs: small, run: ["true"], memory: 20MiB}
  free: {needs: limited, run: hog 50M 0}
  limits_itself: {needs: free, run: [own-limit]}
  also_free: {needs: limits_itself, run: hog 50M 0}
  again_small: {needs: also_free, run: ["true"]}
  held: {needs: again_small, run: hog 50M 0, memory: 20MiB})");
  start();
  const Json ended = run();
  EXPECT_GT(task_of(ended, "large")["attempts"][0]["peak_memory_bytes"], 6 * kMiB);
  EXPECT_LT(task_of(ended, "small")["attempts"][0]["peak_memory_bytes"], 3 * kMiB);
  EXPECT_EQ(task_of(ended, "held")["reason"], "memory") << ended;
  wait_until([&] { return cgroups().size() == 1; });
}

TEST_F(Cgroups, ATrialWhoseLastTaskIsShortLeavesNone) {
  const os::Path file = box.write("short.yaml", "tasks: {a: {run: ['true']}}");
  EXPECT_EQ(dagward({"try", file}).status, 0);
  EXPECT_THAT(cgroups(), IsEmpty());
}

TEST_F(Cgroups, OneThatIsRemovedIsMadeAgainWithItsBudget) {
  configure("memory_budget: 100MiB");
  run_job("true");
  wait_until([&] { return cgroups().size() == 1; });
  ASSERT_EQ(::rmdir((cgroup.folder() / cgroups().front()).c_str()), 0);
  EXPECT_EQ(run_job("hog 300M 0")["reason"], "memory");
}

TEST_F(Cgroups, OneThatIsRemovedWhileATaskIsOnItsWayToAWorkerStillHoldsThatTask) {
  configure("memory_budget: 100MiB");
  put("greedy", "tasks: {work: {run: 'echo start >> $BOX/starts-$DAGWARD_RUN; hog 300M 0'}}");
  for (const bool does_daemon_die : {false, true}) {
    run_job("true");
    wait_until([&] { return cgroups().size() == 1; });
    const os::Path budget = cgroup.folder() / cgroups().at(0);
    const std::vector<os::Process> idle = workers();
    for (const os::Process& worker : idle) os::signal_process(worker, SIGSTOP);
    const std::string id = trigger("greedy");
    // The job is sent before the loop answers anything more.
    wait_until([&] { return json({"show", id})["tasks"][0]["state"] != "pending"; });
    json({"ping"});
    if (does_daemon_die) kill_daemon(SIGKILL);
    // This fails only if the daemon has continued the worker already, and the task is then in the cgroup.
    ::rmdir(budget.c_str());
    for (const os::Process& worker : idle) os::signal_process(worker, SIGCONT);
    if (does_daemon_die) {
      wait_until([&] { return workers().empty(); });
      start();
    }
    EXPECT_EQ(wait(id)["tasks"][0]["reason"], "memory") << does_daemon_die;
    EXPECT_THAT(box.lines("starts-" + id), SizeIs(1));
  }
}

TEST_F(Cgroups, TheDefaultBudgetFollowsTheDaemonsQuota) {
  ASSERT_TRUE(os::write_cgroup_setting(cgroup.folder() / "memory.limit_in_bytes", std::to_string(1280 * kMiB)));
  start();
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("the kernel holds tasks to 1GiB together"));
}

}  // namespace
}  // namespace dagward::test
