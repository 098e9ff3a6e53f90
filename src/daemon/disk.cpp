#include "disk.hpp"

#include <fmt/core.h>

#include <system_error>

#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

constexpr std::int64_t kLeastInodes = 200;
constexpr int kReserveFiles = 16;
/// In all, two of PostgreSQL's log segments and some more.
constexpr Bytes kReserveFileSize = 3 * kMiB;
constexpr Bytes kFull = 17 * kMiB;

std::optional<std::string> shortage_at(const os::Path& folder, Bytes min_free, std::int64_t least_inodes) {
  try {
    const os::DiskSpace space = os::disk_space(folder);
    if (space.free < min_free) {
      return fmt::format("the disk of {} has {} free, below min_free_disk ({})", folder.string(),
                         format_size(space.free), format_size(min_free));
    }
    if (space.free_inodes && *space.free_inodes < least_inodes) {
      return fmt::format("the disk of {} has only {} free", folder.string(), count_of(*space.free_inodes, "inode"));
    }
    return std::nullopt;
  } catch (const std::system_error& error) {
    return error.what();
  }
}

}  // namespace

std::optional<std::string> disk_shortage(const Home& home, Bytes min_free) {
  for (const os::Path& folder : {home.root(), home.logs(), home.runs(), home.scratch(), home.postgres()}) {
    std::error_code absent;
    if (!std::filesystem::exists(folder, absent)) continue;
    if (auto shortage = shortage_at(folder, min_free, kLeastInodes)) return shortage;
  }
  return std::nullopt;
}

void keep_reserve(const Home& home) {
  if (shortage_at(home.root(), kFull + (2 * kReserveFiles * kReserveFileSize), kLeastInodes)) return;
  os::make_folder(home.reserve(), 0700);
  for (int number = 0; number < kReserveFiles; ++number) {
    const os::Fd file = os::open_file(home.reserve() / std::to_string(number), O_WRONLY | O_CREAT);
    if (os::size_of(file) < kReserveFileSize) ::fallocate(file.get(), 0, 0, kReserveFileSize);
  }
}

void release_reserve_if_full(const Home& home) {
  if (shortage_at(home.root(), kFull, kReserveFiles)) os::remove_tree(home.reserve());
}

}  // namespace dagward::daemon
