#include "daemon/jobs/job_maker.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <system_error>

#include "daemon/jobs/container_jobs.hpp"
#include "daemon/jobs/tree_paths.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/scheduling.hpp"

namespace dagward::daemon {

JobMaker::JobMaker(Home home) : home_(std::move(home)), open_files_(os::raise_limit_on_open_files()) {
  const auto& service = home_.task_service();
  const os::Account own =
      service ? service->account
              : os::find_account(::geteuid()).value_or(os::Account{.name = std::to_string(::geteuid()), .home = "/"});
  inherited_ = {{"PATH", os::environment("PATH").value_or("/usr/local/bin:/usr/bin:/bin")},
                {"HOME", service ? own.home : os::environment("HOME").value_or(own.home)},
                {"USER", own.name},
                {"LANG", os::environment("LANG").value_or("C.UTF-8")},
                {"PYTHONUNBUFFERED", "1"}};
}

// The files of a container are open to any uid, so they lie in a folder that is closed.
os::Path JobMaker::scratch_of(const Launch& launch) const {
  const bool has_image = !launch.dag->tasks.at(launch.spec).extras->image.empty();
  const AttemptKey key = launch.key;
  return (has_image ? home_.container_scratch() : home_.scratch()) /
         fmt::format("{}-{}-{}", key.run, key.task, key.number);
}

worker::Assignment JobMaker::assignment_for(const Launch& launch, const Config& config) const {
  const Task& task = launch.dag->tasks.at(launch.spec);
  worker::Assignment assignment{.key = launch.key,
                                .run_folder = launch.run_folder,
                                .label = fmt::format("run {} of {}: {}", launch.key.run, launch.dag->id, launch.name),
                                .timeout = task.timeout,
                                .stall_timeout = task.extras->stall_timeout,
                                .run_deadline = launch.run_deadline,
                                .poll_deadline = launch.poll_deadline,
                                .log = home_.log(launch.run_folder, launch.key, launch.name),
                                .scratch = scratch_of(launch)};
  if (task.extras->image.empty()) return assignment;
  if (auto handle = container_handle(launch, assignment.scratch, config, home_))
    assignment.container = std::move(*handle);
  return assignment;
}

/// Has the job run in a pod, in a container, as the account that it names, or else as the tasks' usual account.
Result<void> JobMaker::choose_place(worker::Job& job, const Launch& launch, const Lookups& lookups,
                                    const Config& config) const try {
  const Task& task = launch.dag->tasks.at(launch.spec);
  if (!task.extras->image.empty()) {
    // Few images have the machine's locale.
    job.env["LANG"] = "C.UTF-8";
    if (!task.extras->kubernetes) return add_container(job, launch, lookups.volumes, config, home_);
    // A pod sees no folder of this machine, and its worker chooses its own.
    job.workdir = task.extras->workdir;
    job.tree = {};
    job.log = job.run_dir = job.scratch = "";
    return {};
  }
  job.env["PSQLRC"] = psqlrc_.provide();
  if (!lookups.account) return std::unexpected(lookups.account.error());
  const std::optional<os::Account>& account = *lookups.account;
  if (!account) return {};
  job.env["HOME"] = account->home;
  job.env["USER"] = account->name;
  if (account->uid != home_.task_uid()) job.account = *account;
  return {};
} catch (const std::system_error& error) {
  return std::unexpected(one_line(error.what()));
}

Result<worker::Job> JobMaker::make(const Launch& launch, const Lookups& lookups, const Config& config) const {
  if (!launch.refusal.empty()) return std::unexpected(launch.refusal);
  const Dag& dag = *launch.dag;
  const AttemptKey key = launch.key;
  const Task& task = dag.tasks.at(launch.spec);
  worker::Job job{.key = key,
                  .run_folder = launch.run_folder,
                  .script = task.script,
                  .argv = launch.argv,
                  .env = inherited_,
                  .workdir = path_in_tree(task.extras->workdir, dag, launch.tree),
                  .tree = launch.tree,
                  .open_files = open_files_,
                  .timeout = task.timeout,
                  .kill_grace = task.kill_grace,
                  .kills_leftovers = task.kills_leftovers,
                  .skip_exit_codes = task.extras->skip_exit_codes,
                  .run_deadline = launch.run_deadline,
                  .stall_timeout = task.extras->stall_timeout,
                  .fail_if_log_matches = task.extras->fail_if_log_matches,
                  .has_expectations = !task.extras->expect.empty(),
                  .memory = task.memory,
                  .has_cursor = task.extras->cursor.has_value(),
                  .cursor_order = task.extras->cursor ? task.extras->cursor->order : std::nullopt,
                  .cursor = launch.cursor,
                  .log = home_.log(launch.run_folder, key, launch.name),
                  .max_log_size = config.max_log_size,
                  .run_dir = home_.runs() / launch.run_folder,
                  .if_no_run_dir = launch.if_no_run_dir,
                  .is_cleanup = launch.is_cleanup,
                  .scratch = scratch_of(launch),
                  .inputs = launch.inputs,
                  .last_line = task.extras->last_line};
  if (task.extras->image.empty() && !job.argv.empty() && job.argv.front().starts_with('/'))
    job.argv.front() = path_in_tree(job.argv.front(), dag, launch.tree);
  if (launch.poll_deadline) job.timeout = std::max<Duration>(*launch.poll_deadline - os::now().steady, 1ms);
  if (const auto placed = choose_place(job, launch, lookups, config); !placed) return std::unexpected(placed.error());
  for (const std::string& name : config.pass_env) {
    // The daemon's own `TMPDIR` is not the attempt's.
    if (const auto value = os::environment(name); value && name != "TMPDIR") job.env[name] = *value;
  }
  if (!task.extras->image.empty()) {
    // The image has its own.
    for (const char* name : {"PATH", "HOME", "USER"}) job.env.erase(name);
  }
  job.env["TZ"] = dag.timezone;
  if (!task.extras->kubernetes) job.env["DAGWARD_HOME"] = home_.root();
  for (const Variables* layer : {&config.env, &dag.env, &task.env, &launch.variables}) {
    for (const auto& [name, value] : *layer) job.env[name] = value;
  }
  if (!lookups.secrets) return std::unexpected(lookups.secrets.error());
  for (const auto& [name, value] : *lookups.secrets) job.env[name] = job.secrets.emplace_back(value);
  for (const std::string& name : config.secrets_in_env) {
    if (job.env.at(name) == config.env.at(name)) job.secrets.push_back(job.env.at(name));
  }
  return job;
}

}  // namespace dagward::daemon
