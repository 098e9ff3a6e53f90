#pragma once

#include "support/cluster.hpp"

namespace dagward::test {

/// A site whose daemon can run pods.
///
/// Every pod has the folder `shared` of the test at /shared. `/shared/gate NAME` holds a task until the test calls
/// `open_gate(NAME)`.
class PodSite : public ClusterSite {
 protected:
  using ClusterSite::ClusterSite;

  void SetUp() override;
  void TearDown() override;

  /// `keys` are more keys under `kubernetes`, in flow style, and `settings` more lines of the configuration.
  void configure_cluster(const std::string& keys = "", const std::string& settings = "") const;
  /// Makes a claim of this name for the test's folder of that name.
  void add_claim(const std::string& name);
  /// Writes the DAG `job`. Its tasks run as pods with a uid, unless they say otherwise.
  void put_pods(const std::string& tasks, const std::string& keys = "");

  void await_gate(const std::string& name) const;
  void open_gate(const std::string& name) const { box.write("shared/" + name + ".open", ""); }
  /// Waits until `why` has these words, and returns all that it says.
  std::string await_why(const std::string& words, const std::string& run = "1") const;
  /// Waits until the task has ended, and returns it.
  Json await_task(const std::string& id, const std::string& run = "1") const;
  /// Returns the task's pod, or null if it has none.
  [[nodiscard]] Json pod_of(const std::string& task) const;
  [[nodiscard]] std::string pod_name_of(const std::string& task) const {
    return pod_of(task).at("metadata").at("name");
  }
  void await_no_pods() const;

 private:
  Words volumes_;
};

/// Waits as `wait_until` does, but for longer, and with pauses that leave the cluster its share of the cores.
void wait_for_cluster(const std::function<bool()>& condition,
                      std::source_location where = std::source_location::current());

/// Checks that the task has failed for this reason, with these words in its cause.
void expect_failure(const Json& task, const std::string& reason, const std::string& words);

}  // namespace dagward::test
