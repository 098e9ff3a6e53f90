#include "pods/pod_site.hpp"

#include <thread>

namespace dagward::test {

void wait_for_cluster(const std::function<bool()>& condition, std::source_location where) {
  const SteadyTime deadline = os::now().steady + 4min;
  while (!condition()) {
    if (os::now().steady > deadline)
      throw std::runtime_error(fmt::format("waited in vain at {}:{}", where.file_name(), where.line()));
    std::this_thread::sleep_for(300ms);
  }
}

void expect_failure(const Json& task, const std::string& reason, const std::string& words) {
  EXPECT_EQ(task["state"], "failed") << task;
  EXPECT_EQ(task["reason"], reason) << task;
  EXPECT_THAT(task["cause"].dump(), HasSubstr(words)) << task;
}

void PodSite::SetUp() {
  ClusterSite::SetUp();
  if (IsSkipped()) return;
  box.write("shared/gate", "#!/bin/sh\n: > /shared/$1.reached\nuntil [ -e /shared/$1.open ]; do sleep 0.2; done\n");
  std::filesystem::permissions(box / "shared/gate", std::filesystem::perms::all);
  add_claim("shared");
  configure_cluster();
}

void PodSite::TearDown() {
  for (const std::string& name : volumes_) cluster->try_kubectl({"delete", "persistentvolume", name, "--wait=false"});
  ClusterSite::TearDown();
}

// The `restricted` level allows no `hostPath` in a pod, but a claim may lead to one.
void PodSite::add_claim(const std::string& name) {
  std::filesystem::create_directories(box / name);
  std::filesystem::permissions(box / name, std::filesystem::perms::all);
  cluster->apply(fmt::format(R"(
apiVersion: v1
kind: PersistentVolume
metadata: {{name: {0}}}
spec: {{accessModes: [ReadWriteMany], capacity: {{storage: 1Gi}}, hostPath: {{path: {1}}},
       claimRef: {{namespace: {2}, name: {3}}}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{name: {3}}}
spec: {{accessModes: [ReadWriteMany], resources: {{requests: {{storage: 1Gi}}}}, volumeName: {0}}}
)",
                             volumes_.emplace_back(cluster->name_space() + "-" + name), (box / name).string(),
                             cluster->name_space(), name));
  cluster->kubectl({"wait", "--for=jsonpath={.status.phase}=Bound", "persistentvolumeclaim", name, "--timeout=60s"});
}

void PodSite::configure_cluster(const std::string& keys, const std::string& settings) const {
  configure(fmt::format(R"(
kubernetes: {{kubeconfig: {}, init_image: '{}',
  pod: {{spec: {{volumes: [{{name: shared, persistentVolumeClaim: {{claimName: shared}}}}],
               containers: [{{name: task, volumeMounts: [{{name: shared, mountPath: /shared}}]}}]}}}},
  {}}}
{})",
                        cluster->kubeconfig().string(), kPodImage, keys, settings));
}

void PodSite::put_pods(const std::string& tasks, const std::string& keys) {
  put("job", fmt::format("{}\ndefaults: {{image: '{}', kubernetes: true, user: 1000, kill_grace: 2s}}\ntasks:\n{}",
                         keys, kPodImage, tasks));
}

void PodSite::await_gate(const std::string& name) const {
  wait_for_cluster([&] { return box.has("shared/" + name + ".reached"); });
}

std::string PodSite::await_why(const std::string& words, const std::string& run) const {
  std::string answer;
  wait_for_cluster([&] { return (answer = dagward({"why", run}).out).contains(words); });
  return answer;
}

Json PodSite::await_task(const std::string& id, const std::string& run) const {
  Json task;
  wait_for_cluster([&] { return has_ended((task = task_of(json({"show", run}), id))["state"].get<TaskState>()); });
  return task;
}

Json PodSite::pod_of(const std::string& task) const {
  for (const Json& pod : cluster->pods()) {
    if (pod["metadata"]["annotations"]["dagward/task"] == task) return pod;
  }
  return {};
}

void PodSite::await_no_pods() const {
  wait_for_cluster([&] { return cluster->pods().empty(); });
}

}  // namespace dagward::test
