#pragma once

#include "dagward/kubernetes/volume_notes.hpp"
#include "kubernetes/following/pod_command.hpp"

namespace dagward::kubernetes {

/// Removes the folders of expired runs from the `run_volume`, in a pod whose task has ended. What it does not finish is
/// left for a later pod.
class VolumeCleaning {
 public:
  /// `place` names the container. Throws `std::system_error`.
  VolumeCleaning(Client& client, ExecCommand place, VolumeNotes notes, std::function<void()> on_change);

  /// Returns true once the pod is needed no longer. Throws `std::runtime_error` if a folder has to stay.
  bool advance(Deadlines& clock);

 private:
  VolumeNotes notes_;
  std::string name_space_;
  std::vector<std::string> folders_;
  SteadyTime ends_at_;
  std::optional<PodCommand> command_;
};

}  // namespace dagward::kubernetes
