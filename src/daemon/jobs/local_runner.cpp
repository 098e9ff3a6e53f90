#include "daemon/jobs/local_runner.hpp"

#include <fmt/core.h>

#include "dagward/os/scheduling.hpp"

namespace dagward::daemon {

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
  worker::Assignment assignment = jobs_.maker().assignment_for(launch, config_);
  running_.insert(assignment.key);
  launches_.insert_or_assign(assignment.key, std::move(launch));
  return assignment;
}

void LocalRunner::start(std::vector<Launch> launches) {
  std::vector<worker::Assignment> assignments;
  assignments.reserve(launches.size());
  for (Launch& launch : launches) assignments.push_back(take_on(std::move(launch)));
  pool_->start(std::move(assignments));
}

void LocalRunner::settle(std::span<const AttemptKey> keys) {
  pool_->settle(keys);
  for (const AttemptKey key : keys) launches_.erase(key);
}

void LocalRunner::reconcile(std::vector<LiveAttempt> live) {
  launches_.clear();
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
