#include <fmt/core.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include "alert/transfer.hpp"
#include "dagward/logscan/cause.hpp"
#include "dagward/logscan/masker.hpp"
#include "dagward/os/memory_file.hpp"
#include "dagward/os/process.hpp"
#include "dagward/os/spawn.hpp"

namespace dagward::alert {
namespace {

constexpr Duration kCommandPatience = 30s;

/// Waits for the child, and keeps the end of its output in `tail`. Returns whether the child has exited in time.
bool await_exit(pid_t child, const os::Fd& output, logscan::Tail& tail, const std::atomic<bool>& give_up) {
  // The pidfd only ends the wait early, so the command is still heard out if there is no descriptor for one.
  const os::Fd exit(static_cast<int>(::syscall(SYS_pidfd_open, child, 0)));
  std::array<pollfd, 2> waits{{{exit.get(), POLLIN, 0}, {output.get(), POLLIN, 0}}};
  std::array<char, 64 * kKiB> buffer{};
  for (const SteadyTime deadline = os::now().steady + kCommandPatience; os::now().steady < deadline && !give_up;) {
    siginfo_t ended{};
    ::waitid(P_PID, static_cast<id_t>(child), &ended, WEXITED | WNOHANG | WNOWAIT);
    ::poll(waits.data(), waits.size(), ended.si_pid == 0 ? 200 : 0);
    const ssize_t got = waits[1].revents != 0 ? ::read(output.get(), buffer.data(), buffer.size()) : -1;
    if (got == 0) waits[1].fd = -1;
    if (got > 0) tail.append({buffer.data(), static_cast<std::size_t>(got)});
    if (ended.si_pid != 0) return true;
  }
  return false;
}

}  // namespace

std::string run_command(const Channel& channel, const std::string& input, const std::atomic<bool>& give_up) {
  try {
    // The input is a file rather than a pipe, so that a command that reads none of it blocks nothing.
    const os::Fd text = os::memory_file(input);
    os::Pipe output = os::make_pipe();
    const pid_t child = os::spawn({.argv = channel.argv,
                                   .env = channel.env,
                                   .workdir = channel.workdir,
                                   .descriptors = {text.get(), output.write.get(), output.write.get()}});
    output.write = {};
    logscan::Tail tail;
    const bool has_exited = await_exit(child, output.read, tail, give_up);
    // Only a command that is late is killed with its group. One that exits in time may leave a mail program still
    // delivering.
    if (!has_exited) ::kill(-child, SIGKILL);
    const int status = os::reap(child);
    if (!has_exited) return fmt::format("the command took over {}", format_duration(kCommandPatience));
    if (status == 0) return "";
    const std::string said = logscan::find_cause(logscan::Masker(channel.secrets).masked(tail.text())).line;
    return fmt::format("the command {}{}{}",
                       WIFSIGNALED(status) ? "was killed by " + os::signal_name(WTERMSIG(status))
                                           : fmt::format("exited with {}", WEXITSTATUS(status)),
                       said.empty() ? "" : ": ", said);
  } catch (const std::system_error& error) {
    return error.what();
  }
}

}  // namespace dagward::alert
