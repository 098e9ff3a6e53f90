#pragma once

#include <functional>
#include <memory>
#include <span>

#include "dagward/kubernetes/pod_assignment.hpp"
#include "dagward/kubernetes/settings.hpp"
#include "dagward/worker/pool.hpp"

namespace dagward::kubernetes {

/// Runs attempts as pods. It lives on the daemon's loop, and does its work on a thread of its own, so no call blocks.
/// Destroying it leaves the pods running, and the next pool of the same installation adopts them.
class PodPool {
 public:
  /// These are called on the loop. Only `reconcile` calls any from within.
  struct Listener {
    /// Either calls the receiver at once and returns null, or calls it later on the loop.
    std::function<worker::Pool::PendingJob(const Launch&, worker::Pool::JobReceiver)> prepare_job;
    std::function<void(const Placement&)> placement;
    std::function<void(const Report&)> report;
    std::function<void(const Outcome&)> outcome;
    std::function<void(const std::string&)> warning;
    std::function<void()> changed;  ///< A `const` method of the pool may have a new answer.
  };

  /// `settings` must have its access. Throws `std::system_error` if there is no thread, or no worker to put into pods.
  PodPool(os::Loop& loop, const Settings& settings, Installation installation, Listener listener);
  ~PodPool();
  PodPool(const PodPool&) = delete;
  PodPool& operator=(const PodPool&) = delete;

  /// Pods that are made from now on follow these settings. The access stays as it was.
  void reconfigure(const Settings& settings);

  /// Makes the cluster match a new engine: tells it what has happened to these attempts, and removes the
  /// installation's other pods. It must be called before the four methods below.
  void reconcile(std::vector<PodAssignment> live);
  void start(PodAssignment assignment);
  /// The attempt's handle is committed, so its pod may be given the job.
  void placed(AttemptKey key);
  void stop(AttemptKey key);
  /// The attempt's outcome is committed, so its pod is removed.
  void settle(AttemptKey key);

  /// Whether the pod of some attempt that an earlier daemon began has not been heard from yet.
  [[nodiscard]] bool is_adopting() const;
  /// Whether a pod that the engine does not list is being stopped. It is false while the cluster is away.
  [[nodiscard]] bool has_strays() const;
  [[nodiscard]] bool has_attempts() const;
  /// Whether some attempt has a handle and no outcome yet.
  [[nodiscard]] bool has_running_attempts() const;
  /// Whether a pod is being removed, and can be expected to go soon.
  [[nodiscard]] bool is_removing() const;
  /// Why the API server cannot be used, if that has lasted for more than a restart takes.
  [[nodiscard]] const std::optional<std::string>& outage() const;
  /// Whether the API server has answered since the pool was made, and has not failed since.
  [[nodiscard]] bool is_in_touch() const;

 private:
  class Parts;
  std::shared_ptr<Parts> parts_;
};

}  // namespace dagward::kubernetes
