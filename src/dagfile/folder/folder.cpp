#include "dagward/dagfile/folder.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <ranges>
#include <set>

#include "dagfile/ignore/ignore_patterns.hpp"
#include "dagfile/ignore/other_tools.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

namespace fs = std::filesystem;

/// A folder, with all that it and the folders above it say about its files. A depth is a count of `names`.
struct ListedFolder {
  os::Path path;
  std::vector<std::string> names;                                           ///< They lead to it from the root.
  std::vector<std::pair<const IgnorePatterns*, std::size_t>> ignore_files;  ///< Each with its depth, outermost first.
  const Project* project = nullptr;
  std::size_t project_depth = 0;

  [[nodiscard]] ListedFolder below(const std::string& name) const {
    ListedFolder folder = *this;
    folder.path /= name;
    folder.names.push_back(name);
    return folder;
  }

  /// A compose file in a dbt project, or in a package that dbt has fetched, leaves the folder dbt's.
  void take_project(const Project* marked) {
    if (project != nullptr && marked->own_names.empty()) return;
    project = marked;
    project_depth = names.size();
  }

  [[nodiscard]] std::string_view first_name_in_project(const std::string& name) const {
    return project_depth < names.size() ? names[project_depth] : name;
  }

  [[nodiscard]] bool ignores(const std::string& name, bool is_folder) const {
    if (ignore_files.empty()) return false;
    std::vector<std::string> route = names;
    route.push_back(name);
    for (const auto& [patterns, depth] : std::views::reverse(ignore_files)) {
      if (const auto verdict = patterns->ignores(std::span(route).subspan(depth), is_folder)) return *verdict;
    }
    return false;
  }
};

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
    for (folders_.push_back({root}); !folders_.empty();) {
      ListedFolder folder = std::move(folders_.front());
      folders_.pop_front();
      if (meet(folder.path) || folder.path == root) list_folder(folder);
    }
    std::ranges::sort(listing_.files);
    return std::move(listing_);
  }

 private:
  void list_folder(ListedFolder& folder) {
    visitor_.folder(folder.path);
    std::error_code error;
    std::vector<fs::directory_entry> entries;
    for (fs::directory_iterator next(folder.path, error), end; next != end; next.increment(error))
      entries.push_back(*next);
    if (error) {
      listing_.unreadable[folder.path] =
          fmt::format("cannot read the folder {}: {}", one_line(folder.path.native(), 4 * kKiB), error.message());
      // The part that is missing may have the folder's `.dagwardignore`.
      return;
    }
    std::ranges::sort(entries);
    for (const auto& entry : entries) {
      const std::string name = entry.path().filename();
      if (name == kIgnoreFileName && !read_ignore_file(folder, entry.path())) return;
      if (const Project* project = project_marked_by(name)) folder.take_project(project);
    }
    for (const auto& entry : entries) add(folder, entry);
  }

  bool read_ignore_file(ListedFolder& folder, const os::Path& path) {
    visitor_.ignore_file(path);
    const auto text = read_list_file(path);
    if (text) {
      folder.ignore_files.emplace_back(&patterns_.emplace_back(*text), folder.names.size());
    } else {
      listing_.unreadable[folder.path] = text.error();
    }
    return text.has_value();
  }

  void add(const ListedFolder& folder, const fs::directory_entry& entry) {
    const std::string name = entry.path().filename();
    if (is_passed_over(name)) {
      listing_.has_disabled_files = listing_.has_disabled_files || (name.front() == '_' && has_yaml_ending(name));
      return;
    }
    std::error_code gone;
    const bool linked = entry.is_symlink(gone);
    if (linked) visitor_.symlink(entry.path());
    const bool is_folder = entry.is_directory(gone);
    if (!is_folder && !has_yaml_ending(name)) return;
    if (folder.ignores(name, is_folder)) {
      listing_.ignored.insert(entry.path());
    } else if (is_folder) {
      folders_.insert(linked ? folders_.end() : folders_.begin(), folder.below(name));
    } else if (const auto tool = other_tool_of(entry.path(), folder.project, folder.first_name_in_project(name))) {
      listing_.other_tools.emplace(entry.path(), *tool);
    } else {
      listing_.files.push_back(entry.path());
    }
  }

  const Visitor& visitor_;
  Listing listing_;
  std::deque<ListedFolder> folders_;
  std::deque<IgnorePatterns> patterns_;
  std::set<std::pair<dev_t, ino_t>> met_;
};

}  // namespace

bool has_yaml_ending(std::string_view name) {
  const std::string lower = lower_ascii(name);
  return lower.ends_with(".yaml") || lower.ends_with(".yml");
}

bool is_passed_over(std::string_view name) { return name.starts_with('.') || name.starts_with('_'); }

bool is_marker_file(std::string_view name) { return project_marked_by(name) != nullptr; }

Listing list_dag_files(const os::Path& root, const os::Path& left_out, const Visitor& visitor) {
  DagFileLister lister(visitor);
  lister.meet(left_out);
  return lister.list(root);
}

}  // namespace dagward::dagfile
