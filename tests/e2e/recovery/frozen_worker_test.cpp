// A worker is stopped by a signal, which the daemon can undo, or held by a debugger, which it cannot.

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <csignal>

#include "support/site.hpp"

namespace dagward::test {
namespace {

class FrozenWorker : public Site {
 protected:
  pid_t begin(const std::string& keys = "") {
    put_job("echo start >> $BOX/starts; gate g; true", keys);
    start();
    trigger();
    const pid_t task = reached("g");
    worker = workers().at(0);
    return task;
  }

  void leave_an_idle_worker() {
    run_job("echo start >> $BOX/starts");
    worker = workers().at(0);
  }

  void send_sigstop() const {
    os::signal_process(worker, SIGSTOP);
    wait_until([&] { return os::read_file(os::proc_path(worker.pid, "stat"), kKiB).contains(") T "); });
  }

  /// The test never collects the worker's exit, so once killed it lingers, as one that the kernel holds does.
  [[nodiscard]] bool hold() const {
    return ::ptrace(PTRACE_SEIZE, worker.pid, 0, 0) == 0 && ::ptrace(PTRACE_INTERRUPT, worker.pid, 0, 0) == 0 &&
           ::waitpid(worker.pid, nullptr, __WALL) == worker.pid;
  }

  os::Process worker;
};

#define HOLD_OR_SKIP() \
  if (!hold()) GTEST_SKIP() << "this takes the right to trace a process"

TEST_F(FrozenWorker, StoppedItStillTimesOut) {
  const pid_t task = begin("timeout: 2s");
  os::signal_process(worker, SIGSTOP);
  EXPECT_EQ(wait("1")["tasks"][0]["reason"], "timeout");
  EXPECT_TRUE(is_gone(task));
}

TEST_F(FrozenWorker, StoppedItIsContinuedAndKeepsItsResult) {
  begin();
  os::signal_process(worker, SIGSTOP);
  open("g");
  EXPECT_EQ(wait("1")["state"], "success");
  EXPECT_THAT(daemon->err(), HasSubstr(fmt::format("(pid {}) was stopped, and is continued", worker.pid)));
}

TEST_F(FrozenWorker, StoppedWhileIdleDoctorNamesItAndItsNextTaskRuns) {
  leave_an_idle_worker();
  EXPECT_EQ(dagward({"doctor"}).status, 0);
  send_sigstop();
  const Exited doctor = dagward({"doctor"});
  EXPECT_EQ(doctor.status, 1);
  EXPECT_THAT(doctor.out, HasSubstr(fmt::format("stopped or frozen: pid {}", worker.pid)));
  EXPECT_EQ(run()["state"], "success");
  EXPECT_EQ(dagward({"doctor"}).status, 0);
}

TEST_F(FrozenWorker, StoppedWhenANewDaemonStartsItCanBeCancelled) {
  const pid_t task = begin();
  stop();
  send_sigstop();
  start();
  EXPECT_EQ(json({"cancel", "1", "--force", "--wait"})["state"], "cancelled");
  EXPECT_TRUE(is_gone(task));
}

TEST_F(FrozenWorker, HeldItIsKilledAtTheTimeout) {
  const pid_t task = begin("timeout: 4s");
  HOLD_OR_SKIP();
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr(fmt::format("stopped or frozen: pid {}", worker.pid)));
  const Json ended = wait("1")["tasks"][0];
  EXPECT_EQ(ended["reason"], "timeout");
  EXPECT_THAT(ended["cause"].get<std::string>(), HasSubstr("its worker was frozen"));
  EXPECT_TRUE(is_gone(task));
}

TEST_F(FrozenWorker, HeldWhenANewDaemonStartsItIsKilledByACancel) {
  const pid_t task = begin();
  stop();
  HOLD_OR_SKIP();
  start();
  EXPECT_EQ(json({"cancel", "1", "--force", "--wait"})["tasks"][0]["state"], "cancelled");
  EXPECT_TRUE(is_gone(task));
  EXPECT_TRUE(is_gone(worker.pid));
}

TEST_F(FrozenWorker, HeldWithTimeLeftItIsSparedAndKeepsItsResult) {
  begin();
  HOLD_OR_SKIP();
  wait_until([&] { return daemon->err().contains("is frozen"); });
  ASSERT_EQ(::ptrace(PTRACE_DETACH, worker.pid, 0, 0), 0);
  open("g");
  EXPECT_EQ(wait("1")["state"], "success");
}

TEST_F(FrozenWorker, HeldWhileIdleItsWorkGoesToAnotherAndRunsOnce) {
  leave_an_idle_worker();
  HOLD_OR_SKIP();
  const Json task = run()["tasks"][0];
  EXPECT_EQ(task["state"], "success");
  EXPECT_THAT(task["attempts"], SizeIs(1));
  EXPECT_THAT(box.lines("starts"), SizeIs(2));
}

TEST_F(FrozenWorker, OneThatWaitsOutALongGraceIsNotTakenForFrozen) {
  put_job("trap 'sleep 8; echo tidied; exit' TERM; gate g; true", "kill_grace: 1m");
  start();
  trigger();
  reached("g");
  json({"cancel", "1", "--wait"});
  EXPECT_THAT(log(), HasSubstr("tidied"));
  EXPECT_THAT(daemon->err(), Not(HasSubstr("frozen")));
}

}  // namespace
}  // namespace dagward::test
