#include "daemon/jobs/local_runner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/os/scheduling.hpp"

namespace dagward::daemon {
namespace {

/// An attempt that runs for longer may well be asleep, and is not about to end.
constexpr Duration kJustStarted = 50ms;

}  // namespace

LocalRunner::LocalRunner(os::Loop& loop, const Home& home, const Config& config, JobSource& jobs, RunnerOptions options)
    : config_(config), jobs_(jobs) {
  worker::Pool::Listener listener{.prepare_job =
                                      [this](AttemptKey key, worker::Pool::JobReceiver receive) {
                                        return jobs_.prepare(launches_.at(key), std::move(receive));
                                      },
                                  .report = [this](const Report& report) { listener_.report(report); },
                                  .outcome =
                                      [this](const Outcome& outcome) {
                                        running_.erase(outcome.key);
                                        // A crowd of Dagward's own tasks says nothing about other work.
                                        if (!is_crowded()) idle_cores_.sample();
                                        std::erase_if(latest_starts_,
                                                      [&](const auto& start) { return start.second == outcome.key; });
                                        listener_.outcome(outcome);
                                      },
                                  .warning = std::move(options.warn),
                                  .changed = [this] { listener_.changed(); }};
  const auto& service = home.task_service();
  pool_ = service ? worker::make_service_pool(loop, home.workers(), service->socket, std::move(listener))
                  : worker::make_local_pool(loop, home.workers(), std::move(listener));
  reconfigure();
  // The loop shares the cores with the tasks, and the next task waits for the loop.
  os::request_short_time_slices(true);
}

worker::Assignment LocalRunner::take_on(Launch launch) {
  running_.insert(launch.key);
  if (auto prepared = prepared_.extract(launch.key)) return std::move(prepared.mapped());
  worker::Assignment assignment = jobs_.maker().assignment_for(launch, config_);
  launches_.insert_or_assign(assignment.key, std::move(launch));
  return assignment;
}

// The workers that hold results for this commit are not free yet, and no more than `workers` may exist.
void LocalRunner::prepare(std::span<const Launch> launches) {
  for (const Launch& launch : launches) {
    if (std::ssize(launches_) >= config_.workers) return;
    if (!launch.dag->tasks.at(launch.spec).extras->image.empty() || !blocking_lookups(launch, config_).empty())
      continue;
    launches_.insert_or_assign(launch.key, launch);
    pool_->prepare(prepared_[launch.key] = jobs_.maker().assignment_for(launch, config_));
  }
}

void LocalRunner::start(std::vector<Launch> launches) {
  std::vector<worker::Assignment> assignments;
  assignments.reserve(launches.size());
  const SteadyTime now = os::now().steady;
  while (!latest_starts_.empty() && latest_starts_.front().first + kJustStarted < now) latest_starts_.pop_front();
  for (Launch& launch : launches) {
    latest_starts_.emplace_back(now, launch.key);
    assignments.push_back(take_on(std::move(launch)));
  }
  pool_->start(std::move(assignments));
}

// If other work has every core, each step of a link waits for a turn, and it pays to have the steps wait side by side.
int LocalRunner::spare_cores() const {
  const int idle = idle_cores_.count();
  return std::min(cores_ - just_started(), idle > 0 ? idle : cores_);
}

int LocalRunner::just_started() const {
  const auto first = std::ranges::lower_bound(latest_starts_, os::now().steady - kJustStarted, {},
                                              &std::pair<SteadyTime, AttemptKey>::first);
  return static_cast<int>(latest_starts_.end() - first);
}

void LocalRunner::settle(std::span<const AttemptKey> keys) {
  pool_->settle(keys);
  for (const AttemptKey key : keys) launches_.erase(key);
}

void LocalRunner::reconcile(std::vector<LiveAttempt> live) {
  launches_.clear();
  prepared_.clear();
  running_.clear();
  std::vector<worker::Assignment> assignments;
  assignments.reserve(live.size());
  for (LiveAttempt& each : live) assignments.emplace_back(take_on(std::move(each.launch))).may_send = each.may_send;
  pool_->reconcile(std::move(assignments));
}

std::optional<std::string> LocalRunner::task_of(const worker::Lineage& process) const {
  for (const auto& [key, launch] : launches_) {
    if (process.belongs_to(launch.run_folder, jobs_.maker().scratch_of(launch)))
      return fmt::format("task {} of {} (run {})", launch.name, launch.dag->id, key.run);
  }
  return std::nullopt;
}

}  // namespace dagward::daemon
