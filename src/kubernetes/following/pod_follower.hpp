#pragma once

#include <list>
#include <set>

#include "kubernetes/following/pod_attempt.hpp"
#include "kubernetes/following/volume_cleaning.hpp"

namespace dagward::kubernetes {

/// What the pool's `const` methods answer with.
struct PoolCondition {
  std::uint64_t orders = 0;  ///< How many of the pool's orders have been carried out.
  bool is_adopting = false;
  bool has_strays = false;
  bool is_removing = false;
  bool is_in_touch = false;
  std::optional<std::string> outage;

  bool operator==(const PoolCondition&) const = default;
};

/// The part of a `PodPool` that lives on the module's thread: its attempts, and a watch for each namespace in use.
class PodFollower {
 public:
  /// The listener's `heard` is the follower's own to set.
  PodFollower(PodContext context, AttemptListener listener, std::function<void(const PoolCondition&)> on_condition);

  void reconfigure(Settings settings) { context_.settings = std::move(settings); }
  void reconcile(std::vector<PodAssignment> live);
  void start(PodAssignment assignment);
  void settle(AttemptKey key);
  /// Returns null if the attempt has been settled.
  PodAttempt* find(AttemptKey key);
  /// Counts one of the pool's orders as carried out.
  void count_order();

 private:
  struct WatchedNamespace {
    std::unique_ptr<NamespacePods> pods;
    std::optional<SteadyTime> idle_since;
  };

  struct Settled {
    std::unique_ptr<PodAttempt> attempt;
    SteadyTime until;
  };

  /// A settled attempt whose pod stays a little longer, to clean the `run_volume`.
  struct Cleaner {
    std::unique_ptr<PodAttempt> attempt;
    ExecCommand place;
    std::unique_ptr<VolumeCleaning> cleaning;
  };

  void dismiss(std::unique_ptr<PodAttempt> attempt);
  void release(std::unique_ptr<PodAttempt> attempt);
  void release_ended(Deadlines& clock);
  void advance_cleaning(Deadlines& clock);
  NamespacePods& use_namespace(const std::string& name);
  void store_namespaces();
  void review_soon();
  void review();

  PodContext context_;
  AttemptListener listener_;
  std::function<void(const PoolCondition&)> on_condition_;
  bool has_reconciled_ = false;
  std::set<std::string> stored_namespaces_;
  std::map<std::string, WatchedNamespace> namespaces_;
  std::map<AttemptKey, std::unique_ptr<PodAttempt>> attempts_;
  std::list<Settled> ended_;  ///< Their pods have ended, and are not removed yet.
  std::list<Settled> released_;
  std::optional<Cleaner> cleaner_;
  std::string cleaning_problem_;
  std::set<AttemptKey> unheard_;

  std::uint64_t orders_ = 0;
  PoolCondition condition_;
  bool is_review_due_ = false;
  Handle review_timer_;
};

}  // namespace dagward::kubernetes
