#pragma once

#include "dagward/model/attempt.hpp"
#include "dagward/os/file.hpp"

namespace dagward::kubernetes {

/// Whom a pool's pods belong to.
struct Installation {
  /// It is in the label and the name of each pod. No other home may have the same, not even a copy of this one.
  std::string id;
  /// The file that lists the namespaces in which pods may be left, so that the next daemon finds them.
  os::Path namespaces_file;
  os::Path volume_notes;  ///< The folder of `VolumeNotes`.
  /// Whether no later daemon will adopt the pods. They then get no finalizer, and do not wait for a cluster that is
  /// away.
  bool is_temporary = false;
};

/// An attempt that runs as a pod. Unlike the attempt's job, it has no secret.
struct PodAssignment {
  Launch launch;
  std::optional<PodHandle> pod;  ///< The handle that is committed, if there is one.
  os::Path log;
  Bytes max_log_size = 0;
};

}  // namespace dagward::kubernetes
