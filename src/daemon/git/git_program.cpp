#include "daemon/git/git_program.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <deque>

#include "dagward/logscan/masker.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/child_exit.hpp"
#include "dagward/os/memory_file.hpp"
#include "dagward/os/spawn.hpp"

namespace dagward::daemon {
namespace {

constexpr Duration kLongestGitCall = 30min;
constexpr Bytes kMostGitOutput = 256 * kMiB;
constexpr int kCommandNotFound = 127;

/// The kernel tells only the daemon's own child that the daemon has died, so that child is a shell that then kills git
/// along with ssh and git's other helpers. It also holds the key's file open, since ssh closes what it inherits.
constexpr const char* kGitGuard = R"(trap 'kill -KILL 0' TERM; DAGWARD_GIT_KEY=/proc/$$/fd/3 git "$@" & wait $!)";

/// Returns why the child must be killed, or nothing once it has exited.
std::optional<std::string> await_git(pid_t child, const os::Fd& out, const os::Fd& err, const GitCall& call,
                                     const std::stop_token& stop) {
  const SteadyTime start = os::now().steady;
  SteadyTime heard_at = start;
  Bytes heard = 0;
  std::optional<std::string> why;
  os::await_exit(child, [&] {
    const SteadyTime now = os::now().steady;
    if (const Bytes size = os::size_of(out) + os::size_of(err); std::exchange(heard, size) != size) heard_at = now;
    if (stop.stop_requested()) {
      why = "git was stopped";
    } else if (heard > kMostGitOutput) {
      why = "git printed more than " + format_size(kMostGitOutput);
    } else if (call.longest_silence && now - heard_at > *call.longest_silence) {
      why = "no answer came for " + format_duration(*call.longest_silence);
    } else if (now - start > kLongestGitCall) {
      why = "git took over " + format_duration(kLongestGitCall);
    }
    return why.has_value();
  });
  return why;
}

/// Returns the lines that lead up to git's first `fatal`, without reports of progress. What follows that is advice.
std::string cause_in(std::string_view errors) {
  std::deque<std::string> lines;
  for (std::string_view line : split(errors, '\n')) {
    line = trim(line);
    line.remove_prefix(line.rfind('\r') + 1);
    if (line.empty() || line.contains("% (") || line.ends_with(", done.") || line.starts_with("remote: Total"))
      continue;
    const bool is_fatal = line.starts_with("fatal: ");
    if (is_fatal || line.starts_with("error: ")) line.remove_prefix(line.find(' ') + 1);
    if (line.ends_with('.')) line.remove_suffix(1);
    lines.push_back(one_line(line, 300));
    if (lines.size() > 3) lines.pop_front();
    if (is_fatal) break;
  }
  return fmt::to_string(fmt::join(lines, "; "));
}

}  // namespace

std::string run_git(GitCall call, const std::stop_token& stop) {
  call.config.insert(call.config.end(),
                     {{"core.hooksPath", "/dev/null"}, {"core.fsmonitor", "false"}, {"core.fsync", "all"}});
  for (std::size_t index = 0; index < call.config.size(); ++index) {
    call.env[fmt::format("GIT_CONFIG_KEY_{}", index)] = call.config[index].first;
    call.env[fmt::format("GIT_CONFIG_VALUE_{}", index)] = call.config[index].second;
  }
  call.env["GIT_CONFIG_COUNT"] = std::to_string(call.config.size());
  call.env["LC_ALL"] = "C";
  call.env["PATH"] = os::environment("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  std::vector<std::string> argv{"/bin/sh", "-c", kGitGuard, "sh"};
  argv.insert(argv.end(), call.arguments.begin(), call.arguments.end());

  const os::Fd nothing = os::open_file("/dev/null", O_RDONLY);
  const os::Fd out = os::memory_file();
  const os::Fd err = os::memory_file();
  const os::Fd key = os::memory_file(call.key_file);
  // ssh refuses a key that others may read.
  os::checked(::fchmod(key.get(), 0600), "cannot protect the key");
  // Several of git's processes write there at once.
  ::fcntl(err.get(), F_SETFL, O_APPEND);
  const pid_t child = os::spawn({.argv = std::move(argv),
                                 .env = call.env,
                                 .descriptors = {nothing.get(), out.get(), err.get(), key.get()},
                                 .signal_at_parent_exit = SIGTERM});
  const std::optional<std::string> interruption = await_git(child, out, err, call, stop);
  ::kill(-child, SIGKILL);
  const int status = os::reap(child);
  if (interruption) throw std::runtime_error(*interruption);
  if (status == 0) return os::read_at(out, 0, kMostGitOutput);
  // The shell reports a signal as a status above 128, and 129 is also git's own for a wrong option.
  if (WIFSIGNALED(status) || WEXITSTATUS(status) > 129) throw std::runtime_error("git was killed");
  if (WEXITSTATUS(status) == kCommandNotFound) throw std::runtime_error("the program git is not installed");
  const std::string cause = cause_in(logscan::Masker(call.secrets).masked(os::read_at(err, 0, kMostGitOutput)));
  throw GitError(cause.empty() ? fmt::format("git exited with {}", WEXITSTATUS(status)) : cause);
}

}  // namespace dagward::daemon
