#include "daemon/jobs/local_runner.hpp"

#include <fmt/core.h>

#include "dagward/os/scheduling.hpp"

namespace dagward::daemon {

LocalRunner::LocalRunner(os::Loop& loop, const Home& home, const Config& config, BackgroundCalls& background,
                         Options options)
    : home_(home), config_(config), background_(background), options_(std::move(options)), jobs_(home) {
  worker::Pool::Listener listener{.prepare_job = std::bind_front(&LocalRunner::prepare_job, this),
                                  .report = [this](const Report& report) { listener_.report(report); },
                                  .outcome = [this](const Outcome& outcome) { listener_.outcome(outcome); },
                                  .warning = options_.warn,
                                  .changed = [this] { listener_.changed(); }};
  const auto& service = home.task_service();
  pool_ = service ? worker::make_service_pool(loop, home.workers(), service->socket, std::move(listener))
                  : worker::make_local_pool(loop, home.workers(), std::move(listener));
  reconfigure();
  // The loop shares the cores with the tasks, and the next task waits for the loop.
  os::request_short_time_slices(true);
}

worker::Assignment LocalRunner::take_on(Launch launch) {
  worker::Assignment assignment = jobs_.assignment_for(launch, config_);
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
  std::vector<worker::Assignment> assignments;
  assignments.reserve(live.size());
  for (LiveAttempt& each : live) assignments.emplace_back(take_on(std::move(each.launch))).may_send = each.may_send;
  pool_->reconcile(std::move(assignments));
}

std::optional<std::string> LocalRunner::task_of(const worker::Lineage& process) const {
  for (const auto& [key, launch] : launches_) {
    if (process.belongs_to(launch.run_folder, jobs_.scratch_of(launch)))
      return fmt::format("task {} of {} (run {})", launch.name, launch.dag->id, key.run);
  }
  return std::nullopt;
}

worker::Pool::PendingJob LocalRunner::prepare_job(AttemptKey key, worker::Pool::JobReceiver receive) {
  const Launch& launch = launches_.at(key);
  const std::string subject = blocking_lookups(launch, config_);
  // Most tasks have nothing to look up, and start without the delay of going to another thread and back.
  if (subject.empty() || !launch.refusal.empty()) {
    receive(make_job(launch, subject.empty()
                                 ? look_up(*launch.dag, launch.dag->tasks.at(launch.spec), launch.tree, config_, home_)
                                 : Lookups()));
    return nullptr;
  }
  return background_.run(
      subject,
      [dag = launch.dag, spec = launch.spec, tree = launch.tree, home = home_,
       config = Config{.database = config_.database, .secrets_dir = config_.secrets_dir}] {
        return look_up(*dag, dag->tasks.at(spec), tree, config, home);
      },
      [this, launch, receive = std::move(receive)](const Lookups& lookups) { receive(make_job(launch, lookups)); });
}

Result<worker::Job> LocalRunner::make_job(const Launch& launch, const Lookups& lookups) const {
  auto job = jobs_.make(launch, lookups, config_);
  if (job) job->ends_with_daemon = options_.ends_with_daemon;
  return job;
}

}  // namespace dagward::daemon
