#include "daemon/jobs/container_jobs.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <set>

#include "daemon/jobs/lookups.hpp"
#include "daemon/jobs/tree_paths.hpp"
#include "dagward/dagfile/container.hpp"
#include "dagward/model/text.hpp"
#include "dagward/worker/container_cli.hpp"

namespace dagward::daemon {
namespace {

bool is_installed(std::string_view program, std::string_view path) {
  return std::ranges::any_of(split(path, ':'), [&](std::string_view folder) {
    return ::access((os::Path(folder) / program).c_str(), X_OK) == 0;
  });
}

/// Chooses by what is set up, and not by what answers: while Docker restarts, Podman would have other images and
/// volumes.
Result<worker::ContainerCli> find_engine(const Config& config, const Home& home) {
  worker::ContainerCli client{config.container_engine, worker::engine_variables(), config.container_args};
  if (const auto& service = home.task_service()) {
    client.env["HOME"] = service->account.home;
    client.env["USER"] = service->account.name;
  }
  if (!client.command.empty()) return client;
  const bool has_docker = is_installed("docker", client.env.at("PATH"));
  const bool has_podman = is_installed("podman", client.env.at("PATH"));
  if (!has_docker && !has_podman)
    return std::unexpected("'image' needs Docker or Podman, and neither is in the daemon's PATH");
  const bool is_docker_set_up = client.env.contains("DOCKER_HOST") || client.env.contains("DOCKER_CONTEXT") ||
                                ::access("/var/run/docker.sock", F_OK) == 0;
  client.command = {has_docker && (is_docker_set_up || !has_podman) ? "docker" : "podman"};
  return client;
}

Finding check_engine(const Home& home, const Config& config, const std::vector<std::string>& images,
                     worker::TaskAccount& tasks) {
  using enum Finding::Level;
  const auto client = find_engine(config, home);
  if (!client) return {"containers", Problem, client.error(), "install one, or name it in 'container_engine'"};
  const std::string name = one_line(client->command.front());
  if (const std::string failure = tasks.try_container(*client, images); !failure.empty()) {
    return {"containers", Problem, fmt::format("{} does not work: {}", name, failure),
            "start it and let the tasks' user use it, or correct 'container_engine' and 'container_args'"};
  }
  if (!images.empty()) return {"containers", Ok, name + " has started a container"};
  return {"containers", Warning, name + " answers, but no container was started, since every 'image' has a reference",
          "run 'dagward try' on one of those DAG files"};
}

}  // namespace

Result<worker::ContainerHandle> container_handle(const Launch& launch, const std::string& scratch, const Config& config,
                                                 const Home& home) {
  if (const auto problem = dagfile::image_problem(launch.image)) return std::unexpected(*problem);
  auto client = find_engine(config, home);
  if (!client) return std::unexpected(client.error());
  return worker::ContainerHandle{
      .client = std::move(*client),
      .name = fmt::format("dagward-{}-{}-{}", launch.run_folder, launch.key.task, launch.key.number),
      .image = launch.image,
      .folders = {scratch, home.runs() / launch.run_folder},
      .client_folder = scratch + ".client"};
}

Result<void> add_container(worker::Job& job, const Launch& launch, const Result<std::vector<std::string>>& volumes,
                           const Config& config, const Home& home) {
  const Task& task = launch.dag->tasks.at(launch.spec);
  auto handle = container_handle(launch, job.scratch, config, home);
  if (!handle) return std::unexpected(handle.error());
  job.workdir = path_in_tree("", *launch.dag, launch.tree);
  worker::ContainerJob container{.handle = std::move(*handle),
                                 .options = task.extras->container_args,
                                 .workdir = task.extras->workdir,
                                 .user = task.extras->user,
                                 .keeps_entrypoint = task.keep_entrypoint};
  if (!volumes) return std::unexpected(volumes.error());
  container.volumes = *volumes;
  for (const std::string& name : config.pass_env) {
    if (const auto value = os::environment(name)) container.pull_env[name] = *value;
  }
  job.container = std::move(container);
  return {};
}

void check_containers(const Home& home, const Config& config, const std::vector<DagPtr>& dags,
                      worker::TaskAccount& tasks, std::vector<Finding>& findings) {
  bool is_needed = false;
  std::set<std::string> images;
  for (const DagPtr& dag : dags) {
    std::set<std::string> volumes;
    for (const Task& task : dag->tasks) {
      if (task.extras->kubernetes) continue;
      is_needed = is_needed || !task.extras->image.empty();
      if (!task.extras->image.empty() && !dagfile::image_problem(task.extras->image)) images.insert(task.extras->image);
      volumes.insert(task.extras->volumes.begin(), task.extras->volumes.end());
    }
    for (const std::string& volume : volumes) {
      if (const auto resolved = resolve_volume(volume, *dag, Tree()); !resolved) {
        findings.push_back({"containers", Finding::Level::Warning, fmt::format("in {}, {}", dag->id, resolved.error()),
                            "provide it, unless an earlier task does, or change the DAG file"});
      }
    }
  }
  if (is_needed) findings.push_back(check_engine(home, config, {images.begin(), images.end()}, tasks));
}

}  // namespace dagward::daemon
