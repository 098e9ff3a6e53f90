#include "dagward/os/process.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <ratio>
#include <system_error>

#include "dagward/model/text.hpp"

namespace dagward::os {
namespace {

bool is_gone_or_hidden(int error) { return error == ENOENT || error == ESRCH || error == EACCES || error == EPERM; }

}  // namespace

Path proc_path(pid_t pid, std::string_view entry) { return fmt::format("/proc/{}/{}", pid, entry); }

std::optional<std::string> read_proc_file(pid_t pid, std::string_view entry, Bytes most) {
  const Fd file = try_open(proc_path(pid, entry), O_RDONLY);
  if (!file && is_gone_or_hidden(errno)) return std::nullopt;
  if (!file) throw_errno(fmt::format("cannot look at the process {}", pid));
  try {
    return read_at(file, 0, most);
  } catch (const std::system_error& error) {
    if (is_gone_or_hidden(error.code().value())) return std::nullopt;
    throw;
  }
}

std::optional<Process> find_process(pid_t pid) {
  const auto stat = read_proc_file(pid, "stat", 4 * kKiB);
  if (!stat || !stat->contains(')')) return std::nullopt;
  // The name, field 2 in proc(5), may hold spaces and brackets.
  const std::size_t name_start = stat->find('(') + 1;
  const std::size_t name_end = stat->rfind(')');
  const auto fields = split_words(std::string_view(*stat).substr(name_end + 1));
  const auto field = [&](std::size_t number) { return parse_integer(fields.at(number - 3)).value_or(0); };
  // A zombie with threads left is a live process whose first thread has ended.
  const bool dead = (fields.at(0) == "Z" || fields.at(0) == "X") && field(20) <= 1;
  return Process{.pid = pid,
                 .start_time = field(22),
                 .parent = static_cast<pid_t>(field(4)),
                 .session = static_cast<pid_t>(field(6)),
                 .name = stat->substr(name_start, name_end - name_start),
                 .dead = dead,
                 .resident = field(24) * ::sysconf(_SC_PAGESIZE)};
}

std::int64_t ticks_since_boot() {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  const std::int64_t rate = ::sysconf(_SC_CLK_TCK);
  return (time.tv_sec * rate) + (time.tv_nsec * rate / std::nano::den);
}

std::vector<pid_t> list_pids() {
  std::vector<pid_t> pids;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    if (const auto pid = parse_integer(entry.path().filename().native())) pids.push_back(static_cast<pid_t>(*pid));
  }
  std::ranges::sort(pids);
  return pids;
}

void signal_process(const Process& process, int signal) try {
  const Fd handle(static_cast<int>(::syscall(SYS_pidfd_open, process.pid, 0)));
  const auto current = find_process(process.pid);
  if (handle && current && current->start_time == process.start_time) {
    ::syscall(SYS_pidfd_send_signal, handle.get(), signal, nullptr, 0);
  }
} catch (const std::system_error&) {
  return;
}

Bytes proportional_memory(const Process& process) {
  const std::string rollup = read_proc_file(process.pid, "smaps_rollup", 4 * kKiB).value_or("");
  const auto words = split_words(rollup);
  const auto label = std::ranges::find(words, "Pss:");
  if (label != words.end() && label + 1 != words.end()) return parse_integer(label[1]).value_or(0) * kKiB;
  const auto current = find_process(process.pid);
  return current ? current->resident : 0;
}

std::string signal_name(int signal) {
  const char* name = ::sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

}  // namespace dagward::os
