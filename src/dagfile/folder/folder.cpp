#include "dagward/dagfile/folder.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <set>

#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

namespace fs = std::filesystem;

class DagFileLister {
 public:
  explicit DagFileLister(const Visitor& visitor) : visitor_(visitor) {}

  /// Whether this is the first time that the folder is met.
  bool meet(const os::Path& folder) {
    struct stat status{};
    return ::stat(folder.c_str(), &status) < 0 || met_.emplace(status.st_dev, status.st_ino).second;
  }

  Listing list(const os::Path& root) {
    // Linked folders come last, so that a folder that also has a link to it is listed under its real name.
    for (folders_.push_back(root); !folders_.empty();) {
      const os::Path folder = std::move(folders_.front());
      folders_.pop_front();
      if (meet(folder) || folder == root) list_folder(folder);
    }
    std::ranges::sort(listing_.files);
    return std::move(listing_);
  }

 private:
  void list_folder(const os::Path& folder) {
    visitor_.folder(folder);
    std::error_code error;
    std::vector<fs::directory_entry> entries;
    for (fs::directory_iterator next(folder, error), end; next != end; next.increment(error)) entries.push_back(*next);
    if (error) {
      listing_.unreadable[folder] =
          fmt::format("cannot read the folder {}: {}", one_line(folder.native(), 4 * kKiB), error.message());
    }
    std::ranges::sort(entries);
    for (const auto& entry : entries) add(entry);
  }

  void add(const fs::directory_entry& entry) {
    const std::string name = entry.path().filename();
    if (is_passed_over(name)) {
      listing_.has_disabled_files = listing_.has_disabled_files || (name.front() == '_' && has_yaml_ending(name));
      return;
    }
    std::error_code gone;
    const bool linked = entry.is_symlink(gone);
    if (linked) visitor_.symlink(entry.path());
    if (entry.is_directory(gone)) {
      folders_.insert(linked ? folders_.end() : folders_.begin(), entry.path());
    } else if (has_yaml_ending(name)) {
      listing_.files.push_back(entry.path());
    }
  }

  const Visitor& visitor_;
  Listing listing_;
  std::deque<os::Path> folders_;
  std::set<std::pair<dev_t, ino_t>> met_;
};

}  // namespace

bool has_yaml_ending(std::string_view name) {
  const std::string lower = lower_ascii(name);
  return lower.ends_with(".yaml") || lower.ends_with(".yml");
}

bool is_passed_over(std::string_view name) { return name.starts_with('.') || name.starts_with('_'); }

Listing list_dag_files(const os::Path& root, const os::Path& left_out, const Visitor& visitor) {
  DagFileLister lister(visitor);
  lister.meet(left_out);
  return lister.list(root);
}

}  // namespace dagward::dagfile
