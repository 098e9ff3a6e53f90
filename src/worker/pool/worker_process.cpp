#include "worker/pool/worker_process.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "worker/files/worker_files.hpp"
#include "worker/process/tree.hpp"

namespace dagward::worker {
namespace {

constexpr Duration kRestorePatience = 2s;

/// Any account can give a process a worker's name and arguments.
bool is_of_this_account(const os::Process& process) {
  const std::string status = os::read_proc_file(process.pid, "status", 16 * kKiB).value_or("");
  return status.contains(fmt::format("\nUid:\t{}\t{}\t", ::getuid(), ::geteuid()));
}

bool is_private(const os::Process& worker) {
  return ::access(os::proc_path(worker.pid, "root").c_str(), F_OK) < 0 && errno == EACCES;
}

os::Fd open_by_name(const WorkerProcess& worker) {
  os::Fd file = os::try_open(record_path(worker.stem), O_RDONLY | O_NONBLOCK);
  if (!file && errno != ENOENT) os::throw_errno("cannot open a worker's record");
  if (!file && worker.origin == Origin::ThisHome) os::signal_process(worker.process, kRestoreRecordSignal);
  return file;
}

}  // namespace

std::string folder_number(const os::Path& folder) {
  struct stat status{};
  return ::stat(folder.c_str(), &status) < 0 ? "" : fmt::format("{}:{}", status.st_dev, status.st_ino);
}

std::vector<WorkerProcess> find_workers(const os::Path& folder) {
  const os::Path home = folder.parent_path();
  const std::string number = folder_number(home);
  std::vector<WorkerProcess> workers;
  for (const os::Process& process : all_processes()) {
    if (process.name != kWorkerName || process.dead || !is_of_this_account(process)) continue;
    const std::string line = os::read_proc_file(process.pid, "cmdline", 16 * kKiB).value_or("");
    const auto arguments = split(line, '\0');
    if (arguments.size() < 2 || !arguments[1].starts_with('/')) continue;
    // A child that is about to execute a task still looks like its worker.
    if (os::read_proc_file(process.parent, "cmdline", 16 * kKiB) == line) continue;
    const os::Path stem(arguments[1]);
    const Origin named = arguments.size() > 2 && arguments[2] == number ? Origin::ThisHome : Origin::OtherHome;
    const Origin origin = is_private(process) ? named : origin_of(process, home_of(stem), home);
    workers.push_back({process, origin == Origin::ThisHome ? folder / stem.filename() : stem, origin});
  }
  return workers;
}

Origin origin_of(const os::Process& process, const os::Path& theirs, const os::Path& ours) {
  const std::string number = folder_number(os::proc_path(process.pid, "root") / theirs.relative_path());
  if (number.empty()) return Origin::Vanished;
  return number == folder_number(ours) ? Origin::ThisHome : Origin::OtherHome;
}

bool is_living(const os::Process& process) {
  const auto current = os::find_process(process.pid);
  return current && !current->dead && current->start_time == process.start_time;
}

os::Fd open_record_of(const WorkerProcess& worker) {
  if (is_private(worker.process)) return open_by_name(worker);
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(os::proc_path(worker.process.pid, "fd"), gone), end; entry != end;
       entry.increment(gone)) {
    std::error_code closed;
    const std::string target = std::filesystem::read_symlink(entry->path(), closed);
    if (!target.ends_with(".record") && !target.ends_with(".record (deleted)")) continue;
    os::Fd file = os::try_open(entry->path(), O_RDONLY | O_NONBLOCK);
    if (!file && (errno == EMFILE || errno == ENFILE)) os::throw_errno("cannot open a worker's record");
    if (file && is_living(worker.process)) return file;
  }
  return {};
}

std::optional<Status> read_record(const os::Fd& file) {
  return file ? parse_record(os::read_at(file, 0, 16 * kMiB)) : std::nullopt;
}

bool may_be_busy(const WorkerProcess& worker) {
  const SteadyTime deadline = os::now().steady + kRestorePatience;
  for (; os::now().steady < deadline; std::this_thread::sleep_for(10ms)) {
    if (const auto record = read_record(open_record_of(worker))) return !record->outcome;
    if (!is_private(worker.process) || !is_living(worker.process)) return false;
  }
  return true;
}

void kill_with_descendants(const os::Process& worker) {
  const auto tree = with_descendants(all_processes(), [&](const os::Process& each) {
    return each.pid == worker.pid && each.start_time == worker.start_time;
  });
  // The worker is killed first, so that it cannot wake up and take the death of its task for a result.
  for (const os::Process& process : tree) os::signal_process(process, SIGKILL);
}

}  // namespace dagward::worker
