#include "dagward/dagfile/dagfile.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagfile/checker.hpp"
#include "dagward/dagfile/folder.hpp"
#include "dagward/model/definition/calls.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

/// Checks each of a list of files, and a base among them through the DAG files that extend it.
class ListChecker {
 public:
  ListChecker(const std::vector<std::string>& paths, const std::string& default_timezone,
              const std::vector<os::Path>& folders, const FurtherCheck& further)
      : paths_(paths), folders_(folders), checker_(default_timezone, read_bytes, further) {}

  Checked check(const os::Path& path) {
    const os::Path folder = dag_folder_of(path);
    if (!is_hidden(path, folder)) return checker_.check(path, read_bytes(path), folder);
    const Users& users = users_near(path, folder);
    if (const auto found = users.find(normal_path(path)); found != users.end())
      return {.id = path.stem(), .diagnostics = distinct_diagnostics(found->second), .is_base = true};
    Checked alone = checker_.check(path, read_bytes(path), folder, true);
    if (!alone.is_base && !alone.diagnostics.empty() && !alone.diagnostics.back().excerpt.empty())
      alone.diagnostics.back().excerpt += "\n      no DAG file extends this one, so it is checked as a whole DAG";
    return alone;
  }

 private:
  using Users = std::map<os::Path, std::vector<Checked>>;

  [[nodiscard]] os::Path dag_folder_of(const os::Path& path) const {
    os::Path outermost;
    for (const os::Path& each : folders_) {
      if (!each.empty() && is_inside(path, each) && (outermost.empty() || !is_inside(each, outermost)))
        outermost = each;
    }
    return outermost;
  }

  static bool is_hidden(const os::Path& path, const os::Path& folder) {
    const os::Path below = folder.empty() ? path.filename() : normal_path(path).lexically_relative(normal_path(folder));
    return std::ranges::any_of(below, [](const os::Path& part) { return is_passed_over(part.native()); });
  }

  /// The folder of a lone file may be a whole home, so its subfolders are not searched.
  static std::vector<std::string> files_beside(const os::Path& path) {
    std::vector<std::string> files;
    std::error_code error;
    for (std::filesystem::directory_iterator next(normal_path(path).parent_path(), error), end; next != end;
         next.increment(error)) {
      const std::string name = next->path().filename();
      if (has_yaml_ending(name) && !is_passed_over(name)) files.push_back(path.parent_path() / name);
    }
    std::ranges::sort(files);
    return files;
  }

  const Users& users_near(const os::Path& path, const os::Path& folder) {
    const auto [entry, is_new] = users_.try_emplace(folder.empty() ? path.parent_path() : folder);
    if (!is_new) return entry->second;
    // A file keeps the spelling that it has in the list, so that its mistakes are not shown under two names.
    std::map<os::Path, std::string> listed;
    for (const std::string& each : paths_) listed.emplace(normal_path(each), each);
    for (const std::string& found : folder.empty() ? files_beside(path) : list_dag_files(folder).files) {
      const std::string& user = listed.try_emplace(normal_path(found), found).first->second;
      const Checked checked = checker_.check(user, read_bytes(user), folder);
      for (const auto& [named, digest] : checker_.named_files().used())
        entry->second[normal_path(named)].push_back({.diagnostics = checked.diagnostics});
    }
    return entry->second;
  }

  const std::vector<std::string>& paths_;
  const std::vector<os::Path>& folders_;
  Checker checker_;
  std::map<os::Path, Users> users_;  ///< For each folder that has been searched, the users of each base.
};

}  // namespace

Checked check_text(const os::Path& path, std::string_view bytes, const std::string& default_timezone) {
  return Checker(default_timezone).check(path, std::string(bytes));
}

Checked check_file(const os::Path& path, const std::string& default_timezone) {
  return Checker(default_timezone).check(path, read_bytes(path));
}

std::vector<Checked> check_files(const std::vector<std::string>& paths, const std::string& default_timezone,
                                 const std::vector<os::Path>& dag_folders, const FurtherCheck& further) {
  ListChecker checker(paths, default_timezone, dag_folders, further);
  std::vector<Checked> files;
  std::map<std::string, std::string_view> path_by_id;
  for (const std::string& path : paths) {
    Checked& file = files.emplace_back(checker.check(path));
    if (file.is_base) continue;
    const auto [first, is_first] = path_by_id.emplace(file.id, path);
    if (is_first) continue;
    file.dag = nullptr;
    file.diagnostics.insert(
        file.diagnostics.begin(),
        {.file = one_line(path, 4 * kKiB),
         .message = fmt::format("the id {} is in {} too", in_quotes(file.id), one_line(first->second))});
  }
  std::vector<DagPtr> dags;
  for (const Checked& file : files) {
    if (file.dag) dags.push_back(file.dag);
  }
  auto problems = call_problems(dags);
  for (const auto& [id, cycle] : after_cycles(dags)) problems[id] = "'after' forms a cycle: " + cycle;
  for (std::size_t index = 0; index < files.size(); ++index) {
    Checked& file = files[index];
    if (!file.dag || !problems.contains(file.id)) continue;
    file.dag = nullptr;
    file.diagnostics.push_back({.file = one_line(paths[index], 4 * kKiB), .message = problems.at(file.id)});
  }
  return files;
}

std::vector<Diagnostic> distinct_diagnostics(const std::vector<Checked>& files) {
  std::vector<Diagnostic> distinct;
  std::map<std::string, std::size_t> places;
  for (const Checked& file : files) {
    for (const Diagnostic& each : file.diagnostics) {
      const auto [place, is_new] = places.emplace(each.headline(), distinct.size());
      if (is_new) distinct.push_back(each);
      distinct[place->second].users.insert(each.users.begin(), each.users.end());
    }
  }
  return distinct;
}

}  // namespace dagward::dagfile
