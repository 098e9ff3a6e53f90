#pragma once

#include "kubernetes/decisions/deadlines.hpp"
#include "kubernetes/following/namespace_pods.hpp"

namespace dagward::kubernetes {

/// The newest that is known of one attempt's pod, from the watch and from answers. A watch may lag, or miss a pod whose
/// label was changed, so a pod counts as gone only when the API server says so to a request for it.
class TrackedPod {
 public:
  /// `uid` is that of the attempt's handle. If it is empty, the pod of this name is taken, whenever there is one.
  TrackedPod(Client& client, NamespacePods& pods, std::string name, std::string uid, std::function<void()> on_change);

  /// Takes the pod as an answer has it.
  void take(const PodStatus& pod);
  /// Asks for the pod now and then, for as long as the watch does not have it.
  void check_if_unwatched(Deadlines& clock);
  /// Asks for the pod, unless that was done a moment ago.
  void confirm(Deadlines& clock);
  /// Looks for a warning now and then, while the pod is on a node and has no sandbox.
  void look_for_warning(Deadlines& clock);
  /// Changes the pod now and then. A kubelet reports a container that it cannot make only when it next looks at the
  /// pod, which is ten seconds later unless the pod changes.
  void prompt_kubelet(Deadlines& clock);

  /// Has the pod removed, and takes the next of its name once it is gone.
  void replace();
  /// Starts over, if a pod that was being replaced is gone.
  void forget_if_replaced();
  /// Deletes the pod, which keeps its finalizer.
  void ask_for_deletion(Deadlines& clock);
  /// Gives the name up, and has the pod removed if it `is_own`.
  void release(bool may_run_task, bool is_own);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& name_space() const { return pods_.name(); }
  [[nodiscard]] const PodStatus* status() const { return status_ ? &*status_ : nullptr; }
  [[nodiscard]] bool is_gone() const { return is_gone_; }
  [[nodiscard]] bool is_being_replaced() const { return is_being_replaced_; }
  /// When the last request that was answered was made.
  [[nodiscard]] SteadyTime confirmed_at() const { return confirmed_at_; }
  [[nodiscard]] const std::string& warning() const { return warning_; }

 private:
  void read_watch();
  [[nodiscard]] bool is_watched() const;

  Client& client_;
  NamespacePods& pods_;
  std::string name_;
  std::string uid_;
  std::function<void()> on_change_;
  std::optional<PodStatus> status_;
  std::vector<std::string> earlier_uids_;  ///< A watch that lags may still tell of these.
  bool is_gone_ = false;
  bool is_being_replaced_ = false;

  SteadyTime confirmed_at_;
  SteadyTime next_request_;
  SteadyTime next_check_;
  Handle request_;
  SteadyTime next_deletion_;
  Handle deletion_;

  SteadyTime next_prompt_;
  Backoff prompt_backoff_{2s, 1min};
  Handle prompt_;

  std::string warning_;
  std::optional<SteadyTime> next_warning_look_;
  Backoff warning_backoff_{20s, 2min};
  Handle warning_request_;
};

}  // namespace dagward::kubernetes
