#include "daemon/jobs/local_runner.hpp"

#include <fmt/core.h>

#include "dagward/os/scheduling.hpp"

namespace dagward::daemon {

LocalRunner::LocalRunner(os::Loop& loop, const Home& home, const Config& config, BackgroundCalls& background,
                         Options options)
    : config_(config),
      background_(background),
      options_(std::move(options)),
      jobs_(home),
      pool_(
          loop, home.workers(), worker_program(),
          {.prepare_job = std::bind_front(&LocalRunner::prepare_job, this),
           .outline_job = [this](const Launch& launch) { return make_job(launch, {}); },
           .report = [this](const Report& report) { listener_.report(report); },
           .outcome = [this](const Outcome& outcome) { listener_.outcome(outcome); },
           .warning =
               [this](const Launch& launch, const std::string& text) {
                 options_.warn(fmt::format("run {} of {}: {}: {}", launch.key.run, launch.dag->id, launch.name, text));
               },
           .changed = [this] { listener_.changed(); }}) {
  // The loop shares the cores with the tasks, and the next task waits for the loop.
  os::request_short_time_slices(true);
}

worker::Pool::PendingJob LocalRunner::prepare_job(const Launch& launch, worker::Pool::JobReceiver receive) {
  const std::string subject = blocking_lookups(launch, config_);
  // Most tasks have nothing to look up, and start without the delay of going to another thread and back.
  if (subject.empty() || !launch.refusal.empty()) {
    receive(make_job(launch,
                     subject.empty() ? look_up(*launch.dag, launch.dag->tasks.at(launch.spec), config_) : Lookups()));
    return nullptr;
  }
  return background_.run(
      subject,
      [dag = launch.dag, spec = launch.spec,
       config = Config{.database = config_.database, .secrets_dir = config_.secrets_dir}] {
        return look_up(*dag, dag->tasks.at(spec), config);
      },
      [this, launch, receive = std::move(receive)](const Lookups& lookups) { receive(make_job(launch, lookups)); });
}

Result<worker::Job> LocalRunner::make_job(const Launch& launch, const Lookups& lookups) const {
  auto job = jobs_.make(launch, lookups, config_);
  if (job) job->ends_with_daemon = options_.ends_with_daemon;
  return job;
}

}  // namespace dagward::daemon
