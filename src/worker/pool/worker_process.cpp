#include "worker/pool/worker_process.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "dagward/model/text.hpp"
#include "worker/files/worker_files.hpp"
#include "worker/process/tree.hpp"

namespace dagward::worker {
namespace {

/// Any account can give a process a worker's name and arguments.
bool is_of_this_account(const os::Process& process) {
  const std::string status = os::read_proc_file(process.pid, "status", 16 * kKiB).value_or("");
  return status.contains(fmt::format("\nUid:\t{}\t{}\t", ::getuid(), ::geteuid()));
}

}  // namespace

std::vector<WorkerProcess> find_workers(const os::Path& folder) {
  std::vector<WorkerProcess> workers;
  for (const os::Process& process : all_processes()) {
    if (process.name != kWorkerName || process.dead || !is_of_this_account(process)) continue;
    const std::string line = os::read_proc_file(process.pid, "cmdline", 16 * kKiB).value_or("");
    const auto arguments = split(line, '\0');
    if (arguments.size() < 2 || !arguments[1].starts_with('/')) continue;
    // A child that is about to execute a task still looks like its worker.
    if (os::read_proc_file(process.parent, "cmdline", 16 * kKiB) == line) continue;
    const os::Path stem(arguments[1]);
    workers.push_back({process, stem.filename(), origin_of(process, home_of(stem), folder.parent_path())});
  }
  return workers;
}

Origin origin_of(const os::Process& process, const os::Path& theirs, const os::Path& ours) {
  struct stat their_folder{};
  struct stat our_folder{};
  if (::stat((os::proc_path(process.pid, "root") / theirs.relative_path()).c_str(), &their_folder) < 0)
    return Origin::Vanished;
  const bool is_same = ::stat(ours.c_str(), &our_folder) == 0 && their_folder.st_dev == our_folder.st_dev &&
                       their_folder.st_ino == our_folder.st_ino;
  return is_same ? Origin::ThisHome : Origin::OtherHome;
}

bool is_living(const os::Process& process) {
  const auto current = os::find_process(process.pid);
  return current && !current->dead && current->start_time == process.start_time;
}

os::Fd open_record_of(const os::Process& worker) {
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(os::proc_path(worker.pid, "fd"), gone), end; entry != end;
       entry.increment(gone)) {
    std::error_code closed;
    const std::string target = std::filesystem::read_symlink(entry->path(), closed);
    if (!target.ends_with(".record") && !target.ends_with(".record (deleted)")) continue;
    os::Fd file = os::try_open(entry->path(), O_RDONLY | O_NONBLOCK);
    if (!file && (errno == EMFILE || errno == ENFILE)) os::throw_errno("cannot open a worker's record");
    if (file && is_living(worker)) return file;
  }
  return {};
}

std::optional<Status> read_record(const os::Fd& file) {
  return file ? parse_record(os::read_at(file, 0, 16 * kMiB)) : std::nullopt;
}

void kill_with_descendants(const os::Process& worker) {
  const auto tree = with_descendants(all_processes(), [&](const os::Process& each) {
    return each.pid == worker.pid && each.start_time == worker.start_time;
  });
  // The worker is killed first, so that it cannot wake up and take the death of its task for a result.
  for (const os::Process& process : tree) os::signal_process(process, SIGKILL);
}

}  // namespace dagward::worker
