// dagward-pod is all of Dagward that runs inside a task's pod. It is linked statically, so that it runs in any image.
// `PodLayout` and `PodProgram` make its command lines.

#include <fmt/core.h>

#include <span>

#include "dagward/model/text.hpp"
#include "dagward/os/file_tree.hpp"
#include "dagward/os/private_memory.hpp"
#include "worker/pod/installation.hpp"
#include "worker/pod/pod_worker.hpp"
#include "worker/pod/relay.hpp"

namespace dagward::worker {
namespace {

/// The file is read directly, as a container runtime does. The C library would load modules from the image.
int print_uid_of(std::string_view user) {
  const std::string accounts = os::read_file("/etc/passwd", 64 * kMiB);
  for (const std::string_view line : split(accounts, '\n')) {
    const auto fields = split(trim(line), ':');
    if (fields.size() < 3 || fields[0] != user || !parse_integer(fields[2])) continue;
    fmt::print("{}\n", fields[2]);
    return 0;
  }
  fmt::print(stderr, "the image's /etc/passwd has no user {}\n", in_quotes(user));
  return 1;
}

int remove_run_folders(const PodLayout& layout, std::span<char*> names) {
  int code = 0;
  for (const std::string_view name : names) {
    const bool is_name = !name.empty() && !name.starts_with('.') && !name.contains('/');
    const auto removed = is_name ? os::remove_tree_or_explain(layout.runs_folder() / name)
                                 : std::unexpected(in_quotes(name) + " is not the name of a run's folder");
    if (removed) continue;
    fmt::print(stderr, "{}\n", removed.error());
    code = 1;
  }
  return code;
}

int run_mode(std::span<char*> arguments) {
  const std::string_view mode = arguments.size() >= 3 ? arguments[1] : "";
  // The task has the same account, and the worker and the relay both hold its job and speak for it.
  os::make_memory_private();
  if (mode == "work") return run_pod_worker(PodLayout(arguments[2]));
  if (mode == "relay") {
    run_relay(PodLayout(arguments[2]));
    return 0;
  }
  if (mode == "install" && arguments.size() == 4)
    return install_program(arguments[0], PodLayout(arguments[2]), arguments[3]);
  if (mode == "remove-runs") return remove_run_folders(PodLayout(arguments[2]), arguments.subspan(3));
  if (mode == "uid-of") return print_uid_of(arguments[2]);
  fmt::print(stderr, "dagward-pod is started by 'dagward serve' inside a pod, not by hand\n");
  return 2;
}

}  // namespace
}  // namespace dagward::worker

int main(int argc, char** argv) {
  try {
    return dagward::worker::run_mode({argv, static_cast<std::size_t>(argc)});
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
