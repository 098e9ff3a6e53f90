#include "dagfile/checking.hpp"
#include "dagward/model/json.hpp"

namespace dagward::test {
namespace {

std::string pod_task(const std::string& keys) { return "tasks:\n  a:\n    image: alpine\n    run: x\n    " + keys; }

TEST(PodKeysOfATask, OneLineMovesATaskToTheCluster) {
  EXPECT_EQ(valid(pod_task("kubernetes: true")).tasks[0].extras->kubernetes, PodKeys());
  EXPECT_EQ(valid(pod_task("kubernetes: false")).tasks[0].extras->kubernetes, std::nullopt);
  EXPECT_EQ(valid(pod_task("kubernetes: {namespace: batch}")).tasks[0].extras->kubernetes, PodKeys{"batch"});
}

TEST(PodKeysOfATask, CpuIsInCoresOrThousandths) {
  for (const auto& [text, millicores] : {std::pair("2", 2000), {"0.5", 500}, {"500m", 500}, {"0.007", 7}})
    EXPECT_EQ(valid(pod_task(fmt::format("kubernetes: true\n    cpu: {}", text))).tasks[0].millicores, millicores);
  for (const char* text : {"0", "-1", "2 cores", "500M", "1e9", "[1]"})
    EXPECT_THAT(mistakes(pod_task(fmt::format("kubernetes: true\n    cpu: {}", text))), says("number of cores"))
        << text;
  EXPECT_THAT(mistakes(pod_task("cpu: 1")), one_mistake("5:5", "is for a task with 'kubernetes'"));
}

TEST(PodKeysOfATask, ThePodHasTheTypesThatKubernetesWants) {
  const Dag dag = valid(pod_task(R"(kubernetes:
      pod:
        metadata: {labels: {tier: 1, batch: true}}
        spec:
          enableServiceLinks: no
          serviceAccountName: "007"
          volumes: [{name: keys, secret: {secretName: keys, defaultMode: 0440}}]
          tolerations: [{key: spot, value: true, tolerationSeconds: 60}]
)"));
  EXPECT_EQ(Json::parse(dag.tasks[0].extras->kubernetes->pod), Json::parse(R"({
    "metadata": {"labels": {"tier": "1", "batch": "true"}},
    "spec": {"enableServiceLinks": false, "serviceAccountName": "007",
             "volumes": [{"name": "keys", "secret": {"secretName": "keys", "defaultMode": 288}}],
             "tolerations": [{"key": "spot", "value": "true", "tolerationSeconds": 60}]}})"));
}

TEST(PodKeysOfATask, AFieldThatIsDagwardsIsRefusedWhereItStands) {
  EXPECT_THAT(mistakes(pod_task("kubernetes:\n      pod:\n        spec: {restartPolicy: Always}")),
              one_mistake("7:16", "restartPolicy"));
  EXPECT_THAT(mistakes(pod_task("kubernetes: {pod: {spec: {hostname: '${{ run.id }}'}}}")), SizeIs(1));
}

TEST(PodKeysOfATask, ThePodCannotUndoAKeyOrSeemToReadASecret) {
  const auto with = [](const std::string& key, const std::string& container) {
    return mistakes(pod_task(key + "\n    kubernetes: {pod: {spec: {containers: [{name: task, " + container + "}]}}}"));
  };
  EXPECT_THAT(with("memory: 64MiB", "resources: {limits: {memory: 1Gi}}"), says("are one setting"));
  EXPECT_THAT(with("cpu: 1", "resources: {requests: {cpu: 2}}"), says("are one setting"));
  EXPECT_THAT(with("user: 1000", "securityContext: {runAsUser: 0}"), says("are one setting"));
  EXPECT_THAT(with("memory: 64MiB", "resources: {requests: {memory: 16Mi}, limits: {cpu: 2}}"), IsEmpty());
  EXPECT_THAT(with("", "env: [{name: A, value: '${TOKEN}'}]"), says("use the task's 'secrets'"));
}

TEST(PodKeysOfATask, WhatAPodCannotDoIsRefused) {
  EXPECT_THAT(mistakes("tasks: {a: {run: x, kubernetes: true}}"), says("needs an 'image'"));
  EXPECT_THAT(mistakes("tasks: {a: {image: alpine, kubernetes: true}}"), says("needs a 'run'"));
  EXPECT_THAT(mistakes(pod_task("kubernetes: true\n    volumes: ./a:/a")), says("this machine's 'volumes'"));
  EXPECT_THAT(mistakes(pod_task("kubernetes: true\n    container_args: --init")), says("no 'container_args'"));
  EXPECT_THAT(mistakes(pod_task("kubernetes: true\n    user: app")), says("must be in digits"));
  EXPECT_THAT(mistakes(pod_task("kubernetes: true\n    user: '1000:1000'")), IsEmpty());
}

TEST(PodKeysOfATask, DefaultsApplyOnlyToTasksThatStartSomething) {
  const Dag dag = valid(R"(
defaults: {image: alpine, kubernetes: {namespace: batch}, cpu: 1}
tasks:
  pod: {run: x, kubernetes: {pod: {spec: {priorityClassName: low}}}}
  local: {run: x, kubernetes: false}
  ask: {approval: Go}
  call: {dag: other}
)");
  EXPECT_EQ(dag.tasks[0].extras->kubernetes->name_space, "batch");
  for (const Task& task : std::span(dag.tasks).subspan(1)) {
    EXPECT_EQ(task.extras->kubernetes, std::nullopt) << task.id;
    EXPECT_EQ(task.millicores, 0) << task.id;
  }
}

TEST(PodKeysOfATask, APodAndALocalTaskCannotShareTheRunsFolder) {
  EXPECT_THAT(mistakes(R"(tasks:
  fetch: {run: ./fetch "$DAGWARD_RUN_DIR"}
  load: {needs: fetch, image: alpine, kubernetes: true, run: ./load "$DAGWARD_RUN_DIR"})"),
              one_mistake("3:3", "not the same folder"));
}

}  // namespace
}  // namespace dagward::test
