// Pods outlive the daemon and the database, and belong to one home.

#include <csignal>

#include "pods/pod_site.hpp"

namespace dagward::test {
namespace {

class PodRecovery : public PodSite {
 protected:
  static constexpr const char* kCounted =
      "echo $DAGWARD_TASK >> /shared/starts; echo before; /shared/gate $DAGWARD_TASK; echo after; "
      "echo rows=7 >> $DAGWARD_OUTPUT; : > /shared/$DAGWARD_TASK.done";

  void await_done(const std::string& task) const {
    wait_for_cluster([&] { return box.has("shared/" + task + ".done"); });
  }
};

TEST_F(PodRecovery, WhatHappensWhileNoDaemonRunsIsFoundByTheNext) {
  put_pods(fmt::format(R"(
  ends: {{run: '{0}'}}
  goes_on: {{run: '{0}'}}
  deleted: {{run: '{0}'}}
  expires: {{run: 'trap ": > /shared/expires.done; exit 0" TERM; /shared/gate expires & wait', timeout: 15s}}
)",
                       kCounted));
  start();
  trigger();
  for (const char* task : {"ends", "goes_on", "deleted", "expires"}) await_gate(task);
  kill_daemon(SIGKILL);
  open_gate("ends");
  cluster->kubectl({"delete", "pod", pod_name_of("deleted"), "--wait=false"});
  await_done("ends");
  await_done("expires");

  start();
  EXPECT_EQ(await_task("ends")["outputs"]["rows"], "7");
  expect_failure(await_task("expires"), "timeout", "15s");
  expect_failure(await_task("deleted"), "lost", "its pod was deleted");
  EXPECT_EQ(stop().status, 0);
  start();
  open_gate("goes_on");
  EXPECT_EQ(stop({"--drain"}).status, 0);
  EXPECT_THAT(cluster->pods(), IsEmpty());
  start();
  for (const char* task : {"ends", "goes_on"}) {
    EXPECT_EQ(await_task(task)["state"], "success");
    EXPECT_EQ(log("1", task), "before\nafter\n");
  }
  EXPECT_THAT(box.lines("shared/starts"), UnorderedElementsAre("ends", "goes_on", "deleted"));
}

TEST_F(PodRecovery, AResultFromBeforeTheRunsDeadlineCountsAfterIt) {
  put_pods(fmt::format("  work: {{run: '{}'}}", kCounted), "timeout: 45s");
  start();
  trigger();
  const SteadyTime deadline = os::now().steady + 45s;
  await_gate("work");
  kill_daemon(SIGKILL);
  open_gate("work");
  wait_for_cluster([&] { return os::now().steady > deadline; });
  start();
  EXPECT_EQ(wait("1")["state"], "success");
}

TEST_F(PodRecovery, NoJobIsSentWithoutTheDatabaseAndAResultWaitsForIt) {
  Postgres& database = use_external_database();
  put_pods(fmt::format(R"(
  ends: {{run: '{0}'}}
  late: {{run: '{0}', kubernetes: {{pod: {{spec: {{schedulingGates: [{{name: test}}]}}}}}}}}
)",
                       kCounted));
  start();
  trigger();
  await_gate("ends");
  database.stop();
  wait_until([&] { return daemon->err().contains("the database is unavailable"); });
  open_gate("ends");
  open_gate("late");
  cluster->kubectl(
      {"patch", "pod", pod_name_of("late"), "--type=merge", R"(--patch={"spec": {"schedulingGates": null}})"});
  cluster->kubectl({"wait", "--for=condition=Ready", "pod", pod_name_of("late"), "--timeout=120s"});
  await_done("ends");
  EXPECT_THAT(cluster->pods(), SizeIs(2));
  EXPECT_THAT(box.lines("shared/starts"), ElementsAre("ends"));
  database.start();
  wait_for_cluster([&] { return dagward({"wait", "1"}).status == 0; });
  EXPECT_THAT(box.lines("shared/starts"), ElementsAre("ends", "late"));
  await_no_pods();
}

