// The daemon and its tasks have an account each, and the task service runs between them.

#include <csignal>

#include "support/programs.hpp"
#include "support/two_accounts.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

class TaskService : public WithTwoAccounts<Site> {
 protected:
  void SetUp() override {
    SKIP_UNLESS_ROOT();
    box.write("secrets/LISTED", "listed-value");
    box.write("secrets/OTHER", "other-value");
    configure_with("");
    separate_accounts();
    start_daemon();
  }

  void configure_with(const std::string& yaml) const { configure("secrets_dir: ../secrets\n" + yaml); }

  /// Returns the service that runs the pool, which is the one that has a worker.
  [[nodiscard]] os::Process pool_service() const { return os::find_process(workers().at(0).parent).value(); }

  /// Holds each service that starts from now on before its first step, and notes its pid in `held`, until `slow` is
  /// removed. It first waits until the pool has its service, and the first clean-up pass is done with its own.
  void slow_starts_down() const {
    wait_until([&] { return box.has("home/workers/service.lock") && box.has("home/reserve/15"); });
    box.write("slow", "");
  }

  void begin_gated_task(const std::string& keys = "") {
    put_job("echo start >> $BOX/starts; gate g; echo rows=7 >> $DAGWARD_OUTPUT", keys);
    trigger();
    reached("g");
  }

  void expect_done_once() {
    open("g");
    const Json task = wait("1")["tasks"][0];
    EXPECT_EQ(task["state"], "success") << task;
    EXPECT_EQ(task["outputs"]["rows"], "7");
    EXPECT_THAT(box.lines("starts"), SizeIs(1));
  }
};

TEST_F(TaskService, ATaskHasItsOwnAccountAndItsSecretsAndNothingOfTheDaemons) {
  box.write("url", database_url());
  const Json task = run_job(R"sh(echo $USER $(id -un) $HOME ${#LISTED}
    for act in "cat $BOX/secrets/OTHER" "cat $DAGWARD_HOME/config.yaml" "ls $DAGWARD_HOME/postgres" "dagward db url" \
      "psql $(cat $BOX/url) -c SELECT" "dagward token create t --role operator" "rm $DAGWARD_HOME/tasks.sock" \
      "test -w $BOX/tasks.sock" "kill -0 $(dagward ping --json | grep pid | tr -dc 0-9)"
    do $act &> /dev/null && echo "could: $act"; done; true)sh",
                            "secrets: LISTED, user: nobody");
  EXPECT_EQ(task["state"], "success") << task;
  EXPECT_EQ(log(), fmt::format("nobody nobody {} 12\n", tasks.home));
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("tasks run as nobody, and cannot read"));
}

TEST_F(TaskService, ATaskCanLookIntoItselfButNotIntoItsWorkerOrTheService) {
  run_job(R"sh(for pid in $$ $PPID $(cut -d ' ' -f 4 /proc/$PPID/stat); do
      echo $(cat /proc/$pid/comm) $(for entry in mem environ fd; do (: < /proc/$pid/$entry) 2> /dev/null && echo $entry; done)
    done; cat /proc/self/oom_score_adj)sh");
  EXPECT_EQ(log(), "bash mem environ fd\ndagward-worker\ndagward-tasks\n800\n");
}

TEST_F(TaskService, ASecretIsInNoFileOfTheTasksAndNotInAWorkersVariablesOrArguments) {
  put_job("#!/bin/sh\necho $LISTED; gate g", "secrets: LISTED");
  trigger();
  const pid_t task = reached("g");
  wait_until([&] { return !log().empty(); });
  const std::string places =
      fmt::format("home/workers home/logs home/runs home/tmp /proc/{0}/environ /proc/{0}/cmdline /proc/{1}/environ",
                  workers().at(0).pid, task);
  shell("grep --recursive --files-with-matches listed-value " + places + " > found");
  EXPECT_THAT(box.lines("found"), ElementsAre(fmt::format("/proc/{}/environ", task)));
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("they can read each other's variables"));
  open("g");
}

TEST_F(TaskService, AWorkerWhoseFilesAreDeletedBarsARestoreAndIsTakenOver) {
  json({"db", "backup", "backup"});
  begin_gated_task();
  stop();
  shell("rm home/workers/*");
  EXPECT_THAT(dagward({"db", "restore", "backup"}).err, HasSubstr("are still running"));
  shell("rm home/workers/*");
  start_daemon();
  put("other", "tasks: {a: {run: 'true'}}");
  EXPECT_EQ(run("other")["state"], "success");
  expect_done_once();
}

TEST_F(TaskService, AStoppedWorkerIsNamedByDoctorAndContinuedByTheNextService) {
  begin_gated_task();
  stop();
  const os::Process worker = workers().at(0);
  os::signal_process(worker, SIGSTOP);
  wait_until([&] { return dagward({"doctor"}).out.contains(std::to_string(worker.pid)); });
  start_daemon();
  expect_done_once();
}

