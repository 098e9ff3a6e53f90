#pragma once

#include "dagward/model/attempt.hpp"
#include "kubernetes/decisions/deadlines.hpp"
#include "kubernetes/decisions/step.hpp"
#include "kubernetes/pod/pod_status.hpp"
#include "kubernetes/transport/api_failure.hpp"

namespace dagward::kubernetes {

/// What the stream to a pod's worker has shown.
struct WorkerFacts {
  bool is_heard = false;  ///< Whether a stream is open, and the worker has answered on it.
  bool needs_job = false;
  bool has_ended = false;  ///< Whether the worker has said that nothing of the task runs.
  const Outcome* outcome = nullptr;
  SteadyTime heard_at;       ///< The time of its last bytes, or else of the first try.
  SteadyTime unheard_since;  ///< When the last stream that it answered on has ended, or else the time of the first try.
  std::string failure;       ///< Why the last stream has ended.
  bool is_untaken = false;   ///< Whether the daemon could not take what the worker sent, as when its disk is full.
};

/// What is known of an attempt that has a handle.
struct EndFacts {
  PodHandle handle;
  SteadyTime ends_by;  ///< That of the handle, on the clock that cannot jump.
  std::optional<SteadyTime> committed_at;
  Bytes memory = 0;

  std::optional<ApiFailure> watch_failure;
  SteadyTime watched_since;        ///< When the watch last came back.
  const PodStatus* pod = nullptr;  ///< The last that was seen of the pod with the handle's uid.
  bool is_pod_gone = false;
  bool is_foreign = false;  ///< Whether the pod has another installation's label.
  SteadyTime confirmed_at;  ///< When the last answered request for the pod was made.
  WorkerFacts worker;
};

/// Takes an attempt from its handle to its outcome. The task may be running, so the attempt ends only on proof that it
/// is not: the word of the worker or of the kubelet, or else the handle's `ends_by`.
Step step_towards_end(const EndFacts& facts, Deadlines& clock);

}  // namespace dagward::kubernetes
