// The daemon, a worker or the machine dies, or the daemon is told to stop.

#include <unistd.h>

#include <csignal>

#include "dagward/worker/protocol.hpp"
#include "support/site.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

class Recovery : public Site {
 protected:
  /// Returns the pid of the task's shell, once it waits at the gate `g`.
  pid_t begin(const std::string& script, const std::string& keys = "") {
    put_job(script, keys);
    start();
    trigger();
    return reached("g");
  }

  void kill_workers() const {
    for (const os::Process& worker : workers()) os::signal_process(worker, SIGKILL);
    wait_until([&] { return workers().empty(); });
  }

  [[nodiscard]] os::Path record() const {
    for (const auto& entry : fs::directory_iterator(home() / "workers")) {
      if (entry.path().extension() == ".record" && entry.path().stem() != "daemon") return entry.path();
    }
    throw std::runtime_error("there is no record");
  }

  void edit_record(const std::function<void(worker::Status&)>& edit) const {
    worker::Status status = worker::parse_record(os::read_file(record(), kMiB)).value();
    edit(status);
    box.write(record(), encode(status));
  }

  void wait_for_log(const std::string& words) const {
    wait_until([&] { return daemon->err().contains(words); });
  }
};

constexpr const char* kLongTask =
    "echo start >> $BOX/starts; echo before; echo checkpoint=1 >> $DAGWARD_OUTPUT; gate g\n"
    "echo after; echo checkpoint=2 >> $DAGWARD_OUTPUT; echo rows=7 >> $DAGWARD_OUTPUT; exit 5";

class Outliving : public Recovery, public ::testing::WithParamInterface<std::tuple<int, bool>> {};

TEST_P(Outliving, ATaskKeepsItsExitCodeOutputsCheckpointAndLog) {
  const auto [signal, ends_meanwhile] = GetParam();
  begin(kLongTask, "cursor: {}");
  kill_daemon(signal);
  if (ends_meanwhile) {
    open("g");
    wait_until([&] { return workers().empty(); });
  }
  start();
  open("g");
  const Json task = wait("1")["tasks"][0];
  EXPECT_EQ(task["attempts"][0]["exit_code"], 5);
  EXPECT_EQ(task["outputs"]["rows"], "7");
  EXPECT_EQ(dagward({"cursor", "get", "job"}).out, "2\n");
  EXPECT_EQ(log(), "before\nafter\n");
  EXPECT_THAT(box.lines("starts"), SizeIs(1));
  wait_until([&] { return std::distance(fs::directory_iterator(home() / "workers"), {}) == 2; });
}
INSTANTIATE_TEST_SUITE_P(TheDaemon, Outliving,
                         ::testing::Combine(::testing::Values(SIGKILL, SIGTERM), ::testing::Bool()));

TEST_F(Recovery, ATaskOutlivesAnUpgradeAndItsWorkerGetsNoNewWork) {
  const auto install = [&] {
    for (const char* name : {"dagward", "dagward-worker"}) {
      fs::remove(box / "bin" / name);
      fs::copy(os::Path(BINARY_DIR) / name, box / "bin" / name);
    }
  };
  install();
  program = box / "bin/dagward";
  put("other", "tasks: {a: {run: 'true'}}");
  begin("gate g");
  const pid_t old_worker = workers().at(0).pid;
  fs::remove(box / "bin/dagward-worker");
  EXPECT_EQ(run("other")["state"], "success");
  install();
  stop();
  start();
  open("g");
  EXPECT_EQ(wait("1")["state"], "success");
  wait_until([&] { return is_gone(old_worker); });
}

TEST_F(Recovery, ATimeoutFiresWhileNoDaemonRuns) {
  const pid_t task = begin("gate g; true", "timeout: 2s");
  kill_daemon(SIGKILL);
  wait_until([&] { return is_gone(task); });
  start();
  EXPECT_EQ(wait("1")["tasks"][0]["reason"], "timeout");
}

TEST_F(Recovery, AnAdoptedTaskCanBeCancelledAndHoldsItsWorkerUntilThen) {
  configure("workers: 1");
  put("other", "tasks: {a: {run: 'true'}}");
  const pid_t task = begin("gate g; true");
  kill_daemon(SIGKILL);
  start();
  const std::string other = trigger("other");
  EXPECT_EQ(json({"show", other})["tasks"][0]["state"], "pending");
  EXPECT_EQ(json({"cancel", "1", "--wait"})["state"], "cancelled");
  EXPECT_TRUE(is_gone(task));
  EXPECT_EQ(wait(other)["state"], "success");
}

