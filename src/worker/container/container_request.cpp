#include "worker/container/container_request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "dagward/model/text.hpp"
#include "worker/container/first_process.hpp"
#include "worker/container/mount_option.hpp"
#include "worker/files/scratch.hpp"

namespace dagward::worker {
namespace {

/// Both engines refuse a line of 64 KiB in a file of variables.
constexpr std::size_t kLongestVariableLine = 60 * kKiB;

Result<void> add_variable(CreateRequest& request, const std::string& name, const std::string& value) {
  if (find_unstorable(value) != std::string_view::npos)
    return std::unexpected(fmt::format("{} is not UTF-8 text, which a container engine would alter", name));
  if (value.find_first_of("\r\n") == std::string::npos && name.size() + value.size() < kLongestVariableLine) {
    request.input += fmt::format("{}={}\n", name, value);
  } else if (affects_container_cli(name)) {
    return std::unexpected(
        fmt::format("{} is too long or has several lines, and would also affect the container engine's client; give it "
                    "another name",
                    name));
  } else {
    request.env[name] = value;
    request.arguments.push_back("--env=" + name);
  }
  return {};
}

/// Docker adds the proxies of its own configuration, in upper and in lower case, and those replace any variable that is
/// not named by an option.
void protect_proxy_variables(CreateRequest& request, const Job& job) {
  for (const std::string_view upper : names("HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY")) {
    const std::array spellings{std::string(upper), lower_ascii(upper)};
    if (!job.env.contains(spellings[0]) && !job.env.contains(spellings[1])) continue;
    for (const std::string& name : spellings) {
      const auto variable = job.env.find(name);
      const bool is_set = variable != job.env.end();
      // Any account can read a command line. With a name alone, the option takes the client's value, or leaves none.
      const bool is_private =
          is_set && (variable->second.contains('@') || std::ranges::count(job.secrets, variable->second) > 0);
      if (is_private) request.env[name] = variable->second;
      request.arguments.push_back(is_set && !is_private ? fmt::format("--env={}={}", name, variable->second)
                                                        : "--env=" + name);
    }
  }
}

}  // namespace

Result<CreateRequest> create_request(const Job& job, const ContainerJob& container) {
  const ContainerHandle& handle = container.handle;
  CreateRequest request{.env = container.pull_env};
  Arguments& arguments = request.arguments;
  const auto add = [&](const Arguments& more) { arguments.insert(arguments.end(), more.begin(), more.end()); };
  // These come first so that a user's options can override them. The engine's own log is off, because it would keep
  // secrets unmasked and has no size limit.
  add({"create", "--name=" + handle.name, "--log-driver=none", "--oom-score-adj=800"});
  add(handle.client.options);
  add(container.options);
  // If the user's last option lacks its value, it swallows this one, and the engine refuses the command.
  add({"--env-file", "/dev/stdin"});
  // These have the same paths inside as outside, so that one task can hand another the path of a file.
  for (const std::string& path : {job.scratch, output_path(job.scratch), job.run_dir}) add({mount_option(path, path)});
  for (const std::string& volume : container.volumes) add({"--volume=" + volume});
  if (!container.workdir.empty()) add({"--workdir=" + container.workdir});
  if (!container.user.empty()) add({"--user=" + container.user});
  if (job.memory > 0) add({fmt::format("--memory={}", job.memory), fmt::format("--memory-swap={}", job.memory)});
  for (const auto& [name, value] : job.env) {
    if (const auto added = add_variable(request, name, value); !added) return std::unexpected(added.error());
  }
  protect_proxy_variables(request, job);
  if (!job.script.empty()) {
    add(first_process_arguments(job, handle));
  } else if (job.argv.empty() || container.keeps_entrypoint) {
    add({handle.image});
    add(job.argv);
  } else {
    add({"--entrypoint=" + job.argv.front(), handle.image});
    add({job.argv.begin() + 1, job.argv.end()});
  }
  return request;
}

}  // namespace dagward::worker
