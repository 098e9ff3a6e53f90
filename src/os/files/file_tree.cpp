#include "dagward/os/file_tree.hpp"

#include <dirent.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <memory>
#include <vector>

#include "dagward/model/text.hpp"
#include "dagward/os/mounts.hpp"

namespace dagward::os {
namespace {

constexpr std::size_t kMostNamed = 3;
constexpr std::size_t kLongestNamedPath = 300;
constexpr Bytes kBlockSize = 512;
constexpr std::string_view kMounted = "something is mounted there";

/// Returns the entry's status without asking a file server, which may be unreachable.
std::optional<struct statx> status_at(int folder, const char* name) {
  constexpr int kFlags = AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC;
  struct statx status{};
  if (::statx(folder, name, kFlags, STATX_BASIC_STATS | STATX_MNT_ID, &status) < 0) return std::nullopt;
  return status;
}

/// Identifies a folder. A bind mount has the device of its source, and a Btrfs subvolume has the mount of its parent,
/// so both are compared.
struct Location {
  explicit Location(const struct statx& status)
      : file_system(status.stx_mnt_id, status.stx_dev_major, status.stx_dev_minor), inode(status.stx_ino) {}
  bool operator==(const Location&) const = default;

  std::tuple<std::uint64_t, std::uint32_t, std::uint32_t> file_system;
  std::uint64_t inode;
};

/// Returns the names in the folder, or nothing, with `errno` set, if it cannot be listed.
std::optional<std::vector<std::string>> names_in(const Fd& folder) {
  Fd readable(::openat(folder.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(readable ? ::fdopendir(readable.get()) : nullptr, ::closedir);
  if (!listing) return std::nullopt;
  readable.release();
  std::vector<std::string> names;
  while (const dirent* entry = ::readdir(listing.get())) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

/// Goes through a tree, depth first. It holds one descriptor, of the folder that it is in, and uses no path. So depth
/// costs no descriptors, and a link or a mount that replaces a folder meanwhile cannot lead it out of the tree.
class TreeWalk {
 public:
  explicit TreeWalk(Path top) : top_(std::move(top)) {}
  virtual ~TreeWalk() = default;

  void run() {
    const std::string name = top_.filename();
    if (name.empty() || name == "." || name == "..") return fail(name, "its path does not end in a name");
    folder_ = try_open(top_.has_parent_path() ? top_.parent_path() : ".", O_PATH | O_DIRECTORY);
    const auto status = folder_ ? status_at(folder(), "") : std::nullopt;
    if (!status) return fail_by_errno(name);
    levels_ = {{Location(*status), "", {name}}};
    while (goes_on()) {
      if (std::vector<std::string>& names = levels_.back().names_left; !names.empty()) {
        const std::string next = std::move(names.back());
        names.pop_back();
        if (visit(next)) enter(next);
      } else if (levels_.size() == 1 || !leave()) {
        return;
      }
    }
  }

  /// Describes the first few entries that the walk failed on. The text is empty if there was none.
  [[nodiscard]] std::string failures() const {
    return failure_count_ <= kMostNamed ? named_ : fmt::format("{} and {} more", named_, failure_count_ - kMostNamed);
  }

 protected:
  /// Deals with an entry of `folder`, and returns whether to go into it.
  virtual bool visit(const std::string& name) = 0;
  /// Called for a folder of the tree before it is listed.
  virtual void prepare(const Fd&, const struct statx&) {}
  /// Called for an entry of `folder` once all that is in it has been dealt with, unless some of that failed.
  virtual void finish(const std::string&) {}
  virtual bool goes_on() { return true; }

  [[nodiscard]] int folder() const { return folder_.get(); }

  /// Records a failure from `errno`, unless another process has just removed the entry.
  void fail_by_errno(const std::string& name) {
    if (errno != ENOENT) fail(name, errno == EBUSY ? std::string(kMounted) : error_text(errno));
  }

 private:
  struct Level {
    Location location;
    std::string name;
    std::vector<std::string> names_left;
    std::size_t failures_before = 0;
  };

  void fail(const std::string& name, std::string_view why) {
    if (++failure_count_ > kMostNamed) return;
    std::string path = top_.parent_path();
    for (std::size_t depth = 1; depth < levels_.size(); ++depth) path.append("/").append(levels_[depth].name);
    named_ += fmt::format("{}{} ({})", named_.empty() ? "" : ", ", one_line(path + "/" + name, kLongestNamedPath), why);
  }

  void enter(const std::string& name) {
    Fd child(::openat(folder(), name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    const auto status = child ? status_at(child.get(), "") : std::nullopt;
    if (!status) return fail_by_errno(name);
    if (Location(*status).file_system != levels_.front().location.file_system) return fail(name, kMounted);
    prepare(child, *status);
    auto names = names_in(child);
    if (!names) return fail_by_errno(name);
    levels_.push_back({Location(*status), name, std::move(*names), failure_count_});
    folder_ = std::move(child);
  }

  /// Goes up one level. Returns false if the folder above is no longer the one that the walk came from.
  bool leave() {
    const Level level = std::move(levels_.back());
    levels_.pop_back();
    folder_ = Fd(::openat(folder(), "..", O_PATH | O_DIRECTORY | O_CLOEXEC));
    const auto status = folder_ ? status_at(folder(), "") : std::nullopt;
    if (!status || Location(*status) != levels_.back().location) {
      fail(level.name, "it was moved meanwhile");
      return false;
    }
    if (failure_count_ == level.failures_before) finish(level.name);
    return true;
  }

  Path top_;
  Fd folder_;
  std::vector<Level> levels_;  ///< The first level is the folder that holds the top of the tree.
  std::size_t failure_count_ = 0;
  std::string named_;
};

class TreeRemover : public TreeWalk {
 public:
  using TreeWalk::TreeWalk;

 private:
  // The kernel refuses to remove a mount point, so a mount is usually found out without touching it.
  bool visit(const std::string& name) override {
    if (::unlinkat(folder(), name.c_str(), 0) == 0) return false;
    if (errno == EISDIR && ::unlinkat(folder(), name.c_str(), AT_REMOVEDIR) == 0) return false;
    if (errno == ENOTEMPTY || errno == EEXIST) return true;
    fail_by_errno(name);
    return false;
  }

  // Some programs, such as Go, make their caches read-only.
  void prepare(const Fd& child, const struct statx& status) override {
    if ((status.stx_mode & S_IRWXU) != S_IRWXU) ::chmod(fmt::format("/proc/self/fd/{}", child.get()).c_str(), S_IRWXU);
  }

  void finish(const std::string& name) override {
    if (::unlinkat(folder(), name.c_str(), AT_REMOVEDIR) < 0) fail_by_errno(name);
  }
};

class TreeMeasurer : public TreeWalk {
 public:
  TreeMeasurer(Path top, std::function<bool()> goes_on) : TreeWalk(std::move(top)), goes_on_(std::move(goes_on)) {}

  [[nodiscard]] TreeSize size() const { return size_; }

 private:
  bool visit(const std::string& name) override {
    const auto status = status_at(folder(), name.c_str());
    if (!status || (status->stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) return false;
    // Removing one of a file's several names frees nothing, so each counts for its share.
    const Bytes names = S_ISDIR(status->stx_mode) ? 1 : std::max<Bytes>(status->stx_nlink, 1);
    size_.bytes += static_cast<Bytes>(status->stx_blocks) * kBlockSize / names;
    ++size_.files;
    return S_ISDIR(status->stx_mode);
  }

  bool goes_on() override { return goes_on_(); }

  std::function<bool()> goes_on_;
  TreeSize size_;
};

}  // namespace

std::string escaped_for_mount_table(const Path& path) {
  std::string text;
  for (const char each : path.native()) {
    const bool is_escaped = std::string_view(" \t\n\\").contains(each);
    text += is_escaped ? fmt::format("\\{:03o}", static_cast<int>(each)) : std::string(1, each);
  }
  return text;
}

std::expected<void, std::string> remove_tree_or_explain(const Path& path) {
  if (::rmdir(path.c_str()) == 0 || errno == ENOENT) return {};
  std::string failures;
  // A second pass takes what another process made or moved during the first.
  for (int pass = 0; pass < 2; ++pass) {
    TreeRemover removal(path);
    removal.run();
    failures = removal.failures();
    if (failures.empty()) return {};
  }
  return std::unexpected("clean-up left " + failures);
}

bool remove_tree(const Path& path) { return remove_tree_or_explain(path).has_value(); }

TreeSize measure_tree(const Path& path, const std::function<bool()>& goes_on) {
  TreeMeasurer measurement(path, goes_on);
  measurement.run();
  return measurement.size();
}

// The standard library's way takes more system calls, and this is asked twice for each attempt.
bool is_empty_folder(const Fd& folder) {
  std::array<char, 2 * sizeof(dirent64)> entries;
  if (::lseek(folder.get(), 0, SEEK_SET) != 0) return false;
  while (true) {
    const ssize_t size = ::getdents64(folder.get(), entries.data(), entries.size());
    if (size <= 0) return size == 0;
    for (const char* entry = entries.data(); entry < entries.data() + size;) {
      const std::string_view name = entry + offsetof(dirent64, d_name);
      if (name != "." && name != "..") return false;
      std::uint16_t length = 0;
      std::memcpy(&length, entry + offsetof(dirent64, d_reclen), sizeof length);
      entry += length;
    }
  }
}

bool is_link_or_mount(const Path& path) {
  const auto status = status_at(AT_FDCWD, path.c_str());
  return status && (S_ISLNK(status->stx_mode) || (status->stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0);
}

bool holds_mount(const Path& folder) {
  std::error_code error;
  const std::string real = escaped_for_mount_table(std::filesystem::weakly_canonical(folder, error));
  const auto table = try_read_file("/proc/self/mountinfo", kGiB);
  if (error || !table) return true;
  return std::ranges::any_of(parse_mounts(*table), [&](const Mount& mount) {
    return mount.point == real || mount.point.starts_with(real + '/');
  });
}

}  // namespace dagward::os
