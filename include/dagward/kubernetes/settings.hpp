#pragma once

#include <memory>
#include <string>

#include "dagward/os/file.hpp"

namespace dagward::kubernetes {

/// Where a cluster is, and how to sign in to it. Two are equal if they come from the same source and lead to the same
/// server. Their credentials may differ, since a client reads those again by itself.
class Access {
 public:
  /// With no `kubeconfig`, it takes the service account of the pod that this process runs in. It blocks.
  static Result<Access> read(const os::Path& kubeconfig, const std::string& context);

  [[nodiscard]] const std::string& server() const;
  /// The namespace of the kubeconfig's context, or of this process's pod.
  [[nodiscard]] const std::string& name_space() const;
  bool operator==(const Access& other) const;

  struct Details;
  [[nodiscard]] const Details& details() const { return *details_; }

 private:
  explicit Access(std::shared_ptr<const Details> details) : details_(std::move(details)) {}

  std::shared_ptr<const Details> details_;
};

/// The configuration's `kubernetes`.
struct Settings {
  os::Path kubeconfig;
  std::string context;
  std::string name_space;
  int max_pods = 100;
  std::string pod;         ///< What to merge into every pod, as a JSON object, or empty.
  std::string run_volume;  ///< The name of the claim that holds the runs' folders, or empty.
  std::string init_image = "busybox:1.37";
  /// What `kubeconfig` and `context` led to when the configuration was read.
  Result<Access> access = std::unexpected("");

  bool operator==(const Settings&) const = default;
};

}  // namespace dagward::kubernetes
