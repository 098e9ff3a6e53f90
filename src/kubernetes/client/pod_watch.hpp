#pragma once

#include "dagward/model/json.hpp"
#include "kubernetes/transport/api_failure.hpp"
#include "kubernetes/transport/handle.hpp"

namespace dagward::kubernetes {

struct CallContext;

/// What a watch tells its user. Each must be set.
struct WatchCallbacks {
  /// A pod is there, and is new or may have changed.
  std::move_only_function<void(const Json& pod)> on_pod;
  /// A pod that `on_pod` has named is gone, or has lost the label. If the watch saw it go, `on_pod` has just been given
  /// its last state.
  std::move_only_function<void(const std::string& name, const std::string& uid)> on_gone;
  /// Every pod has been told of, and changes now come as they happen. A pod made a moment ago may be yet to come.
  std::move_only_function<void()> on_in_step;
  /// Changes may be missed until the next `on_in_step`. It is called for each try that fails, and the watch goes on
  /// trying.
  std::move_only_function<void(const ApiFailure&)> on_out_of_step;
};

Handle start_pod_watch(CallContext& context, std::string_view name_space, std::string_view selector,
                       WatchCallbacks callbacks);

}  // namespace dagward::kubernetes
