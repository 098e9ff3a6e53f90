#include "dagward/worker/pod_layout.hpp"

namespace dagward::worker {
namespace {

/// It waits on a named pipe, so that it costs nothing while the daemon is away. The pipe is opened before the first
/// look for the program, so no arrival is missed. A shell runs a trap at once only while it is in `wait`.
constexpr const char* kWaitForProgram = R"sh(trap 'kill $!; exit 143' TERM
[ -p "$2" ] || mkfifo "$2" || exit
exec 3<> "$2"
until [ -x "$1" ]; do read -r line <&3 & wait $! || exit; done)sh";

}  // namespace

std::vector<std::string> PodLayout::init_command() const {
  return {"sh", "-c", kWaitForProgram, "dagward-init", program(), arrival_pipe()};
}

std::vector<std::string> PodLayout::task_command() const { return {program(), "work", root_}; }
std::vector<std::string> PodLayout::stream_command() const { return {program(), "relay", root_}; }
std::vector<std::string> PodLayout::uid_command(const std::string& user) const { return {program(), "uid-of", user}; }

std::vector<std::string> PodLayout::removal_command(const std::vector<std::string>& run_folders) const {
  std::vector<std::string> command{program(), "remove-runs", root_};
  command.insert(command.end(), run_folders.begin(), run_folders.end());
  return command;
}

}  // namespace dagward::worker
