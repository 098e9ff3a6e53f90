// What a task gets, and how it is ended.

#include <unistd.h>

#include <csignal>

#include "dagward/model/text.hpp"
#include "support/site.hpp"

namespace dagward::test {
namespace {

class Tasks : public Site {
 protected:
  void expect_gone(const std::string& pid_file, std::size_t count) const {
    EXPECT_THAT(box.lines(pid_file), SizeIs(count));
    for (const std::string& pid : box.lines(pid_file)) EXPECT_TRUE(is_gone(std::stoi(pid))) << pid;
  }
};

TEST_F(Tasks, GetOnlyTheDocumentedEnvironment) {
  env.insert({{"TMOUT", "1"}, {"PGPASSWORD", "x"}, {"NOTIFY_SOCKET", box / "notify"}, {"LANG", "C.UTF-8"}});
  put("job", "timezone: Asia/Seoul\nenv: {A: dag, B: dag}\ntasks: {work: {run: [env], env: {B: task}}}");
  start();
  run();
  const std::string printed = log();
  Words names;
  for (const auto line : split(trim(printed), '\n')) names.emplace_back(split(line, '=').front());
  EXPECT_THAT(names, UnorderedElementsAre("PATH", "HOME", "USER", "LANG", "TZ", "PYTHONUNBUFFERED", "PSQLRC", "TMPDIR",
                                          "BOX", "A", "B", "DAGWARD_DAG", "DAGWARD_RUN", "DAGWARD_TASK",
                                          "DAGWARD_ATTEMPT", "DAGWARD_INTERVAL_START", "DAGWARD_INTERVAL_END",
                                          "DAGWARD_SINCE", "DAGWARD_OUTPUT", "DAGWARD_RUN_DIR", "DAGWARD_HOME"));
  EXPECT_THAT(printed, AllOf(HasSubstr("A=dag\nB=task\n"), HasSubstr("TZ=Asia/Seoul\n"), HasSubstr("+09:00\n"),
                             HasSubstr("DAGWARD_ATTEMPT=1\n")));
}

TEST_F(Tasks, InheritNoSignalHandlingAndNoDescriptor) {
  program = box.write("bin/careless",
                      "#!/bin/bash\ntrap '' PIPE HUP CHLD USR1\nexec 7< /dev/zero\nexec dagward \"$@\" < /dev/zero\n");
  put("job",
      "tasks: {signals: {run: [grep, -E, '^Sig(Ign|Blk)', /proc/self/status]}, work: {run: 'ls /proc/$$/fd; readlink "
      "/proc/$$/fd/0'}}");
  start();
  run();
  EXPECT_EQ(log("1", "signals"), "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
  EXPECT_EQ(log(), "0\n1\n2\n/dev/null\n");
}

TEST_F(Tasks, TextRunsInAStrictShellAndAListInNone) {
  EXPECT_EQ(run_job("false | true\necho unreached")["state"], "failed");
  put("job", R"(tasks: {work: {run: [printf, "%s|", "a b", "$HOME", "`id`", "*", ""]}})");
  run();
  EXPECT_EQ(log("2"), "a b|$HOME|`id`|*||");
}

TEST_F(Tasks, AScriptTooLongForAnArgumentRuns) {
  EXPECT_EQ(run_job("#" + std::string(200'000, 'x') + "\necho done")["state"], "success");
  EXPECT_EQ(log(), "done\n");
}

TEST_F(Tasks, WorkdirIsRelativeToTheDagFile) {
  box.write("dags/sub/f", "here");
  run_job("cat f", "workdir: sub");
  EXPECT_EQ(log(), "here");
}

TEST_F(Tasks, WhatCannotStartSaysWhy) {
  const Json task = run_job("true", "workdir: absent");
  EXPECT_EQ(task["reason"], "start_error");
  EXPECT_THAT(task["cause"].get<std::string>(), HasSubstr("dags/absent"));
  put("job", "tasks: {work: {run: [no-such-program]}}");
  const Json missing = run()["tasks"][0];
  EXPECT_EQ(missing["reason"], "start_error");
  EXPECT_THAT(missing["cause"].get<std::string>(), HasSubstr("no-such-program"));
  box.write("dags/crlf.sh", "#!/bin/sh\r\ntrue\r\n");
  put("job", "tasks: {work: {run: [./crlf.sh]}}");
  EXPECT_THAT(run()["cause"].get<std::string>(), HasSubstr("Windows line ends"));
}

TEST_F(Tasks, OutputAndErrorFormOneLogInOrder) {
  run_job("echo 1; echo 2 >&2; echo 3 > /dev/stderr; echo 4 > /dev/stdout");
  EXPECT_EQ(log(), "1\n2\n3\n4\n");
}

TEST_F(Tasks, AFloodOfOutputNeitherHangsNorLosesItsEnd) {
  configure("max_log_size: 10MiB");
  run_job("head -c 1000000 /dev/zero | tr '\\0' o & head -c 1000000 /dev/zero | tr '\\0' e >&2; wait");
  EXPECT_EQ(log().size(), 2'000'000);
  const Json task = run_job("printf START; head -c 50000000 /dev/zero | tr '\\0' x; printf END; exit 1");
  const std::string kept = log("2");
  EXPECT_TRUE(kept.starts_with("STARTxx") && kept.ends_with("xxEND") && kept.contains("bytes are left out"));
  EXPECT_LT(kept.size(), (10 * kMiB) + 200);
  EXPECT_LT(task["cause"].get<std::string>().size(), 1000);
#ifndef __SANITIZE_ADDRESS__  // AddressSanitizer holds on to freed memory.
  EXPECT_LT(workers().at(0).resident, 45'000'000);
#endif
}

TEST_F(Tasks, TheLogKeepsRawBytesAndTheDatabaseGetsText) {
  EXPECT_EQ(run_job("printf 'a\\0b\\377'; exit 1")["state"], "failed");
  EXPECT_EQ(log(), std::string("a\0b\xff", 4));
  const std::string cause = run_job("printf x; for i in $(seq 2000); do printf 가; done; exit 1")["cause"];
  EXPECT_THAT(cause, AllOf(HasSubstr("가가"), Not(HasSubstr("\uFFFD"))));
}

TEST_F(Tasks, IdsOfTheLongestLengthInThreeByteLettersRun) {
  std::string id;
  for (int i = 0; i < 128; ++i) id += "가";
  put("long",
      fmt::format("id: {0}\ntasks:\n  {0}:\n    cursor: {{}}\n    run: echo hi; echo cursor=1 >> $DAGWARD_OUTPUT", id));
  start();
  EXPECT_EQ(run(id)["state"], "success");
  EXPECT_EQ(log("1", id), "hi\n");
  EXPECT_EQ(dagward({"cursor", "get", id, id}).out, "1\n");
}

TEST_F(Tasks, ATimeoutLeavesNothingBehind) {
  for (const std::string trap : {"", "trap '' TERM;"}) {
    box.write("pids", "");
    const Json task = run_job(trap +
                                  "sleep 999 & echo $! >> $BOX/pids; setsid sleep 999 & echo $! >> $BOX/pids;"
                                  "(env -i setsid sleep 999 & echo $! >> $BOX/pids); wait",
                              "timeout: 1s, kill_grace: 200ms");
    EXPECT_EQ(task["reason"], "timeout");
    expect_gone("pids", 3);
  }
}

TEST_F(Tasks, ATimeoutGivesChildrenTheirGraceAndAnExitWithZeroDoesNotHideIt) {
  box.write("bin/tidy", "#!/bin/bash\ntrap 'sleep 0.3; echo tidied; exit' TERM\nsleep 999 & wait\n");
  EXPECT_EQ(run_job("trap 'exit 0' TERM; tidy & wait", "timeout: 1s, kill_grace: 1m")["reason"], "timeout");
  EXPECT_EQ(log(), "tidied\n");
}

TEST_F(Tasks, AnEncodedSecretReachesNeitherTheLogNorTheCauseNorAnOutput) {
  env["TOKEN"] = R"(tea@time/"42)";
  const Json task = run_job(R"(printf bobby:%s "$TOKEN" | base64; echo 'error: GET /?key=tea%40time%2F%2242'; exit 1)",
                            "secrets: TOKEN");
  EXPECT_EQ(log(), "Ym9iYnk6***\nerror: GET /?key=***\n");
  EXPECT_EQ(task["cause"], "error: GET /?key=***");
  const Json output = run_job(R"(echo 'body={"key": "tea@time\/\"42"}' >> $DAGWARD_OUTPUT)", "secrets: TOKEN");
  EXPECT_EQ(output["reason"], "bad_output");
  EXPECT_THAT(output.dump(), Not(HasSubstr("tea@")));
}

TEST_F(Tasks, OneThatIsKilledFromOutsideFailsAsSignal) {
  put_job("gate g; true", "kill_grace: 200ms");
  start();
  trigger();
  ::kill(reached("g"), SIGKILL);
  const Json task = wait("1")["tasks"][0];
  EXPECT_EQ(task["reason"], "signal");
  EXPECT_THAT(task["cause"].get<std::string>(), HasSubstr("SIGKILL"));
}

TEST_F(Tasks, AShutdownThatReachesTheTaskAndItsWorkerAtOnceIsNoSuccess) {
  put_job("trap 'exit 0' TERM; gate g & wait");
  start();
  trigger();
  const pid_t task = reached("g");
  const os::Process worker = workers().at(0);
  // The worker finds both signals' effects when it wakes.
  os::signal_process(worker, SIGSTOP);
  os::signal_process(worker, SIGTERM);
  ::kill(-task, SIGTERM);
  wait_until([&] { return is_gone(task); });
  os::signal_process(worker, SIGCONT);
  EXPECT_EQ(wait("1")["tasks"][0]["reason"], "lost");
}

TEST_F(Tasks, ARunTimeoutEndsTheTaskAndTheCleanUpStillRuns) {
  put("job",
      "timeout: 500ms\ntasks: {a: {run: sleep 999}, work: {needs: a, when: always, run: echo $DAGWARD_UPSTREAM}}");
  start();
  EXPECT_EQ(task_of(run(), "a")["reason"], "run_timeout");
  EXPECT_EQ(log(), "failed\n");
}

TEST_F(Tasks, TmpdirIsTheAttemptsOwnAndGoesWithItWithoutFollowingLinks) {
  box.write("precious/f", "kept");
  run_job("cd $TMPDIR; ls -A; mkdir -p a/b; ln -s $BOX/precious a/link; chmod 500 a; echo $TMPDIR >> $BOX/dirs; exit 1",
          "retries: 1, retry_delay: 0s");
  EXPECT_EQ(log(), "");
  EXPECT_THAT(box.lines("dirs"), SizeIs(2));
  EXPECT_TRUE(std::filesystem::is_empty(home() / "tmp"));
  EXPECT_EQ(box.read("precious/f"), "kept");
}

TEST_F(Tasks, BadOutputFailsAnAttemptThatExitsWithZero) {
  for (const char* script : {"echo oops >> $DAGWARD_OUTPUT", "echo cursor=4 >> $DAGWARD_OUTPUT", "rm $DAGWARD_OUTPUT",
                             "echo oops >> $DAGWARD_OUTPUT; sleep 999"}) {
    EXPECT_EQ(run_job(script, "cursor: {initial: 5, order: number}")["reason"], "bad_output") << script;
  }
  EXPECT_EQ(dagward({"cursor", "get", "job"}).out, "5\n");
}

TEST_F(Tasks, ACheckpointIsStoredWhileTheTaskRunsAndHalfALineIsNot) {
  put_job(
      "echo from $DAGWARD_CURSOR; [ $DAGWARD_ATTEMPT = 2 ] && exit\n"
      "printf 'progress=4/10\\ncheckpoint=40\\ncheckpoint=5' >> $DAGWARD_OUTPUT; gate g; kill -9 $$",
      "cursor: {}, retries: 1, retry_delay: 0s");
  start();
  trigger();
  wait_until([&] { return dagward({"cursor", "get", "job"}).out == "40\n"; });
  EXPECT_EQ(json({"show", "1"})["tasks"][0]["outputs"]["progress"], "4/10");
  open("g");
  EXPECT_EQ(wait("1")["state"], "success");
  EXPECT_EQ(log(), "from 40\n");
}

TEST_F(Tasks, CanCallDagward) {
  EXPECT_EQ(run_job("dagward show $DAGWARD_RUN --json | grep -q running")["state"], "success");
}

}  // namespace
}  // namespace dagward::test
