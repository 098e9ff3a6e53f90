// The API client against a real API server and kubelet.

#include "support/api_caller.hpp"
#include "support/cluster.hpp"

namespace dagward::test {
namespace {

class RealApi : public ClusterSite {
 protected:
  using ClusterSite::ClusterSite;

  void TearDown() override {
    caller.reset();
    ClusterSite::TearDown();
  }

  ApiCaller& connect() { return caller.emplace(kubernetes::AccessSource{.kubeconfig = cluster->kubeconfig()}, limits); }
  [[nodiscard]] std::string path(const std::string& pod = "") const {
    return kubernetes::pods_path(cluster->name_space(), pod);
  }

  static Json sleeper(const std::string& name) {
    Json pod = Json::parse(R"({"metadata": {"labels": {"app": "x"}}, "spec": {"terminationGracePeriodSeconds": 1,
      "securityContext": {"runAsNonRoot": true, "runAsUser": 1000, "seccompProfile": {"type": "RuntimeDefault"}},
      "containers": [{"name": "task", "command": ["sleep", "600"],
                      "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}]}})");
    pod["metadata"]["name"] = name;
    pod["spec"]["containers"][0]["image"] = kPodImage;
    return pod;
  }

  void start_pod(const Json& pod) {
    ASSERT_TRUE(caller->create(path(), pod));
    wait_until([&] {
      return caller->get(path(pod["metadata"]["name"].get<std::string>())).value()["status"]["phase"] == "Running";
    });
  }

  ApiCaller::Command& shell(const std::string& script) {
    return caller->exec({cluster->name_space(), "a", "task", {"sh", "-c", script}});
  }

  kubernetes::ClientLimits limits;
  std::optional<ApiCaller> caller;
};

TEST_F(RealApi, MakesWatchesEntersAndRemovesAPod) {
  connect().watch(cluster->name_space());
  EXPECT_THAT(caller->news_until("in step"), SizeIs(1));
  start_pod(sleeper("a"));
  caller->news_until("pod a");
  EXPECT_EQ(caller->create(path(), sleeper("a")).error().reason, "AlreadyExists");
  Json unrestricted = sleeper("b");
  unrestricted["spec"].erase("securityContext");
  EXPECT_THAT(caller->create(path(), unrestricted).error().message, HasSubstr("violates PodSecurity \"restricted"));
  EXPECT_EQ(caller->get("/api/v1/nodes").error().reason, "Forbidden");
  EXPECT_TRUE(ApiCaller({.kubeconfig = Cluster::admin_kubeconfig()}).get("/api/v1/nodes"));

  std::string bytes(3 * kMiB, '\0');
  std::ranges::generate(bytes, [dice = std::minstd_rand()]() mutable { return static_cast<char>(dice()); });
  auto& echo = shell(fmt::format("head -c {}; echo done >&2; exit 3", bytes.size()));
  caller->on_loop([&] { echo.stream->write(bytes); });
  EXPECT_EQ(caller->end_of(echo), 3);
  EXPECT_TRUE(echo.output == bytes) << echo.output.size();
  EXPECT_EQ(echo.error_output, "done\n");
  EXPECT_THAT(caller->end_of(caller->exec({cluster->name_space(), "a", "task", {"absent"}})).error().message,
              HasSubstr("not found"));

  const Json labelled =
      caller->patch(path("a"), kubernetes::PatchType::Merge, {{"metadata", {{"labels", {{"b", "c"}}}}}}).value();
  EXPECT_EQ(labelled["metadata"]["labels"]["b"], "c");
  EXPECT_EQ(caller->remove(path("a"), {{"preconditions", {{"uid", "another"}}}}).error().reason, "Conflict");
  ASSERT_TRUE(caller->remove(path("a"), Json::object()));
  EXPECT_EQ(caller->news_until("gone").back(), "gone a " + labelled["metadata"]["uid"].get<std::string>());
  EXPECT_EQ(caller->end_of(shell("true")).error().status, 404);
}

class RealApiAlone : public RealApi {
 protected:
  RealApiAlone() : RealApi(Cluster::Use::Alone) {}
};

TEST_F(RealApiAlone, AWatchOutlivesTheServerAndAStreamNoticesASilentNode) {
  limits.silence = 6s;
  connect().watch(cluster->name_space());
  caller->news_until("in step");
  cluster->stop_api_server();
  caller->news_until("out of step");
  EXPECT_EQ(caller->create(path(), sleeper("a")).error().kind, kubernetes::ApiFailure::Kind::NotSent);
  cluster->start_api_server();

  cluster->add_second_node();
  Json pod = sleeper("a");
  pod["spec"]["nodeName"] = "second";
  start_pod(pod);
  caller->news_until("pod a");
  const auto& command = shell("echo here; sleep 600");
  caller->await([&] { return command.output == "here\n"; });
  cluster->cut_second_node();
  EXPECT_THAT(caller->end_of(command).error().message, EndsWith("nothing came for 6s"));
}

}  // namespace
}  // namespace dagward::test
