#pragma once

#include <string>

#include "dagward/model/time.hpp"

namespace dagward {

/// The one pod that may be given an attempt's job. It is committed before the job is sent, so an attempt without a
/// handle has never begun, and one whose pod has vanished is never sent to another.
struct PodHandle {
  std::string name_space;
  std::string name;
  std::string uid;
  std::string node;
  /// The time by which the pod's own worker has ended the task, even if nothing can reach the pod.
  Time ends_by;

  bool operator==(const PodHandle&) const = default;
};

}  // namespace dagward
