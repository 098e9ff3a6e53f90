#pragma once

#include "kubernetes/client/backoff.hpp"
#include "kubernetes/client/client.hpp"
#include "kubernetes/pod/pod_status.hpp"

namespace dagward::kubernetes {

/// Returns the options that delete this pod, and no later one of its name.
nlohmann::json deletion_of(const std::string& uid);

/// Takes the finalizer off one pod and then deletes the pod, and tries again until both are done. In that order, a
/// daemon that dies in between leaves a pod that the next one finds, and knows to be unwanted.
class PodRemoval {
 public:
  struct Listener {
    /// The server has the deletion. The pod stays until its containers have ended. It may destroy the removal.
    std::function<void()> deleted;
    /// It is called once, if the server refuses.
    std::function<void(const std::string&)> warning;
    std::function<void()> overdue;
  };

  /// `may_run_task` says that the pod's task may still run, and so needs its grace period.
  PodRemoval(LoopThread& loop, Client& client, std::string_view name_space, const PodStatus& pod, bool may_run_task,
             Listener listener);

  [[nodiscard]] bool may_run_task() const { return may_run_task_; }
  /// Whether the pod should have gone by now. One on a silent node stays for as long as the node does.
  [[nodiscard]] bool is_overdue() const { return is_overdue_; }
  [[nodiscard]] bool is_deleted() const { return is_deleted_; }

 private:
  void send();
  void take_answer(const ApiAnswer& answer);

  LoopThread& loop_;
  Client& client_;
  std::string path_;
  std::string uid_;
  bool has_finalizer_;
  bool may_run_task_;
  Listener listener_;
  bool is_overdue_;
  bool is_deleted_ = false;
  bool has_warned_ = false;
  Backoff backoff_;
  Handle call_;
  Handle overdue_timer_;
};

}  // namespace dagward::kubernetes
