#include "dagward/daemon/offline.hpp"

#include <fmt/core.h>

#include "daemon/storage/home_database.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

RunId last_run_with_files(const Home& home, worker::TaskAccount& tasks) {
  RunId last = 0;
  for (const auto& names :
       {tasks.list(home.logs()), tasks.list(home.runs()), worker::TaskAccount(std::nullopt).list(home.pod_logs())}) {
    for (const std::string& name : names) last = std::max(last, parse_integer(split(name, '-').front()).value_or(0));
  }
  return last;
}

}  // namespace

void back_up(const Home& home, const Config& config, const os::Path& file) {
  if (config.database.empty() && !store::EmbeddedServer::exists_in(home.postgres())) {
    throw std::runtime_error(
        fmt::format("{} has no embedded database; give the right --home, or --database", home.root().string()));
  }
  const os::Fd lock = home.with_task_service().lock();
  const store::Identity identity = home.identity();
  HomeDatabase database(home, config, false);
  // A home that has no database of its own may back up any.
  database.first_contact([&] {
    store::write_backup(database.address(), identity.database.empty() ? std::nullopt : std::optional(identity), file);
  });
}

RestoreResult restore(const Home& home, const Config& config, const os::Path& file, bool adopt) {
  store::check_backup_header(file);
  const os::Fd lock = home.with_task_service().lock();
  worker::TaskAccount tasks(home.with_task_service().task_service());
  if (tasks.has_living_tasks(home.workers())) {
    throw std::runtime_error(
        "tasks of this home are still running; wait for them, or start the daemon and run 'dagward stop --cancel'");
  }
  const store::RestoreRequest request{file, home.identity(), adopt, home.new_backup_path("before-restore"),
                                      last_run_with_files(home, tasks)};
  HomeDatabase database(home, config, adopt);
  store::Restored restored;
  database.first_contact([&] { restored = store::restore_backup(database.address(), request); });
  home.remember({request.identity.home, restored.database_id});
  return {restored, restored.made_safety_copy ? std::optional(request.safety_copy) : std::nullopt};
}

}  // namespace dagward::daemon
