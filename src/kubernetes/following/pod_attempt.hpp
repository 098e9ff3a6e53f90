#pragma once

#include "kubernetes/following/pod_start.hpp"
#include "kubernetes/following/worker_link.hpp"

namespace dagward::kubernetes {

/// What the attempts tell the pool. None of these may call back into an attempt.
struct AttemptListener {
  std::function<void(const Placement&)> placement;
  std::function<void(const Report&)> report;
  std::function<void(const Outcome&)> outcome;
  std::function<void(const std::string&)> warning;
  std::function<void(AttemptKey)> job_wanted;
  /// The attempt's worker has answered, or will not.
  std::function<void(AttemptKey)> heard;
};

/// Takes one attempt from its launch to its outcome. Whenever anything changes, it gathers the facts, has the pure code
/// in `decisions` choose a step, and does that.
class PodAttempt {
 public:
  /// `pods` is the namespace of the assignment's handle, or else of its task.
  PodAttempt(PodContext& context, NamespacePods& pods, PodAssignment assignment, const AttemptListener& listener);
  PodAttempt(const PodAttempt&) = delete;
  PodAttempt& operator=(const PodAttempt&) = delete;

  /// A new engine lists the attempt, with this handle committed. All that was told is told again.
  void reconcile(const std::optional<PodHandle>& committed);
  void note_committed();
  void take_job(Result<worker::Job> job);
  void stop();
  /// Lets the worker of a settled attempt exit. Returns whether that ends the pod, and so frees its share of the node.
  bool dismiss_worker();
  /// Gives the pod up for removal. The attempt tells nothing after this, and is kept only for its last order to arrive.
  void release();

  [[nodiscard]] const std::string& run_folder() const { return assignment_.launch.run_folder; }
  [[nodiscard]] bool has_starting_pod() const { return start_ && pod_.status() != nullptr; }
  /// Names the pod's container, if the task has ended and commands there can still reach the `run_volume`.
  [[nodiscard]] std::optional<ExecCommand> place_for_volume_work() const;

 private:
  [[nodiscard]] AttemptKey key() const { return assignment_.launch.key; }
  [[nodiscard]] bool is_foreign() const;
  void note_run_folder() const;
  void wake();
  void advance();
  Step advance_start(Deadlines& clock);
  Step advance_end(Deadlines& clock);
  void follow(Deadlines& clock);
  void make_handle();
  void take_handle(const PodHandle& handle);
  void take_news(const worker::PodNews& news);
  void tell_placement(const Step& step);
  void end(const std::optional<Ending>& ending);
  [[nodiscard]] worker::PodSession make_session(const std::string& uid) const;

  PodContext& context_;
  NamespacePods& pods_;
  PodAssignment assignment_;
  const AttemptListener& listener_;
  TrackedPod pod_;
  std::optional<PodStart> start_;  ///< It is set exactly while the attempt has neither a handle nor an outcome.
  std::optional<WorkerLink> link_;
  SteadyTime watched_since_;

  std::optional<PodHandle> handle_;
  SteadyTime ends_by_;
  std::optional<SteadyTime> committed_at_;
  bool has_asked_for_job_ = false;
  bool has_taken_job_ = false;
  bool is_stop_wanted_ = false;
  bool is_released_ = false;

  std::optional<Placement> placement_;
  std::optional<Report> report_;
  std::optional<Outcome> outcome_;
  bool is_awake_ = false;
  Handle timer_;
};

}  // namespace dagward::kubernetes
