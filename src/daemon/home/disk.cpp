#include "daemon/home/disk.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <map>
#include <system_error>

#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

constexpr std::int64_t kLeastInodes = 200;
constexpr int kReserveFiles = 16;
/// Together, the files make room for two of PostgreSQL's log segments and some more.
constexpr Bytes kReserveFileSize = 3 * kMiB;
constexpr Bytes kFull = 17 * kMiB;
constexpr Bytes kRoomForReserve = kFull + (2 * kReserveFiles * kReserveFileSize);
constexpr os::TreeSize kWorthNaming{.bytes = kMiB, .files = 50};

std::optional<Shortage> shortage_below(const os::Path& folder, Bytes min_free, std::int64_t least_inodes) {
  try {
    const os::DiskSpace space = os::disk_space(folder);
    if (space.free < min_free) {
      return Shortage{.folder = folder,
                      .text = fmt::format("the disk of {} has {} free, below min_free_disk ({})", folder.string(),
                                          format_size(space.free), format_size(min_free)),
                      .lacking = min_free - space.free};
    }
    if (space.free_inodes && *space.free_inodes < least_inodes) {
      return Shortage{.folder = folder,
                      .text = fmt::format("the disk of {} has only {} free", folder.string(),
                                          count_of(*space.free_inodes, "inode")),
                      .is_of_inodes = true,
                      .lacking = least_inodes - *space.free_inodes};
    }
    return std::nullopt;
  } catch (const std::system_error& error) {
    // A folder that has just been deleted is made again, and is no sign of a full disk.
    if (error.code() == std::errc::no_such_file_or_directory) return std::nullopt;
    return Shortage{.folder = folder, .text = error.what()};
  }
}

bool share_a_disk(const os::Path& one, const os::Path& other) {
  struct stat first{};
  struct stat second{};
  return ::stat(one.c_str(), &first) == 0 && ::stat(other.c_str(), &second) == 0 && first.st_dev == second.st_dev;
}

}  // namespace

std::optional<Shortage> shortage_at(const os::Path& folder, Bytes min_free) {
  return shortage_below(folder, min_free, kLeastInodes);
}

std::optional<Shortage> disk_shortage(const Home& home, Bytes min_free) {
  for (const os::Path& folder :
       {home.root(), home.logs(), home.pod_logs(), home.runs(), home.scratch(), home.postgres()}) {
    std::error_code absent;
    if (!std::filesystem::exists(folder, absent)) continue;
    if (auto shortage = shortage_at(folder, min_free)) return shortage;
  }
  return std::nullopt;
}

std::optional<RunId> run_of_entry(const std::string& name) {
  return name.contains('-') && !name.contains('/') ? parse_integer(split(name, '-').front()) : std::nullopt;
}

std::optional<TaskFolder> largest_task_folder(const Home& home, worker::TaskAccount& tasks, const Shortage& shortage,
                                              SteadyTime deadline) {
  const auto goes_on = [&] { return os::now().steady < deadline; };
  std::multimap<RunId, os::Path, std::greater<>> folders;
  for (const os::Path& parent : {home.scratch(), home.container_scratch(), home.runs()}) {
    if (!share_a_disk(parent, shortage.folder)) continue;
    for (const std::string& name : tasks.list(parent)) {
      if (const auto run = run_of_entry(name)) folders.emplace(*run, parent / name);
    }
  }
  TaskFolder largest;
  for (const auto& [run, path] : folders) {
    if (!goes_on()) break;
    const std::int64_t amount = shortage.amount_of(tasks.measure(path, deadline));
    if (amount > largest.amount) largest = {.path = path, .run = run, .amount = amount};
  }
  if (largest.amount < shortage.amount_of(kWorthNaming)) return std::nullopt;
  largest.text =
      fmt::format("the largest folder of any task is {}, {} of run {}, with {}{}", one_line(largest.path.native()),
                  largest.path.parent_path() == home.runs() ? "the DAGWARD_RUN_DIR" : "a TMPDIR", largest.run,
                  goes_on() ? "" : "at least ",
                  shortage.is_of_inodes ? count_of(largest.amount, "file") : format_size(largest.amount));
  return largest;
}

bool lacks_reserve(const Home& home) {
  std::error_code absent;
  return !std::filesystem::exists(home.reserve() / std::to_string(kReserveFiles - 1), absent) &&
         !shortage_at(home.root(), kRoomForReserve);
}

void allocate_disk_reserve(const Home& home) {
  if (shortage_at(home.root(), kRoomForReserve)) return;
  os::make_folder(home.reserve(), 0700);
  for (int number = 0; number < kReserveFiles; ++number) {
    const os::Fd file = os::open_file(home.reserve() / std::to_string(number), O_WRONLY | O_CREAT);
    if (os::size_of(file) < kReserveFileSize) ::fallocate(file.get(), 0, 0, kReserveFileSize);
  }
}

void release_reserve_if_full(const Home& home) {
  if (shortage_below(home.root(), kFull, kReserveFiles)) os::remove_tree(home.reserve());
}

}  // namespace dagward::daemon
