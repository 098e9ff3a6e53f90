// What is still running when a task's main process exits.

#include "dagward/model/text.hpp"
#include "support/site.hpp"

namespace dagward::test {
namespace {

class Leftovers : public Site {
 protected:
  static std::string cause_of(const Json& task) { return task["cause"]; }
  [[nodiscard]] std::string cursor() const { return dagward({"cursor", "get", "job"}).out; }

  /// Returns once the main process has exited, and has left one that waits at the gate `g`.
  void begin(const std::string& script, const std::string& keys) {
    put_job(script, keys);
    start();
    trigger();
    const pid_t main_process = reached("g");
    wait_until([&] { return !os::find_process(main_process); });
  }
};

TEST_F(Leftovers, ALoaderBehindAPipeFinishesBeforeTheCursorMoves) {
  const Json task =
      run_job("seq 1000 > >(sleep .5; cat > $BOX/loaded); echo cursor=1000 >> $DAGWARD_OUTPUT", "cursor: {}");
  EXPECT_EQ(task["state"], "success");
  EXPECT_THAT(box.lines("loaded"), SizeIs(1000));
  EXPECT_EQ(cursor(), "1000\n");
  EXPECT_EQ(log(), "");
}

TEST_F(Leftovers, ASlowLoggerGetsTheWholeLogOutAndItsLastLineIsTheCause) {
  const Json task = run_job(
      "exec > >(sleep .3; while read -r l; do echo \"$(date +%T) $l\"; done) 2>&1; seq 500; echo 'error: real'; exit 1",
      "kill_grace: 1m");
  EXPECT_EQ(task["reason"], "exit");
  EXPECT_EQ(cause_of(task), "error: real");
  EXPECT_THAT(split(trim(log()), '\n'), SizeIs(501));
}

TEST_F(Leftovers, OneThatIsCutOffFailsAnExitWithZeroAndIsNamed) {
  const Json task = run_job("sleep 600 & echo $! > $BOX/pid; printf done; echo cursor=9 >> $DAGWARD_OUTPUT",
                            "kill_grace: 300ms, cursor: {initial: 1}, fail_if_log_matches: killed");
  EXPECT_EQ(task["reason"], "leftover");
  EXPECT_THAT(cause_of(task), AllOf(StartsWith("sleep had not finished 300ms after"), HasSubstr("leftovers: kill")));
  EXPECT_EQ(log(), "done\n[dagward: killed what was left running after the main process had exited: sleep]\n");
  EXPECT_EQ(cursor(), "1\n");
  EXPECT_TRUE(is_gone(std::stoi(box.read("pid"))));
}

TEST_F(Leftovers, AFailureKeepsItsOwnCauseAndAPollItsNotYet) {
  const Json failed = run_job("sleep 600 & echo 'error: real'; exit 3", "kill_grace: 200ms");
  EXPECT_EQ(failed["reason"], "exit");
  EXPECT_EQ(cause_of(failed), "error: real");
  EXPECT_THAT(log(), HasSubstr("exited: sleep]"));
  EXPECT_EQ(run_job("[ $DAGWARD_ATTEMPT = 2 ] && exit; sleep 600 & exit 1", "kill_grace: 200ms, poll: 1s")["state"],
            "success");
}

TEST_F(Leftovers, TheirOutputsAndCheckpointsCount) {
  begin("(gate g; echo checkpoint=5 >> $DAGWARD_OUTPUT; gate h; echo rows=7 >> $DAGWARD_OUTPUT; echo late) &",
        "kill_grace: 1m, cursor: {}, expect: {rows: {min: 1}}");
  open("g");
  wait_until([&] { return cursor() == "5\n"; });
  open("h");
  const Json task = wait("1")["tasks"][0];
  EXPECT_EQ(task["state"], "success");
  EXPECT_EQ(task["outputs"]["rows"], "7");
  EXPECT_EQ(log(), "late\n");
}

TEST_F(Leftovers, EveryLimitOfTheTaskHoldsForThem) {
  for (const auto& [script, keys, reason] : std::vector<std::array<std::string, 3>>{
           {"sleep 600 &", "timeout: 1s", "timeout"},
           {"sleep 600 &", "stall_timeout: 1s", "stalled"},
           {"(sleep .3; head -c 100000000 /dev/zero | tail | sleep 600) &", "memory: 30MiB", "memory"},
           {"(sleep .3; echo oops >> $DAGWARD_OUTPUT; sleep 600) &", "", "bad_output"},
           {"(sleep .3; echo oops; sleep 600) &", "fail_if_log_matches: oops", "log_match"},
           {"sleep 600 & exit 3", "timeout: 1s", "exit"}}) {
    EXPECT_EQ(run_job(script, "kill_grace: 1h, " + keys)["reason"], reason) << script;
  }
}

TEST_F(Leftovers, ACancelEndsThemAndTheTaskIsNoSuccess) {
  begin("(trap 'echo tidied; exit' TERM; gate g & wait) &", "kill_grace: 1h");
  json({"cancel", "1"});
  EXPECT_EQ(wait("1")["tasks"][0]["state"], "cancelled");
  EXPECT_THAT(log(), AllOf(StartsWith("tidied\n"), HasSubstr("gate")));
}

TEST_F(Leftovers, OneThatFailsFailsTheTask) {
  const std::string after_main = "while kill -0 $$ 2> /dev/null; do sleep .05; done; sleep .5; ";
  const Json task = run_job("seq 9 > >(" + after_main + "echo 'error: no such table'; exit 4)");
  EXPECT_EQ(task["reason"], "leftover");
  EXPECT_THAT(cause_of(task), AllOf(HasSubstr("exited with 4"), HasSubstr("no such table")));
  EXPECT_THAT(cause_of(run_job("(" + after_main + "kill -SEGV $BASHPID) &")), HasSubstr("SIGSEGV"));
}

TEST_F(Leftovers, AHelperThatTheScriptStopsAndAnUnaskedExitCodeFailNothing) {
  box.write("bin/server", "#!/bin/bash\ntrap 'sleep .3; exit 143' TERM\ntouch $BOX/up\nwhile :; do sleep .05; done\n");
  for (const char* script : {"server & trap \"kill $!\" EXIT; until [ -e $BOX/up ]; do sleep .02; done",
                             "cat <(grep absent /dev/null)", "head -1 <(yes)"}) {
    EXPECT_EQ(run_job(script)["state"], "success") << script;
  }
}

TEST_F(Leftovers, WithLeftoversKillAHelperIsKilledAtOnceAndNamed) {
  const Json task =
      run_job("trap '' TERM; sleep 600 & echo $! > $BOX/pid; sleep 600 & sleep .2", "kill_grace: 1h, leftovers: kill");
  EXPECT_EQ(task["state"], "success");
  EXPECT_THAT(log(), HasSubstr("exited: sleep (2 processes)]"));
  EXPECT_TRUE(is_gone(std::stoi(box.read("pid"))));
}

TEST_F(Leftovers, ADaemonIsKilledAndNamedAndCannotHoldALoggerOpen) {
  const Json task = run_job("exec > >(cat); setsid sleep 600 & echo $! > $BOX/pid; sleep .2", "kill_grace: 1h");
  EXPECT_EQ(task["state"], "success");
  EXPECT_EQ(log(), "[dagward: killed what had made itself a daemon: sleep]\n");
  EXPECT_TRUE(is_gone(std::stoi(box.read("pid"))));
}

TEST_F(Leftovers, WhatOneRunsInASessionOfItsOwnIsNoDaemon) {
  EXPECT_EQ(run_job("(setsid --wait sleep .6; echo loaded) &")["state"], "success");
  EXPECT_EQ(log(), "loaded\n");
}

TEST_F(Leftovers, OneThatKeepsChangingItsPidIsCaughtToo) {
  EXPECT_EQ(run_job("hop() { [ -e $BOX/dags ] && hop & }; hop", "kill_grace: 300ms")["reason"], "leftover");
}

TEST_F(Leftovers, ASkipDoesNotHideWorkThatWasCutOff) {
  EXPECT_EQ(run_job("sleep 600 & exit 99", "kill_grace: 200ms, skip_exit_codes: 99")["reason"], "leftover");
}

}  // namespace
}  // namespace dagward::test