TEST_F(Recovery, WhenAllDieTheAttemptIsLostByTheTimeTheDaemonIsReadyAndIsRetried) {
  const pid_t task = begin("[ $DAGWARD_ATTEMPT = 2 ] || gate g; true", "retries: 1, retry_delay: 0s");
  kill_daemon(SIGKILL);
  kill_workers();
  ::kill(-task, SIGKILL);
  start();
  EXPECT_EQ(json({"show", "1"})["tasks"][0]["attempts"][0]["reason"], "lost");
  EXPECT_EQ(wait("1")["state"], "success");
  EXPECT_TRUE(fs::is_empty(home() / "tmp"));
}

TEST_F(Recovery, TheSurvivorsOfAKilledWorkerAreGoneBeforeTheRetryWhichResumes) {
  begin(
      "exec 9> $BOX/lock; flock -n 9 || exit 77; [ $DAGWARD_ATTEMPT = 2 ] && echo from $DAGWARD_CURSOR && exit\n"
      "(setsid sleep 999 > /dev/null 2>&1 &); (env -i setsid sleep 999 &); (env -i sleep 999 > /dev/null 2>&1 &)\n"
      "kill -STOP $PPID; echo checkpoint=3 >> $DAGWARD_OUTPUT; gate g; true",
      "retries: 1, retry_delay: 0s, cursor: {}");
  os::signal_process(workers().at(0), SIGKILL);
  const Json run = wait("1");
  EXPECT_EQ(run["tasks"][0]["attempts"][0]["reason"], "lost");
  EXPECT_EQ(run["state"], "success");
  EXPECT_EQ(log(), "from 3\n");
}

TEST_F(Recovery, AProcessWithNoSessionVariableLogOrParentOfTheTaskIsStillFound) {
  begin(
      "exec 9> $BOX/lock; flock -n 9 || exit 77; [ $DAGWARD_ATTEMPT = 2 ] && exit\n"
      "(env -i BOX=$BOX PATH=$PATH setsid gate hidden > /dev/null 2>&1 &); gate g; true",
      "retries: 1, retry_delay: 0s");
  const pid_t hidden = reached("hidden");
  os::signal_process(workers().at(0), SIGKILL);
  EXPECT_EQ(wait("1")["state"], "success");
  EXPECT_TRUE(is_gone(hidden));
}

TEST_F(Recovery, AProcessThatHasGotARecordedPidIsLeftAlone) {
  const pid_t task = begin("gate g; true");
  kill_daemon(SIGKILL);
  kill_workers();
  ::kill(-task, SIGKILL);
  const Child bystander({.argv = {"sleep", "999"}});
  edit_record([&](worker::Status& status) {
    status.leader = bystander.pid();
    --status.leader_start_time;
  });
  for (const os::Process& process : server_processes(home() / "postgres")) os::signal_process(process, SIGKILL);
  const std::string pid_file = box.read("home/postgres/data/postmaster.pid");
  box.write("home/postgres/data/postmaster.pid",
            std::to_string(bystander.pid()) + pid_file.substr(pid_file.find('\n')));
  start();
  EXPECT_EQ(wait("1")["tasks"][0]["reason"], "lost");
  stop();
  EXPECT_FALSE(bystander.has_exited());
}

class WithoutARecord : public Recovery {
 protected:
  /// As if the daemon had died between its commit and its order, or the record had never reached the disk.
  void begin_and_erase_record(bool keeps_scratch) {
    use_external_database();
    const pid_t task = begin("echo start >> $BOX/starts; gate g; true");
    kill_daemon(SIGKILL);
    kill_workers();
    ::kill(-task, SIGKILL);
    fs::remove(record());
    for (const auto& entry : fs::directory_iterator(home() / "tmp")) {
      if (!keeps_scratch) fs::remove(entry);
    }
    open("g");
  }
};

TEST_F(WithoutARecord, OnTheSameBootTheAttemptIsSent) {
  begin_and_erase_record(false);
  start();
  const Json task = wait("1")["tasks"][0];
  EXPECT_EQ(task["state"], "success");
  EXPECT_THAT(task["attempts"], SizeIs(1));
}

TEST_F(WithoutARecord, AnAttemptThatHasLeftItsTmpdirIsLostAndNotRunAgain) {
  begin_and_erase_record(true);
  start();
  EXPECT_EQ(wait("1")["tasks"][0]["reason"], "lost");
  EXPECT_THAT(box.lines("starts"), SizeIs(1));
  EXPECT_TRUE(fs::is_empty(home() / "tmp"));
}

TEST_F(WithoutARecord, AfterARebootTheAttemptIsLostAndNotRunAgain) {
  begin_and_erase_record(false);
  external->sql("UPDATE attempts SET boot = 'earlier'; UPDATE daemon SET boot = 'earlier'");
  start();
  EXPECT_EQ(wait("1")["tasks"][0]["reason"], "lost");
  EXPECT_THAT(box.lines("starts"), SizeIs(1));
}