TEST_F(PodRecovery, APodThatTheDatabaseDoesNotListIsStoppedAndRemoved) {
  put_pods("  work: {run: 'trap \": > /shared/work.done\" TERM; /shared/gate work & wait'}");
  start();
  json({"db", "backup", box / "backup"});
  trigger();
  await_gate("work");
  stop();
  EXPECT_EQ(dagward({"db", "restore", box / "backup"}).status, 0);
  start();
  await_done("work");
  await_no_pods();
}

TEST_F(PodRecovery, ARestoreElsewhereNamesThePodsHoldsTheirRetriesAndEndsTheirIncidents) {
  put_pods("  work: {run: /shared/gate work}");
  start();
  trigger();
  await_gate("work");
  const std::string pod = cluster->name_space() + "/" + pod_name_of("work");
  const std::string configured = box.read("home/config.yaml");
  stop();
  configure("");
  start();
  wait_until([&] { return dagward({"incidents"}).out.contains("cannot reach the pod"); });
  json({"db", "backup", box / "backup"});
  stop();

  box.write("other/config.yaml", configured);
  env["DAGWARD_HOME"] = box / "other";
  EXPECT_THAT(dagward({"db", "restore", box / "backup"}).out, HasSubstr("may still be running, among them " + pod));
  start();
  expect_failure(await_task("work"), "lost", pod + " may still have been running");
  const Exited retried = dagward({"retry", "1", "--without-files"});
  EXPECT_EQ(retried.status, 1);
  EXPECT_THAT(retried.err, HasSubstr(pod + " may still be running"));
  EXPECT_THAT(dagward({"incidents"}).out, Not(HasSubstr("cannot reach the pod")));
}

TEST_F(PodRecovery, AnotherInstallationAndACopyOfTheHomeLeaveAPodAlone) {
  put_pods(fmt::format("  work: {{run: '{}'}}", kCounted));
  start();
  trigger();
  await_gate("work");
  const std::string name = pod_name_of("work");
  stop();

  ASSERT_EQ(run_program({"cp", "-a", home(), box / "copy"}).status, 0);
  env["DAGWARD_HOME"] = box / "copy";
  start();
  await_why("was made from another home, and is left alone");
  json({"cancel", "1"});
  stop();

  box.write("other/config.yaml", box.read("home/config.yaml"));
  env["DAGWARD_HOME"] = box / "other";
  put_pods("  work: {run: echo other}");
  start();
  EXPECT_EQ(run()["state"], "success");
  EXPECT_EQ(log(), "other\n");
  stop({"--drain"});
  EXPECT_EQ(pod_name_of("work"), name);
  EXPECT_FALSE(pod_of("work")["metadata"].contains("deletionTimestamp"));

  env["DAGWARD_HOME"] = home();
  start();
  open_gate("work");
  EXPECT_EQ(wait("1")["state"], "success");
  EXPECT_EQ(log(), "before\nafter\n");
  await_no_pods();
}

TEST_F(PodRecovery, AConfigurationWithoutTheClusterLosesNoPod) {
  put_pods(fmt::format("  work: {{run: '{}'}}", kCounted));
  start();
  trigger();
  await_gate("work");
  configure_cluster("max_pods: 5");
  json({"reload"});
  configure("");
  EXPECT_THAT(dagward({"reload"}).err, HasSubstr("'kubernetes' was removed while tasks run as pods"));
  stop();
  start();
  await_why("the configuration no longer has the 'kubernetes' of its pod");
  configure_cluster();
  json({"reload"});
  open_gate("work");
  EXPECT_EQ(wait("1")["state"], "success");
  await_no_pods();

  configure("");
  json({"reload"});
  expect_failure(run()["tasks"][0], "start_error", "kubernetes");
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("tasks of job run as pods, but the configuration names no cluster"));
}

}  // namespace
}  // namespace dagward::test
