#include "dagward/kubernetes/pod_pool.hpp"

#include <algorithm>
#include <ranges>

#include "kubernetes/following/access_details.hpp"
#include "kubernetes/following/pod_follower.hpp"

namespace dagward::kubernetes {

/// Passes orders to the follower on the module's thread, and its news back to the daemon's loop.
class PodPool::Parts : public std::enable_shared_from_this<Parts> {
 public:
  /// What the daemon's loop knows of an attempt. A new engine is told it at once, before it judges any deadline.
  struct Attempt {
    Launch launch;
    bool has_handle = false;
    std::optional<Report> report;
    std::optional<Outcome> outcome;
    worker::Pool::PendingJob pending_job;
  };

  Parts(os::Loop& loop, const Settings& settings, Installation installation, Listener pool_listener)
      : listener(std::move(pool_listener)),
        loop_(loop),
        client_(thread_, settings.access->details().source, settings.access->details().access),
        follower_({thread_, client_, program_, std::move(installation), settings},
                  {.placement = Relay<&Parts::take_placement>{this},
                   .report = Relay<&Parts::take_report>{this},
                   .outcome = Relay<&Parts::take_outcome>{this},
                   .warning = Relay<&Parts::take_warning>{this},
                   .job_wanted = Relay<&Parts::prepare_job>{this}},
                  Relay<&Parts::take_condition>{this}) {}
  ~Parts() { thread_.stop(); }
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;

  void order(std::move_only_function<void(PodFollower&)> work) {
    ++orders_;
    thread_.post([this, engine = engine_, work = std::move(work)]() mutable {
      engine_on_thread_ = engine;
      work(follower_);
      follower_.count_order();
    });
  }

  void order(AttemptKey key, std::move_only_function<void(PodAttempt&)> work) {
    order([key, work = std::move(work)](PodFollower& follower) mutable {
      if (PodAttempt* attempt = follower.find(key)) work(*attempt);
    });
  }

  /// News that is on its way was meant for the last engine, and is dropped. The follower repeats what still holds.
  void change_engine() { ++engine_; }
  [[nodiscard]] bool has_orders_on_their_way() const { return condition.orders != orders_; }

  Listener listener;
  std::map<AttemptKey, Attempt> attempts;
  PoolCondition condition;

 private:
  /// Has a method called on the daemon's loop.
  template <auto Take>
  struct Relay {
    Parts* from;

    void operator()(const auto& news) const {
      from->loop_.post([self = from->weak_from_this(), engine = from->engine_on_thread_, news] {
        if (const auto parts = self.lock(); parts && parts->engine_ == engine) std::invoke(Take, *parts, news);
      });
    }
  };

  Attempt* find(AttemptKey key) {
    const auto found = attempts.find(key);
    return found == attempts.end() ? nullptr : &found->second;
  }

  void take_placement(const Placement& placement) {
    Attempt* attempt = find(placement.key);
    if (attempt == nullptr) return;
    attempt->has_handle = placement.pod.has_value();
    listener.placement(placement);
  }

  void take_report(const Report& report) {
    if (Attempt* attempt = find(report.key)) listener.report(attempt->report.emplace(report));
  }

  void take_outcome(const Outcome& outcome) {
    if (Attempt* attempt = find(outcome.key)) listener.outcome(attempt->outcome.emplace(outcome));
  }

  void take_warning(const std::string& warning) const { listener.warning(warning); }

  void prepare_job(const AttemptKey& key) {
    Attempt* attempt = find(key);
    if (attempt == nullptr) return;
    attempt->pending_job = listener.prepare_job(attempt->launch, [this, key](Result<worker::Job> job) {
      order(key, [job = std::move(job)](PodAttempt& each) mutable { each.take_job(std::move(job)); });
    });
  }

  void take_condition(const PoolCondition& latest) {
    condition = latest;
    listener.changed();
  }

  os::Loop& loop_;
  std::uint64_t orders_ = 0;
  std::uint64_t engine_ = 0;
  std::uint64_t engine_on_thread_ = 0;
  worker::PodProgram program_;
  LoopThread thread_;
  Client client_;
  PodFollower follower_;
};

PodPool::PodPool(os::Loop& loop, const Settings& settings, Installation installation, Listener listener)
    : parts_(std::make_shared<Parts>(loop, settings, std::move(installation), std::move(listener))) {}

PodPool::~PodPool() = default;

void PodPool::reconfigure(const Settings& settings) {
  parts_->order([settings](PodFollower& follower) { follower.reconfigure(settings); });
}

void PodPool::reconcile(std::vector<PodAssignment> live) {
  parts_->change_engine();
  auto earlier = std::exchange(parts_->attempts, {});
  for (const PodAssignment& each : live) {
    const AttemptKey key = each.launch.key;
    Parts::Attempt& attempt = parts_->attempts[key] = {.launch = each.launch, .has_handle = each.pod.has_value()};
    const auto known = earlier.find(key);
    if (known == earlier.end() || known->second.launch.run_folder != each.launch.run_folder) {
      parts_->condition.is_adopting = parts_->condition.is_adopting || attempt.has_handle;
      continue;
    }
    attempt.report = std::move(known->second.report);
    if (attempt.report) parts_->listener.report(*attempt.report);
    // An outcome whose handle was not stored waits until the follower has told of that handle again.
    if (attempt.has_handle == known->second.has_handle) attempt.outcome = std::move(known->second.outcome);
    if (attempt.outcome) parts_->listener.outcome(*attempt.outcome);
  }
  parts_->order([live = std::move(live)](PodFollower& follower) mutable { follower.reconcile(std::move(live)); });
}

void PodPool::start(PodAssignment assignment) {
  parts_->attempts[assignment.launch.key] = {.launch = assignment.launch};
  parts_->order(
      [assignment = std::move(assignment)](PodFollower& follower) mutable { follower.start(std::move(assignment)); });
}

void PodPool::placed(AttemptKey key) { parts_->order(key, &PodAttempt::note_committed); }

void PodPool::stop(AttemptKey key) {
  if (parts_->attempts.contains(key)) parts_->order(key, &PodAttempt::stop);
}

void PodPool::settle(AttemptKey key) {
  if (parts_->attempts.erase(key) > 0) parts_->order([key](PodFollower& follower) { follower.settle(key); });
}

bool PodPool::is_adopting() const { return parts_->condition.is_adopting; }

bool PodPool::has_strays() const { return parts_->condition.has_strays; }

bool PodPool::has_attempts() const { return !parts_->attempts.empty(); }

bool PodPool::has_running_attempts() const {
  return std::ranges::any_of(std::views::values(parts_->attempts),
                             [](const Parts::Attempt& attempt) { return attempt.has_handle && !attempt.outcome; });
}

bool PodPool::is_removing() const { return parts_->condition.is_removing || parts_->has_orders_on_their_way(); }

const std::optional<std::string>& PodPool::outage() const { return parts_->condition.outage; }

bool PodPool::is_in_touch() const { return parts_->condition.is_in_touch; }

}  // namespace dagward::kubernetes