TEST_F(Recovery, AResultThatReachedTheDiskOutlivesAReboot) {
  use_external_database();
  begin("gate g; echo rows=7 >> $DAGWARD_OUTPUT");
  kill_daemon(SIGKILL);
  open("g");
  wait_until([&] { return workers().empty(); });
  edit_record([](worker::Status& status) { status.boot = "earlier"; });
  external->sql("UPDATE attempts SET boot = 'earlier'; UPDATE daemon SET boot = 'earlier'");
  start();
  EXPECT_EQ(wait("1")["tasks"][0]["outputs"]["rows"], "7");
}

TEST_F(Recovery, AFrozenDaemonDoesNotChangeAResultEvenPastEveryDeadline) {
  put("job", "timeout: 3s\ntasks: {work: {timeout: 3s, run: 'gate g; echo rows=7 >> $DAGWARD_OUTPUT'}}");
  start();
  trigger();
  reached("g");
  const SteadyTime began = os::now().steady;
  daemon->signal(SIGSTOP);
  open("g");
  wait_until([&] { return os::now().steady - began > 3s; });
  daemon->signal(SIGCONT);
  EXPECT_EQ(wait("1")["state"], "success");
}

TEST_F(Recovery, AFrozenWorkerNeitherBlocksOthersNorHasItsTaskRunTwice) {
  put("other", "tasks: {a: {run: 'true'}}");
  begin("echo start >> $BOX/starts; gate g");
  const os::Process worker = workers().at(0);
  kill_daemon(SIGKILL);
  os::signal_process(worker, SIGSTOP);
  start();
  EXPECT_EQ(run("other")["state"], "success");
  os::signal_process(worker, SIGCONT);
  open("g");
  EXPECT_EQ(wait("1")["state"], "success");
  EXPECT_THAT(box.lines("starts"), SizeIs(1));
}

TEST_F(Recovery, WaitGoesOnThroughARestart) {
  put_job("gate g");
  start();
  Child waiter = spawn({"trigger", "job", "--wait"});
  reached("g");
  // The trigger has had its answer once its client has moved on to waiting.
  json({"show", "1"});
  stop();
  start();
  open("g");
  EXPECT_EQ(waiter.wait().status, 0);
}

class Stopping : public Recovery {
 protected:
  void begin_chain() {
    put("job",
        "tasks: {a: {run: gate g}, b: {needs: a, run: touch $BOX/b}, tidy: {needs: b, when: always, run: touch "
        "$BOX/tidied}}");
    start();
    trigger();
    reached("g");
  }

  void expect_drained() {
    wait_for_log("once the running tasks have finished");
    EXPECT_EQ(json({"ping"})["stopping"], "drain");
    open("g");
    EXPECT_EQ(std::exchange(daemon, std::nullopt)->wait().status, 0);
    EXPECT_FALSE(box.has("b"));
    start();
    EXPECT_EQ(wait("1")["state"], "success");
  }

  void expect_cancelled() {
    EXPECT_EQ(std::exchange(daemon, std::nullopt)->wait().status, 0);
    EXPECT_TRUE(box.has("tidied"));
    wait_until([] { return descendants().empty(); });
    start();
    EXPECT_EQ(json({"show", "1"})["state"], "cancelled");
  }
};

TEST_F(Stopping, DrainFinishesRunningTasksAndStartsNoOthers) {
  begin_chain();
  Child stopper = spawn({"stop", "--drain"});
  expect_drained();
  EXPECT_EQ(stopper.wait().status, 0);
}

TEST_F(Stopping, SigtermDrainsIfSoConfigured) {
  configure("on_sigterm: drain");
  begin_chain();
  daemon->signal(SIGTERM);
  expect_drained();
}

TEST_F(Stopping, CtrlCDrains) {
  begin_chain();
  ::kill(-daemon->pid(), SIGINT);
  expect_drained();
}

TEST_F(Stopping, ASecondCtrlCCancels) {
  begin_chain();
  daemon->signal(SIGINT);
  wait_for_log("once the running tasks have finished");
  daemon->signal(SIGINT);
  expect_cancelled();
}

TEST_F(Stopping, CancelLetsCleanUpsRunAndLeavesNoProcess) {
  begin_chain();
  json({"stop", "--cancel"});
  expect_cancelled();
}

TEST_F(Stopping, SighupReloadsTheConfigurationAndAnInvalidOneChangesNothing) {
  start();
  configure("workers: 3");
  daemon->signal(SIGHUP);
  wait_until([&] { return json({"ping"})["workers"] == 3; });
  configure("workers: many");
  daemon->signal(SIGHUP);
  wait_for_log("config.yaml:2:10");
  EXPECT_EQ(json({"ping"})["workers"], 3);
  EXPECT_THAT(dagward({"status"}).out, HasSubstr("the earlier one stays"));
}

}  // namespace
}  // namespace dagward::test
