// The manifests in packaging/kubernetes, against a real API server.

#include "support/cluster.hpp"

namespace dagward::test {
namespace {

using Manifests = ClusterSite;

TEST_F(Manifests, GiveTheDaemonAPodThatTheRestrictedLevelAdmits) {
  cluster->kubectl({"create", "--validate=strict", "--filename", SOURCE_DIR "/packaging/kubernetes/daemon.yaml"});
  // The level is enforced only when the StatefulSet's controller makes the pod.
  wait_until([&] { return !cluster->pods().empty(); });
  EXPECT_EQ(cluster->pods().at(0)["spec"]["serviceAccountName"], "dagward");
  cluster->kubectl({"delete", "statefulset", "dagward"});
}

TEST_F(Manifests, GiveTheDaemonNoRightBeyondItsPods) {
  const auto may = [&](const char* verb, const char* resource) {
    const std::string subject = fmt::format("--as=system:serviceaccount:{}:dagward", cluster->name_space());
    return cluster->try_kubectl({"auth", "can-i", subject, verb, resource}).status == 0;
  };
  wait_until([&] { return may("create", "pods"); });
  EXPECT_FALSE(may("get", "secrets"));
  EXPECT_FALSE(may("get", "nodes"));
  EXPECT_FALSE(may("update", "pods"));
}

}  // namespace
}  // namespace dagward::test