TEST_F(TaskService, TasksGetItsUmaskAndItsLimitOnFilesAndTheirLogsCanStillBeRead) {
  run_job("umask; test $(ulimit -Sn) -ge 4000");
  EXPECT_EQ(json({"show", "1"})["state"], "success");
  EXPECT_EQ(log(), "0077\n");
}

TEST_F(TaskService, WhateverRunsAsTheTasksAccountHasOnlyATasksRights) {
  EXPECT_THAT(run_job("dagward stop")["cause"].get<std::string>(),
              HasSubstr("this comes from task work of job (run 1)"));
  account = tasks;
  EXPECT_THAT(dagward({"token", "list"}).err, HasSubstr("this comes from the tasks' user nobody"));
  EXPECT_EQ(dagward({"trigger", "job"}).status, 0);
  account.reset();
}

TEST_F(TaskService, TheDaemonFollowsNoLinkThatATaskHasPutInPlaceOfALog) {
  box.write("secrets/0-work.1.log", "other-value");
  box.write("secrets/1", "other-value");
  for (const char* script : {"ln -s $BOX/secrets $logs", "mkdir $logs; ln -s $BOX/secrets/OTHER $logs/0-work.1.log",
                             "mkdir $logs; printf x > $logs/0-work.1.log; ln -s $BOX/secrets $logs/0-work.1.log.more",
                             "mkdir $logs; mkfifo $logs/0-work.1.log"}) {
    put_job(fmt::format("logs=$DAGWARD_HOME/logs/${{DAGWARD_RUN_DIR##*/}}; {}", script));
    const Json ended = run();
    EXPECT_EQ(ended["state"], "success") << script;
    EXPECT_THAT(log(ended["id"].dump()), Not(HasSubstr("value"))) << script;
  }
}

TEST_F(TaskService, DoctorNamesWhatTasksCanReadOrWrite) {
  shell("chmod 750 secrets; chmod 640 secrets/OTHER; chgrp -R nogroup secrets; chmod 777 dags");
  const Exited result = dagward({"doctor"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, AllOf(HasSubstr("every task can read "), HasSubstr("secrets/OTHER"), Not(HasSubstr("LISTED")),
                                HasSubstr("every task can write to")));
}

TEST_F(TaskService, ATaskOutlivesTheDaemonAndTheService) {
  begin_gated_task();
  os::signal_process(pool_service(), SIGKILL);
  wait_until([&] { return daemon->err().contains("the task service is started again"); });
  kill_daemon(SIGKILL);
  start_daemon();
  expect_done_once();
}

TEST_F(TaskService, AFrozenServiceIsReplacedAndWhatItWasSentRunsOnce) {
  begin_gated_task();
  const os::Process frozen = pool_service();
  os::signal_process(frozen, SIGSTOP);
  put("other", "tasks: {a: {run: echo start >> $BOX/other-starts}}");
  EXPECT_EQ(run("other")["state"], "success");
  EXPECT_TRUE(is_gone(frozen.pid));
  EXPECT_THAT(box.lines("other-starts"), SizeIs(1));
  expect_done_once();
}

TEST_F(TaskService, WhileItIsAwayThereIsAnIncidentAndWorkWaits) {
  begin_gated_task("secrets: LISTED");
  const os::Process service = pool_service();
  socket->signal(SIGKILL);
  os::signal_process(service, SIGKILL);
  wait_until([&] { return dagward({"incidents"}).out.contains("the task service is away"); });
  put("other", "tasks: {a: {run: 'true', secrets: LISTED}}");
  const std::string waiting = trigger("other");
  EXPECT_THAT(dagward({"why", waiting}).out, HasSubstr("the task service is unavailable"));
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("restart dagward-tasks.socket"));
  open("g");
  start_socket();
  EXPECT_EQ(wait(waiting)["state"], "success");
  expect_done_once();
  EXPECT_THAT(json({"incidents"}), IsEmpty());
}

TEST_F(TaskService, OneThatIsSlowToStartIsReportedAndWaitedFor) {
  slow_starts_down();
  wait_until([&] {
    for (const os::Process& service : processes_running("dagward-tasks")) os::signal_process(service, SIGKILL);
    return box.has("held");
  });
  wait_until([&] { return dagward({"status"}).out.contains("it is slow to start"); });
  wait_until([&] { return dagward({"incidents"}).out.contains("the task service is away"); });
  fs::remove(box / "slow");
  begin_gated_task();
  EXPECT_THAT(box.lines("held"), ElementsAre(std::to_string(pool_service().pid)));
  expect_done_once();
  EXPECT_THAT(json({"incidents"}), IsEmpty());
}

