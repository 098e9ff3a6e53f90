#pragma once

#include <map>

#include "kubernetes/pod/pod_status.hpp"

namespace dagward::kubernetes {

/// Learns which images need a uid. A pod that must not run as root starts only if its user is a number other than 0.
/// A uid in the pod would override that of every image and of the cluster, and only the kubelet sees the image. So a
/// pod is first made with none, and made again if the kubelet refuses it.
class ImageUsers {
 public:
  enum class Verdict : std::uint8_t {
    Undecided,
    Keep,
    Replace,
    LookUp  ///< The pod runs, and its image has the uid of the user that `name_to_look_up` gives.
  };

  [[nodiscard]] bool is_known(const std::string& image) const { return images_.contains(image); }
  /// The uid for the image's next pod.
  [[nodiscard]] std::optional<std::int64_t> uid_for(const std::string& image) const;

  /// Learns from a pod whose user is left to its image. `was_refused` says that the kubelet has refused an earlier pod
  /// of the same attempt, so that what is known of the image is fresh.
  Verdict judge(const std::string& image, const PodStatus& pod, bool was_refused);

  [[nodiscard]] const std::string& name_to_look_up(const std::string& image) const { return images_.at(image).name; }
  void note_uid(const std::string& image, std::int64_t uid);

  /// Whether the kubelet will not start the task's container because of its image's user.
  static bool is_refused(const PodStatus& pod);

 private:
  struct Image {
    std::optional<std::int64_t> uid;
    std::string name;  ///< The user's name, until its uid has been looked up.
    /// The digest that the image had. A tag that has moved on may have another user.
    std::string digest;
  };

  Image& entry_for(const std::string& image);

  std::map<std::string, Image> images_;
};

}  // namespace dagward::kubernetes
