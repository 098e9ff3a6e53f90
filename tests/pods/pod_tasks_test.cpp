// What holds for a task on the machine holds in a pod.

#include <csignal>

#include "dagward/model/text.hpp"
#include "pods/pod_site.hpp"
#include "support/receiver.hpp"
#include "support/two_accounts.hpp"

namespace dagward::test {
namespace {

using PodTasks = PodSite;

TEST_F(PodTasks, ValuesSecretsLogsAndReportsArriveAsTheyAre) {
  env["TOKEN"] = "hunter2-$(A)-$$";
  configure_cluster("", "env: {STAGE: test}");
  put_pods(R"(
  work:
    user: 1234:5678
    workdir: /bin
    memory: 64MiB
    cpu: 10m
    secrets: [TOKEN]
    cursor: {}
    env: {A: a, VALUE: '$(A) $$ $$(A)'}
    run: |
      echo "$VALUE $STAGE $TOKEN ${#TOKEN}"; id -u; id -g; pwd
      echo "$PATH ${DAGWARD_HOME-none}"
      printf 'checkpoint=5\nprogress=half\n' >> $DAGWARD_OUTPUT
      /shared/gate work
      printf 'cursor=9\nrows=7\n' >> $DAGWARD_OUTPUT
  listed: {run: [echo, '$(A)', '$$'], env: {A: a}}
  flood: {run: 'for burst in 1 2 3 4; do seq 300001; sleep 1; done'}
  here: {kubernetes: false, image: false, user: root, needs: work, run: [echo, '${{ tasks.work.rows }}']}
)");
  start();
  trigger();
  await_gate("work");
  const std::string printed = "$(A) $$ $$(A) test *** 15\n1234\n5678\n/bin\n/bin none\n";
  wait_until([&] { return log() == printed && dagward({"cursor", "get", "job"}).out == "5\n"; });
  EXPECT_EQ(task_of(json({"show", "1"}), "work")["outputs"]["progress"], "half");
  const Json pod = pod_of("work");
  EXPECT_THAT(pod.dump(), AllOf(Not(HasSubstr("hunter2")), Not(HasSubstr("STAGE")), Not(HasSubstr("/shared/gate"))));
  EXPECT_EQ(pod["spec"]["containers"][0]["resources"],
            Json::parse(R"({"limits": {"memory": "67108864"}, "requests": {"cpu": "10m", "memory": "67108864"}})"));
  EXPECT_EQ(cluster->kubectl({"logs", pod_name_of("work"), "--container=task"}), "");
  open_gate("work");

  const Json ended = wait("1");
  EXPECT_EQ(ended["state"], "success") << ended;
  EXPECT_EQ(log(), printed);
  EXPECT_EQ(log("1", "listed"), "$(A) $$\n");
  EXPECT_EQ(log("1", "here"), "7\n");
  EXPECT_EQ(dagward({"cursor", "get", "job"}).out, "9\n");
  std::string burst;
  for (int line = 1; line <= 300'001; ++line) burst += std::to_string(line) + '\n';
  EXPECT_TRUE(log("1", "flood") == burst + burst + burst + burst);
  const Json attempt = task_of(ended, "work")["attempts"][0];
  EXPECT_GT(attempt["peak_memory_bytes"], 0);
  EXPECT_THAT(attempt["image_digest"].dump(), StartsWith("\"sha256:"));
  await_no_pods();
}

TEST_F(PodTasks, EachKindOfFailureHasItsReasonAndCause) {
  put_pods(R"(
  crash: {run: 'echo "ValueError: no such table"; echo bye; exit 3'}
  empty: {run: 'echo rows=0 >> $DAGWARD_OUTPUT', expect: {rows: {min: 1}}}
  matched: {run: 'echo CAPTCHA; sleep 1000', fail_if_log_matches: CAPTCHA}
  stalled: {run: 'sleep 1000', stall_timeout: 1s}
  slow: {run: 'trap "echo asked" TERM; while :; do sleep 1 & wait $! || :; done', timeout: 20s}
  greedy: {run: 'tail /dev/zero', memory: 48MiB}
  secretless: {run: 'true', secrets: [ABSENT]}
)");
  start();
  const Json ended = run();
  expect_failure(task_of(ended, "crash"), "exit", "ValueError: no such table");
  expect_failure(task_of(ended, "empty"), "expectation", "rows");
  expect_failure(task_of(ended, "matched"), "log_match", "CAPTCHA");
  expect_failure(task_of(ended, "stalled"), "stalled", "no progress");
  expect_failure(task_of(ended, "slow"), "timeout", "it passed its timeout of 20s");
  EXPECT_THAT(log("1", "slow"), HasSubstr("asked"));
  EXPECT_EQ(task_of(ended, "slow")["attempts"][0]["signal"], SIGKILL);
  expect_failure(task_of(ended, "greedy"), "memory", "48MiB");
  expect_failure(task_of(ended, "secretless"), "start_error", "ABSENT");
  EXPECT_THAT(dagward({"why", "1"}).out, HasSubstr("ValueError: no such table"));
  await_no_pods();
}

TEST_F(PodTasks, TheAlertHasTheRootCauseAndNoSecret) {
  const Receiver hook;
  env["TOKEN"] = "hunter2-hunter2";
  configure_cluster("", fmt::format("channels: {{hook: {{type: webhook, url: '{}'}}}}", hook.url()));
  put_pods(R"(
  work:
    secrets: [TOKEN]
    run: |
      printf 'Traceback (most recent call last):\n  File "load.py", line 1, in <module>\nKeyError: %s\n' $TOKEN
      seq 50; exit 3
)");
  start();
  EXPECT_EQ(run()["state"], "failed");
  wait_until([&] { return !hook.bodies().empty(); });
  EXPECT_EQ(hook.bodies()[0]["cause"], "KeyError: ***");
  EXPECT_THAT(hook.bodies()[0].dump(), Not(HasSubstr("hunter2")));
  await_no_pods();
}

using PodTasksWithTwoAccounts = WithTwoAccounts<PodSite>;

TEST_F(PodTasksWithTwoAccounts, RunBesideLocalTasksThatCannotReadTheKubeconfig) {
  put_pods(R"(
  work: {run: echo in the pod}
  here: {kubernetes: false, image: false, user: nobody, needs: work, run: '! cat $BOX/kubeconfig'}
)");
  separate_accounts();
  shell(fmt::format("chown {} kubeconfig; chmod 644 kubeconfig", owner.uid));
  start_daemon();
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("every task can read " + cluster->kubeconfig().string()));
  shell("chmod 600 kubeconfig");
  const Json ended = run();
  EXPECT_EQ(ended["state"], "success") << ended;
  EXPECT_EQ(log(), "in the pod\n");
  await_no_pods();
}

TEST_F(PodTasks, AnImageOfRootGetsAUidAndSidecarsHoldNothingUp) {
  put("job", fmt::format(R"(
x-sidecar: &sidecar
  image: '{0}'
  command: [sleep, '1000']
  securityContext: {{runAsUser: 2000, runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {{drop: [ALL]}}}}
tasks:
  work:
    image: '{0}'
    run: id -u; test ! -e /var/run/secrets; echo $FROM_POD > /scratch/file; cat /scratch/file
    kubernetes:
      pod:
        spec:
          volumes: [{{name: scratch, emptyDir: {{}}}}]
          initContainers: [{{<<: *sidecar, name: native, restartPolicy: Always}}]
          containers:
            - {{<<: *sidecar, name: plain}}
            - {{name: task, env: [{{name: FROM_POD, value: merged}}], volumeMounts: [{{name: scratch, mountPath: /scratch}}]}}
  again: {{image: '{0}', kubernetes: true, needs: work, run: id -u}}
)",
                         kPodImage));
  start();
  const Json ended = run();
  EXPECT_EQ(ended["state"], "success") << ended;
  EXPECT_EQ(log(), "65532\nmerged\n");
  EXPECT_EQ(log("1", "again"), "65532\n");
  // Only the first task's pod was made twice.
  EXPECT_THAT(split_words(cluster->kubectl({"get", "events", "--field-selector=reason=Scheduled", "--output=name"})),
              SizeIs(3));
  await_no_pods();
}

TEST_F(PodTasks, AnImageKeepsItsOwnUserByNumberOrByName) {
  put("job", R"(
defaults: {kubernetes: true}
tasks: {numbered: {image: 'localhost/numbered:test', run: id -u}, named: {image: 'localhost/named:test', run: id -u}}
)");
  start();
  const Json ended = run();
  EXPECT_EQ(ended["state"], "success") << ended;
  EXPECT_EQ(log("1", "numbered"), "1500\n");
  EXPECT_EQ(log("1", "named"), "1600\n");
  await_no_pods();
}

TEST_F(PodTasks, TheRunVolumeIsSharedAndIsClearedWithTheLogsWhenARunExpires) {
  add_claim("runs");
  configure_cluster("run_volume: runs", "retention: 1s");
  put_pods(R"(
  first: {run: 'echo left > $DAGWARD_RUN_DIR/note'}
  work: {needs: first, user: 2000, run: 'cat $DAGWARD_RUN_DIR/note'}
)");
  start();
  EXPECT_EQ(run()["state"], "success");
  EXPECT_EQ(log(), "left\n");
  const os::Path folder = std::filesystem::directory_iterator(box / "runs")->path();
  EXPECT_TRUE(exists(home() / "pod-logs" / folder.filename()));

  // A DAG keeps its last 20 runs, however old.
  put_job("true");
  for (int count = 0; count < 20; ++count) run();
  wait_until([&] { return exists(home() / "run-volume/expired") && !is_empty(home() / "run-volume/expired"); });
  wait_until([&] { return is_empty(home() / "pod-logs"); });
  put_pods("  work: {run: 'echo kept > $DAGWARD_RUN_DIR/note'}");
  EXPECT_EQ(run()["state"], "success");
  await_no_pods();
  EXPECT_FALSE(exists(folder));
  EXPECT_FALSE(is_empty(box / "runs"));
  EXPECT_TRUE(is_empty(home() / "run-volume/expired"));
}

}  // namespace
}  // namespace dagward::test
