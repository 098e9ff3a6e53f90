#include "daemon/jobs/container_jobs.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <set>

#include "daemon/jobs/lookups.hpp"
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
Result<worker::ContainerCli> find_engine(const Config& config) {
  worker::ContainerCli client{config.container_engine, worker::engine_variables(), config.container_args};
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

Finding check_engine(const Config& config) {
  using enum Finding::Level;
  const auto client = find_engine(config);
  if (!client) return {"containers", Problem, client.error(), "install one, or name it in 'container_engine'"};
  const std::string name = one_line(client->command.front());
  const auto answer = worker::run_container_cli(*client, {"ps", "--quiet"}, {}, 10s);
  if (answer) return {"containers", Ok, name + " answers"};
  return {"containers", Problem, fmt::format("{} does not work: {}", name, answer.error()),
          "start it and let the daemon's user use it, or name another in 'container_engine'"};
}

}  // namespace

Result<void> add_container(worker::Job& job, const Launch& launch, const Result<std::vector<std::string>>& volumes,
                           const Config& config, const Home& home) {
  const Task& task = launch.dag->tasks.at(launch.spec);
  if (const auto problem = dagfile::image_problem(launch.image)) return std::unexpected(*problem);
  auto client = find_engine(config);
  if (!client) return std::unexpected(client.error());
  // The files in this folder are open to any uid, so the folder itself is closed.
  const os::Path private_folder = home.scratch() / "containers";
  os::make_folder(home.scratch(), 0711);
  os::make_folder(private_folder, 0700);
  job.scratch = private_folder / os::Path(job.scratch).filename();
  job.workdir = launch.dag->folder;
  worker::ContainerJob container{
      .handle = {.client = std::move(*client),
                 .name = fmt::format("dagward-{}-{}-{}", job.run_folder, job.key.task, job.key.number),
                 .image = launch.image,
                 .folders = {job.scratch, job.run_dir},
                 .client_folder = job.scratch + ".client"},
      .options = task.container_args,
      .workdir = task.workdir,
      .user = task.user};
  if (!volumes) return std::unexpected(volumes.error());
  container.volumes = *volumes;
  for (const std::string& name : config.pass_env) {
    if (const auto value = os::environment(name)) container.pull_env[name] = *value;
  }
  job.container = std::move(container);
  return {};
}

void check_containers(const Config& config, const std::vector<DagPtr>& dags, std::vector<Finding>& findings) {
  bool is_needed = false;
  for (const DagPtr& dag : dags) {
    std::set<std::string> volumes;
    for (const Task& task : dag->tasks) {
      is_needed = is_needed || !task.image.empty();
      volumes.insert(task.volumes.begin(), task.volumes.end());
    }
    for (const std::string& volume : volumes) {
      if (const auto resolved = resolve_volume(volume, *dag); !resolved) {
        findings.push_back({"containers", Finding::Level::Warning, fmt::format("in {}, {}", dag->id, resolved.error()),
                            "provide it, unless an earlier task does, or change the DAG file"});
      }
    }
  }
  if (is_needed) findings.push_back(check_engine(config));
}

}  // namespace dagward::daemon
