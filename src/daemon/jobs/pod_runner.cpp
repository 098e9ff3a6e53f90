#include "daemon/jobs/pod_runner.hpp"

#include <fmt/core.h>

#include <system_error>

#include "dagward/dagfile/container.hpp"
#include "dagward/kubernetes/unproved.hpp"
#include "dagward/logscan/log_file.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/folder_identity.hpp"

namespace dagward::daemon {
namespace {

/// A copy of a home has the same id, so the folder itself is part of what the pods are labelled with.
std::string installation_id(const Home& home) {
  const std::string birth = os::time_of_birth(home.root());
  return fmt::format("{:016x}", checksum(birth.empty() ? home.root().native() : birth, checksum(home.identity().home)));
}

}  // namespace

PodRunner::PodRunner(os::Loop& loop, Home home, const Config& config, JobSource& jobs, RunnerOptions options)
    : loop_(loop), home_(std::move(home)), config_(config), jobs_(jobs), options_(std::move(options)) {
  if (config.kubernetes) pool_ = make_pool(*config.kubernetes);
}

std::unique_ptr<kubernetes::PodPool> PodRunner::make_pool(const kubernetes::Settings& settings) {
  return std::make_unique<kubernetes::PodPool>(
      loop_, settings,
      kubernetes::Installation{.id = installation_id(home_),
                               .namespaces_file = home_.pod_namespaces(),
                               .volume_notes = home_.volume_notes(),
                               .is_temporary = options_.ends_with_daemon},
      kubernetes::PodPool::Listener{.prepare_job = std::bind_front(&JobSource::prepare, &jobs_),
                                    .placement = [this](const Placement& placement) { listener_.placement(placement); },
                                    .report = [this](const Report& report) { listener_.report(report); },
                                    .outcome = [this](const Outcome& outcome) { listener_.outcome(outcome); },
                                    .warning = options_.warn,
                                    .changed = [this] { listener_.changed(); }});
}

Result<void> PodRunner::reconfigure(const std::optional<kubernetes::Settings>& settings) try {
  if (pool_ && settings && settings->access == config_.kubernetes->access) {
    pool_->reconfigure(*settings);
    return {};
  }
  if (pool_ && pool_->has_attempts()) {
    return std::unexpected(
        fmt::format("'kubernetes' {} while tasks run as pods; reload once they have ended, or restart",
                    settings ? "has another kubeconfig, context or server" : "was removed"));
  }
  pool_ = settings ? make_pool(*settings) : nullptr;
  if (!pool_ || !has_reconciled_) return {};
  std::vector<kubernetes::PodAssignment> live;
  live.reserve(unreachable_.size());
  for (const auto& [key, each] : unreachable_) live.push_back(assignment_for(each.attempt.launch, each.attempt.pod));
  pool_->reconcile(std::move(live));
  for (const auto& [key, each] : std::exchange(unreachable_, {})) {
    if (each.is_stop_wanted) pool_->stop(key);
  }
  return {};
} catch (const std::system_error& error) {
  return std::unexpected(fmt::format("the new 'kubernetes' cannot be used: {}", error.what()));
}

kubernetes::PodAssignment PodRunner::assignment_for(Launch launch, std::optional<PodHandle> pod) const {
  os::Path log = home_.pod_log(launch.run_folder, launch.key, launch.name);
  return {
      .launch = std::move(launch), .pod = std::move(pod), .log = std::move(log), .max_log_size = config_.max_log_size};
}

bool PodRunner::refuse(const Launch& launch) const {
  std::string refusal = launch.refusal;
  if (refusal.empty()) refusal = dagfile::image_problem(launch.image).value_or("");
  // A reload may have come between the decision and its commit.
  if (refusal.empty() && !pool_) refusal = "the configuration has no 'kubernetes'";
  if (!refusal.empty()) listener_.outcome({.key = launch.key, .reason = Reason::StartError, .cause = refusal});
  return !refusal.empty();
}

void PodRunner::start(std::vector<Launch> launches) {
  for (Launch& launch : launches) {
    if (!refuse(launch)) pool_->start(assignment_for(std::move(launch), std::nullopt));
  }
}

void PodRunner::placed(std::span<const AttemptKey> keys) {
  if (!pool_) return;
  for (const AttemptKey key : keys) pool_->placed(key);
}

void PodRunner::stop(AttemptKey key) {
  if (pool_) pool_->stop(key);
  if (const auto found = unreachable_.find(key); found != unreachable_.end()) found->second.is_stop_wanted = true;
}

void PodRunner::settle(std::span<const AttemptKey> keys) {
  for (const AttemptKey key : keys) {
    if (pool_) pool_->settle(key);
    unreachable_.erase(key);
  }
}

void PodRunner::reconcile(std::vector<LiveAttempt> live) {
  has_reconciled_ = true;
  unreachable_.clear();
  std::vector<kubernetes::PodAssignment> assignments;
  for (LiveAttempt& each : live) {
    if (!each.pod && refuse(each.launch)) continue;
    if (pool_) {
      assignments.push_back(assignment_for(std::move(each.launch), std::move(each.pod)));
    } else {
      const AttemptKey key = each.launch.key;
      unreachable_[key] = {std::move(each)};
    }
  }
  if (pool_) pool_->reconcile(std::move(assignments));
  if (!unreachable_.empty()) look_at_unreachable();
}

void PodRunner::look_at_unreachable() {
  if (!unreachable_timer_) unreachable_timer_.emplace(loop_, [this] { look_at_unreachable(); });
  std::optional<Time> next;
  for (const auto& [key, each] : unreachable_) {
    const Launch& launch = each.attempt.launch;
    const PodHandle& pod = *each.attempt.pod;
    const std::string what = fmt::format("the configuration no longer has the 'kubernetes' of its pod {}", pod.name);
    if (pod.ends_by <= os::now().wall) {
      listener_.outcome({.key = key,
                         .reason = Reason::Lost,
                         .cause = what,
                         .log_size = logscan::log_end(home_.pod_log(launch.run_folder, key, launch.name))});
    } else {
      listener_.placement({key, pod, kubernetes::unproved_obstacle(what, pod), true});
      next = std::min(next.value_or(pod.ends_by), pod.ends_by);
    }
  }
  unreachable_timer_->set(next);
}

Hindrance PodRunner::outage() const {
  if (!pool_) return {};
  return {pool_->outage(), !pool_->outage() && !pool_->is_in_touch()};
}

}  // namespace dagward::daemon
