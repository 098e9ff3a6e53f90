// What a task may ask of the daemon whose account it shares.

#include "support/served.hpp"

namespace dagward::test {
namespace {

class TaskRights : public Served {
 protected:
  /// Leaves run 1 waiting for an approval.
  void SetUp() override {
    put("gated", "tasks: {gate: {approval: 'Go?'}, load: {needs: gate, run: 'true', cursor: {}}}");
    put("other", "tasks: {a: {run: 'true'}}");
    start();
    trigger("gated");
  }

  [[nodiscard]] Json gate_state() const { return task_of(json({"show", "1"}), "gate")["state"]; }
};

TEST_F(TaskRights, ItMayNotDecideForAPerson) {
  for (const char* command :
       {"approve 1 gate", "reject 1 gate", "mark 1 gate success", "token create t --role operator", "token list",
        "token revoke t", "ui", "ui --sign-out", "db url", "db backup $TMPDIR/b", "stop", "cursor set gated load 5",
        "cursor reset gated load", "silence gated --for 1h", "ack 1", "rewind", "alert test"}) {
    const Json task = run_job(fmt::format("dagward {}", command));
    EXPECT_EQ(task["state"], "failed") << command;
    EXPECT_THAT(task["cause"].get<std::string>(), HasSubstr("this comes from task work of job (run ")) << command;
  }
  EXPECT_EQ(gate_state(), "waiting");
  json({"approve", "1", "gate"});
  EXPECT_EQ(wait("1")["state"], "success");
}

TEST_F(TaskRights, HoweverItCalls) {
  const std::string call =
      "curl -s --unix-socket $DAGWARD_HOME/control.sock -X POST http://x/api/v1/runs/1/tasks/gate/approve";
  box.write("bin/call", fmt::format("#!/bin/sh\n{} > $TMPDIR/draft; mv $TMPDIR/draft $TMPDIR/answer\n", call));
  for (const char* way : {"call", "env -i TMPDIR=$TMPDIR DAGWARD_HOME=$DAGWARD_HOME $BOX/bin/call",
                          "(setsid prlimit --locks=unlimited call &> /dev/null &)"}) {
    run_job(fmt::format("{}; until [ -e $TMPDIR/answer ]; do sleep 0.01; done; cp $TMPDIR/answer $BOX/", way));
    EXPECT_THAT(box.read("answer"), HasSubstr("this comes from task work of job")) << way;
  }
  run_job(R"py(#!/usr/bin/python3
import os, socket
connection = socket.socket(socket.AF_UNIX)
if os.fork() == 0:
    connection.connect(os.environ["DAGWARD_HOME"] + "/control.sock")
    os._exit(0)
os.wait()
connection.sendall(b"POST /api/v1/runs/1/tasks/gate/approve HTTP/1.1\r\nHost: x\r\n\r\n")
print(connection.recv(4096)))py");
  EXPECT_THAT(log("5"), HasSubstr(" 403 "));
  EXPECT_EQ(gate_state(), "waiting");
}

TEST_F(TaskRights, ItMayReadAndStartAndStopWorkUnderItsOwnName) {
  const Json task = run_job(
      "dagward status; dagward reload; dagward trigger other --wait; dagward pause other; dagward resume other\n"
      "dagward cancel 1; dagward wait 1 || dagward retry 1");
  EXPECT_EQ(task["state"], "success") << task;
  Words by_task;
  for (const Json& action : get("actions")) {
    if (action["actor"] == "task work of job (run 2)") by_task.push_back(action["action"]);
  }
  EXPECT_THAT(by_task, UnorderedElementsAre("reload", "trigger", "pause", "resume", "cancel", "retry"));
}

TEST_F(TaskRights, DoctorSaysWhatIsNotSeparated) {
  EXPECT_THAT(dagward({"doctor"}).out,
              AllOf(HasSubstr("each can read every secret"), HasSubstr("install the package")));
}

}  // namespace
}  // namespace dagward::test
