// A secrets folder, a user lookup or a configuration file that hangs holds up only what needs it.

#include <unistd.h>

#include <csignal>

#include "support/site.hpp"

namespace dagward::test {
namespace {

class HangingLookups : public Site {
 protected:
  HangingLookups() {
    box.write("secrets/TOKEN", "the first secret");
    box.write("secrets/OTHER", "the second secret");
    configure("secrets_dir: ../secrets\nworkers: 64");
    put("other", "tasks: {work: {run: 'test -n \"$OTHER\"', secrets: [OTHER]}}");
  }

  void start_with_hanging_calls() {
    env["LD_PRELOAD"] = BINARY_DIR "/tests/libhanging_calls.so";
    env["ASAN_OPTIONS"] = "verify_asan_link_order=0";
    start();
    env.erase("LD_PRELOAD");
  }

  void hang(const std::string& name) const { box.write(name + ".hangs", ""); }
  void release(const std::string& name) const { std::filesystem::remove(box / (name + ".hangs")); }
  void await_hang(const std::string& name) const {
    wait_until([&] { return box.has(name + ".reached"); });
  }

  /// Starts a run whose task waits for the secret TOKEN, and gives its id.
  std::string trigger_hanging_task(const std::string& keys = "") {
    put_job("echo \"$TOKEN\" >> $BOX/ran", "secrets: [TOKEN], " + keys);
    hang("TOKEN");
    start_with_hanging_calls();
    const std::string id = trigger();
    await_hang("TOKEN");
    return id;
  }
};

TEST_F(HangingLookups, OtherTasksGoOnAndTheTaskStartsOnceItsSecretComes) {
  const std::string id = trigger_hanging_task();
  EXPECT_EQ(run("other")["state"], "success");
  wait_until([&] { return daemon->err().contains("work: it has not started yet"); });
  release("TOKEN");
  EXPECT_EQ(wait(id)["state"], "success");
  EXPECT_THAT(box.lines("ran"), ElementsAre("the first secret"));
}

TEST_F(HangingLookups, ACancelledTaskDoesNotStartWhenItsSecretComes) {
  const std::string id = trigger_hanging_task();
  json({"cancel", id});
  EXPECT_EQ(wait(id)["state"], "cancelled");
  release("TOKEN");
  EXPECT_EQ(run()["state"], "success");
  EXPECT_THAT(box.lines("ran"), SizeIs(1));
}

TEST_F(HangingLookups, TheTimeoutEndsTheAttemptAndManyWaitersShareAFewThreads) {
  const std::string id = trigger_hanging_task("timeout: 1s, shards: 60");
  const Json task = task_of(wait(id), "work[59]");
  EXPECT_EQ(task["reason"], "timeout");
  EXPECT_THAT(task["cause"].get<std::string>(), HasSubstr("looking up its secrets"));
  EXPECT_LT(std::ranges::distance(std::filesystem::directory_iterator(os::proc_path(daemon->pid(), "task"))), 40);
  EXPECT_EQ(run("other")["state"], "success");
}

TEST_F(HangingLookups, TheDaemonStopsAndTheNextOneStartsTheTaskOnce) {
  const std::string id = trigger_hanging_task();
  EXPECT_EQ(kill_daemon(SIGTERM).status, 0);
  start();
  EXPECT_EQ(wait(id)["state"], "success");
  EXPECT_THAT(box.lines("ran"), SizeIs(1));
}

TEST_F(HangingLookups, AWorkerThatDiesIsLostEvenIfItsSecretCannotBeReadAgain) {
  put_job("gate g", "secrets: [TOKEN]");
  start_with_hanging_calls();
  const std::string id = trigger();
  reached("g");
  hang("TOKEN");
  for (const os::Process& worker : workers()) os::signal_process(worker, SIGKILL);
  EXPECT_EQ(wait(id)["tasks"][0]["reason"], "lost");
}

TEST_F(HangingLookups, AUserLookupHoldsUpOnlyItsTaskUntilTheRunTimesOut) {
  put("job", "timeout: 2s\ntasks: {work: {run: 'true', user: remote}}");
  start_with_hanging_calls();
  hang("remote");
  const std::string id = trigger();
  await_hang("remote");
  EXPECT_EQ(run("other")["state"], "success");
  EXPECT_EQ(wait(id)["tasks"][0]["reason"], "run_timeout");
}

TEST_F(HangingLookups, AReloadThatCannotReadTheConfigurationIsRefusedAndTasksGoOn) {
  start_with_hanging_calls();
  hang("config.yaml");
  const Child reload = spawn({"reload"});
  await_hang("config.yaml");
  EXPECT_EQ(run("other")["state"], "success");
  EXPECT_THAT(reload.wait().err, HasSubstr("the configuration cannot be read"));
  release("config.yaml");
  EXPECT_EQ(dagward({"reload"}).status, 0);
}

}  // namespace
}  // namespace dagward::test
