#pragma once

#include "support/site.hpp"

namespace dagward::test {

/// BusyBox, whose user is root. The top of tests/kubernetes/cluster lists the other images.
inline constexpr const char* kPodImage = "localhost/busybox:test";

/// A namespace of the test's own in the cluster that `DAGWARD_TEST_CLUSTER` names. It enforces the `restricted` Pod
/// Security level. While the object lives, the thread that made it is in the cluster's network, and so are the threads
/// and processes that this starts.
class Cluster {
 public:
  /// A test that stops the API server must be `Alone`, and so must all but one of those that use the second node. The
  /// name of its fixture ends in `Alone`, so that ctest runs nothing beside it.
  enum class Use : std::uint8_t { Shared, Alone };

  /// Returns why there is no cluster to use, or nothing if there is one.
  static std::optional<std::string> why_absent();

  Cluster(const Sandbox& box, Use use);
  /// Removes the namespace, and undoes what was done to the API server and the second node.
  ~Cluster();
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  [[nodiscard]] const std::string& name_space() const { return name_space_; }
  /// That of the service account in packaging/kubernetes/rbac.yaml. Its context has the namespace.
  [[nodiscard]] const os::Path& kubeconfig() const { return kubeconfig_; }
  /// The administrator's, which has a client certificate.
  [[nodiscard]] static os::Path admin_kubeconfig();

  /// Runs kubectl as the administrator, in the namespace. `try_kubectl` does not throw if that fails.
  Exited try_kubectl(Words arguments) const;
  std::string kubectl(Words arguments) const;
  void apply(const std::string& yaml) const;
  /// The namespace's pods, as a list.
  [[nodiscard]] Json pods() const;

  void stop_api_server();
  void start_api_server();
  void restart_api_server();

  /// Starts the node `second`. Only a pod that asks for it runs there, as one with `kOnSecondNode` does.
  void add_second_node();
  static constexpr const char* kOnSecondNode =
      "{spec: {nodeSelector: {kubernetes.io/hostname: second}, tolerations: [{key: second, operator: Exists}]}}";
  /// Drops all packets to and from the node, whose pods go on. The cluster finds it not ready after about 15 s.
  void cut_second_node();
  void join_second_node();

 private:
  void disrupt(const std::string& command);
  void remove_namespace() const;

  const Sandbox& box_;
  Use use_;
  os::Fd lock_;
  os::Fd own_network_;
  std::string name_space_;
  os::Path kubeconfig_;
  bool is_disrupted_ = false;
};

/// A site whose daemon runs in the cluster's network. The test is skipped where there is no cluster.
class ClusterSite : public Site {
 protected:
  explicit ClusterSite(Cluster::Use use = Cluster::Use::Shared) : use_(use) {}

  void SetUp() override;
  void TearDown() override;

  std::optional<Cluster> cluster;

 private:
  Cluster::Use use_;
};

}  // namespace dagward::test
