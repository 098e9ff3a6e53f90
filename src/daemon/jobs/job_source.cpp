#include "daemon/jobs/job_source.hpp"

namespace dagward::daemon {

worker::Pool::PendingJob JobSource::prepare(const Launch& launch, worker::Pool::JobReceiver receive) {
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

Result<worker::Job> JobSource::make_job(const Launch& launch, const Lookups& lookups) const {
  auto job = maker_.make(launch, lookups, config_);
  if (job) job->ends_with_daemon = ends_with_daemon_;
  return job;
}

}  // namespace dagward::daemon
