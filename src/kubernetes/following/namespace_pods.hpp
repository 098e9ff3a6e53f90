#pragma once

#include <map>

#include "kubernetes/following/pod_removal.hpp"

namespace dagward::kubernetes {

/// The installation's pods in one namespace, as one watch tells of them. Each belongs to the attempt that has claimed
/// its name. Any other is removed, whether its attempt is settled or the engine has never heard of it.
class NamespacePods {
 public:
  struct Listener {
    std::function<void(const std::string&)> warning;
    std::function<void()> changed;  ///< One of the `const` methods may have a new answer.
  };

  NamespacePods(LoopThread& loop, Client& client, std::string name, const std::string& installation, Listener listener);

  /// `on_change` is called when the pod of this name changes, and when the watch fails or comes back.
  void claim(const std::string& pod_name, std::function<void()> on_change);
  /// Gives the name up, and removes its pod if the watch has one.
  void release(const std::string& pod_name);
  /// It does nothing if the pod is being removed already.
  void remove(const PodStatus& pod, bool may_run_task);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Returns null if the watch has no such pod. That is no proof that there is none.
  [[nodiscard]] const PodStatus* find(const std::string& pod_name) const;
  [[nodiscard]] bool is_removing(const std::string& uid) const { return removals_.contains(uid); }

  [[nodiscard]] bool is_in_step() const { return is_in_step_; }
  [[nodiscard]] SteadyTime in_step_since() const { return in_step_since_; }
  [[nodiscard]] const std::optional<ApiFailure>& failure() const { return failure_; }
  [[nodiscard]] SteadyTime failing_since() const { return failing_since_; }

  /// These leave out the pods that are overdue, and are false while the watch fails.
  [[nodiscard]] bool has_strays() const;
  [[nodiscard]] bool has_removals() const;
  /// Whether no attempt uses the namespace, and it has nothing to remove or may not be looked into.
  [[nodiscard]] bool is_idle() const;

 private:
  void take_pod(PodStatus pod);
  void take_gone(const std::string& pod_name, const std::string& uid);
  void take_watch_state(std::optional<ApiFailure> failure);
  void tell_claim(const std::string& pod_name) const;

  LoopThread& loop_;
  Client& client_;
  std::string name_;
  Listener listener_;
  std::map<std::string, PodStatus> pods_;
  std::map<std::string, std::function<void()>> claims_;
  std::map<std::string, PodRemoval> removals_;  ///< By uid.
  bool is_in_step_ = false;
  SteadyTime in_step_since_;
  std::optional<ApiFailure> failure_;
  SteadyTime failing_since_;
  Handle watch_;
};

}  // namespace dagward::kubernetes