TEST_F(TaskService, NoTaskIsLostOrRepeatedThroughItsKills) {
  put_job("echo $DAGWARD_SHARD >> $BOX/starts", "shards: 400, secrets: LISTED");
  const std::string id = trigger();
  for (std::size_t next = 0; next < 400; next += 100) {
    wait_until([&] { return box.lines("starts").size() > next; });
    for (const os::Process& service : processes_running("dagward-tasks")) os::signal_process(service, SIGKILL);
  }
  EXPECT_EQ(wait(id)["state"], "success");
  const Words starts = box.lines("starts");
  EXPECT_THAT(starts, SizeIs(400));
  EXPECT_THAT(std::set(starts.begin(), starts.end()), SizeIs(400));
}

TEST_F(TaskService, ACancelAndADeadWorkerEndTheTask) {
  begin_gated_task();
  const pid_t first = reached("g");
  json({"cancel", "1"});
  EXPECT_EQ(wait("1")["state"], "cancelled");
  EXPECT_TRUE(is_gone(first));
  fs::remove(box / "g.reached");
  trigger();
  const pid_t second = reached("g");
  for (const os::Process& worker : workers()) os::signal_process(worker, SIGKILL);
  EXPECT_EQ(wait("2")["tasks"][0]["reason"], "lost");
  EXPECT_TRUE(is_gone(second));
}

TEST_F(TaskService, ARetryKnowsThatFilesWhichOnlyTasksCanSeeAreGone) {
  put("job", "tasks: {a: {run: touch $DAGWARD_RUN_DIR/f}, b: {needs: a, run: test -e $BOX/ok}}");
  EXPECT_EQ(run()["state"], "failed");
  shell("rm home/runs/*/f; touch ok");
  EXPECT_THAT(dagward({"retry", "1"}).err, HasSubstr("--without-files"));
}

TEST_F(TaskService, OldRunsLoseTheirFilesAndDeletedFoldersComeBack) {
  configure_with("retention: 1s");
  for (int count = 0; count < 22; ++count)
    run_job("echo text; mkdir -m 700 $DAGWARD_RUN_DIR/d; touch $DAGWARD_RUN_DIR/d/f");
  for (const char* folder : {"logs", "runs"})
    wait_until([&] { return std::ranges::distance(fs::directory_iterator(home() / folder)) == 20; });
  shell("rm -r home/logs home/runs home/tmp");
  EXPECT_EQ(run()["state"], "success");
  EXPECT_EQ(log("23"), "text\n");
}

TEST_F(TaskService, WhileASlowOneMakesAFolderAgainTheDaemonAnswersAndSendsNoAlert) {
  slow_starts_down();
  run_job("true");
  fs::remove_all(home() / "runs");
  wait_until([&] { return dagward({"status"}).out.contains("runs is not a folder"); });
  const std::string waiting = trigger();
  EXPECT_EQ(json({"show", waiting})["tasks"][0]["state"], "pending");
  fs::remove(box / "slow");
  EXPECT_EQ(wait(waiting)["state"], "success");
  EXPECT_THAT(daemon->err(), Not(HasSubstr("incident")));
}

TEST_F(TaskService, TheFirstAlertOfAFullDiskWaitsForASlowOneToFindTheLargestFolder) {
  slow_starts_down();
  run_job("head -c 2M /dev/urandom > $DAGWARD_RUN_DIR/file; false");
  configure_with(fmt::format("min_free_disk: 1000TiB\nchannels: {{pager: {{type: command, run: 'cat >> {}'}}}}",
                             (box / "alerts").string()));
  json({"reload"});
  EXPECT_THAT(dagward({"status"}).out, HasSubstr("below min_free_disk"));
  fs::remove(box / "slow");
  wait_until([&] { return box.read("alerts").contains("min_free_disk"); });
  EXPECT_THAT(box.read("alerts"), HasSubstr("DAGWARD_RUN_DIR of run 1"));
}

TEST_F(TaskService, ARestoreIsRefusedWhileATaskRuns) {
  json({"db", "backup", "backup"});
  begin_gated_task();
  stop();
  EXPECT_THAT(dagward({"db", "restore", "backup"}).err, HasSubstr("are still running"));
  open("g");
  wait_until([&] { return workers().empty(); });
  EXPECT_EQ(dagward({"db", "restore", "backup"}).status, 0);
}

TEST_F(TaskService, RootsTrialHasTheSecretsAndTheTasksAccount) {
  put_job("echo $(id -un) ${#LISTED}; ! cat $BOX/secrets/OTHER", "secrets: LISTED");
  const Exited tried = dagward({"try", "dags/job.yaml"});
  EXPECT_EQ(tried.status, 0) << tried;
  EXPECT_THAT(tried.out, AllOf(HasSubstr("nobody 12"), Not(HasSubstr("other-value"))));
}

}  // namespace
}  // namespace dagward::test
