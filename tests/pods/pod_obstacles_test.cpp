// Pods that cannot start, and pods that somebody ends.

#include "pods/pod_site.hpp"

namespace dagward::test {
namespace {

using PodObstacles = PodSite;

TEST_F(PodObstacles, APodThatCannotStartSaysWhyAtOnceAndInItsCause) {
  put_pods(R"(
  nowhere: {run: 'true', timeout: 20s, kubernetes: {pod: {spec: {nodeSelector: {disk: none}}}}}
  waiting: {run: 'true', kubernetes: {pod: {spec: {nodeSelector: {disk: none}}}}}
  imageless: {run: 'true', timeout: 45s, image: 'localhost/absent:1'}
  unmounted:
    run: 'true'
    timeout: 30s
    kubernetes:
      pod:
        spec:
          volumes: [{name: key, secret: {secretName: absent}}]
          containers: [{name: task, volumeMounts: [{name: key, mountPath: /key}]}]
  root: {run: 'true', user: 0}
  misspelt: {run: 'true', kubernetes: {pod: {spec: {nodeSelectr: {disk: ssd}}}}}
  elsewhere: {run: 'true', kubernetes: {namespace: default}}
)");
  start();
  trigger();
  await_why("its pod cannot be scheduled");
  expect_failure(await_task("root"), "start_error", "violates PodSecurity");
  expect_failure(await_task("misspelt"), "start_error", "unknown field");
  await_why("the image localhost/absent:1 cannot be pulled");
  expect_failure(await_task("nowhere"), "timeout", "didn't match Pod's node affinity/selector");
  expect_failure(await_task("elsewhere"), "start_error", "cannot list resource");
  expect_failure(await_task("unmounted"), "timeout", R"(secret \"absent\" not found)");
  expect_failure(await_task("imageless"), "start_error", "cannot be pulled");
  json({"cancel", "1"});
  EXPECT_EQ(await_task("waiting")["state"], "cancelled");
  await_no_pods();
}

TEST_F(PodObstacles, AFullQuotaIsAWaitThatUsesNoTimeout) {
  const auto set_quota = [&](const std::string& pods) {
    cluster->apply(
        fmt::format("{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: small}}, "
                    "spec: {{hard: {{pods: '{}', limits.memory: 1Gi, requests.cpu: '1'}}}}}}",
                    pods));
  };
  set_quota("0");
  put_pods(R"(
  work: {run: 'echo + >> /shared/marks; sleep 1; echo - >> /shared/marks', shards: 2, timeout: 10s, memory: 64MiB, cpu: 10m}
  huge: {run: 'true', memory: 2GiB, cpu: 10m}
  clock: {kubernetes: false, image: false, user: root, run: sleep 11}
)");
  start();
  trigger();
  await_why("it waits for room in the namespace: exceeded quota: small");
  EXPECT_EQ(await_task("clock")["state"], "success");
  set_quota("1");
  EXPECT_EQ(await_task("work[0]")["state"], "success");
  EXPECT_EQ(await_task("work[1]")["state"], "success");
  EXPECT_THAT(box.lines("shared/marks"), ElementsAre("+", "-", "+", "-"));
  EXPECT_EQ(task_of(json({"show", "1"}), "huge")["state"], "running");
  EXPECT_EQ(stop({"--cancel"}).status, 0);
  EXPECT_THAT(cluster->pods(), IsEmpty());
}

TEST_F(PodObstacles, ADeletedOrEvictedPodIsLostThoughItsTaskExitsWithZero) {
  put_pods(R"(
  deleted: {run: &polite 'trap "echo bye; exit 0" TERM; echo hello; /shared/gate $DAGWARD_TASK & wait'}
  forced: {run: *polite}
  evicted: {run: *polite}
  cancelled: {run: *polite}
)");
  start();
  trigger();
  for (const char* task : {"deleted", "forced", "evicted", "cancelled"}) await_gate(task);
  cluster->kubectl({"delete", "pod", pod_name_of("deleted"), "--wait=false"});
  cluster->kubectl({"delete", "pod", pod_name_of("forced"), "--wait=false", "--force", "--grace-period=0"});
  const std::string evicted = pod_name_of("evicted");
  const Json eviction{{"apiVersion", "policy/v1"}, {"kind", "Eviction"}, {"metadata", {{"name", evicted}}}};
  cluster->kubectl({"create", "--filename", box.write("eviction.json", eviction.dump()), "--raw",
                    fmt::format("/api/v1/namespaces/{}/pods/{}/eviction", cluster->name_space(), evicted)});
  expect_failure(await_task("deleted"), "lost", "its pod was deleted");
  expect_failure(await_task("forced"), "lost", "its pod was deleted");
  expect_failure(await_task("evicted"), "lost", "its pod was evicted");
  json({"cancel", "1"});
  EXPECT_EQ(await_task("cancelled")["state"], "cancelled");
  for (const char* task : {"deleted", "cancelled"})
    EXPECT_THAT(log("1", task), AllOf(StartsWith("hello\n"), HasSubstr("bye\n")));
  await_no_pods();
}

}  // namespace
}  // namespace dagward::test
