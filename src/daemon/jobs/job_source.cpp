#include "daemon/jobs/job_source.hpp"

#include "dagward/worker/commit_tree.hpp"

namespace dagward::daemon {

worker::Pool::PendingJob JobSource::prepare(const Launch& launch, worker::Pool::JobReceiver receive) {
  // A run or a broken DAG that comes from a backup, or from a home that has moved, names its tree in the earlier home.
  if (!launch.tree.revision.empty() && worker::top_of(launch.tree) != trees_ / launch.tree.revision) {
    Launch moved = launch;
    moved.tree.folder.replace(0, worker::top_of(launch.tree).native().size(), trees_ / launch.tree.revision);
    return prepare_here(moved, std::move(receive));
  }
  return prepare_here(launch, std::move(receive));
}

worker::Pool::PendingJob JobSource::prepare_here(const Launch& launch, worker::Pool::JobReceiver receive) {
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
