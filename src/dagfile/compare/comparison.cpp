#include "dagward/dagfile/comparison.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "dagfile/compare/definition_changes.hpp"
#include "dagfile/compare/lookalikes.hpp"
#include "dagfile/ignore/ignore_patterns.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

using AcceptLines = std::multiset<std::string>;

Result<AcceptLines> read_accept_lines(const os::Path& root) {
  const os::Path path = root / kAcceptFileName;
  if (std::error_code absent; !std::filesystem::exists(std::filesystem::symlink_status(path, absent))) return {};
  const auto text = read_list_file(path);
  if (!text) return std::unexpected(text.error());
  AcceptLines lines;
  for (const std::string_view line : split(*text, '\n'))
    lines.insert(fmt::to_string(fmt::join(split_words(line.substr(0, line.find('#'))), " ")));
  return lines;
}

std::string path_in_folder(const FolderVersion& folder, std::size_t index) {
  return os::Path(folder.paths[index]).lexically_relative(folder.root);
}

/// An invalid file's own id is a guess. Like the daemon, this prefers the id that its path has in the other version.
FilesById files_by_id(const FolderVersion& folder, const FolderVersion& other) {
  std::map<std::string, std::string_view> other_ids;
  for (std::size_t index = 0; index < other.files.size(); ++index) {
    if (other.files[index].dag) other_ids.emplace(path_in_folder(other, index), other.files[index].id);
  }
  FilesById files;
  for (std::size_t index = 0; index < folder.files.size(); ++index) {
    const Checked& checked = folder.files[index];
    FileOfId file{folder.paths[index], path_in_folder(folder, index), checked.dag};
    const auto known = file.dag ? other_ids.end() : other_ids.find(file.path_in_folder);
    FileOfId& holder = files[known == other_ids.end() ? checked.id : std::string(known->second)];
    if (!holder.dag) holder = std::move(file);
  }
  return files;
}

/// Returns what a DAG has that another id would start without, apart from its history.
std::string state_in_words(const Dag& dag) {
  if (has_cursors(dag)) return "cursors";
  if (!dag.watch.empty()) return "record of the files that have run";
  return std::ranges::any_of(dag.tasks, reads_since) ? "DAGWARD_SINCE" : "";
}

/// It follows `DagRegistry` and `find_id_holders` in the engine.
class FolderComparison {
  using enum DagChange::Kind;

 public:
  FolderComparison(const FolderVersion& old_folder, const FolderVersion& new_folder, AcceptLines accepted)
      : old_root_(os::absolute(old_folder.root)),
        new_root_(os::absolute(new_folder.root)),
        before_(files_by_id(old_folder, new_folder)),
        after_(files_by_id(new_folder, old_folder)),
        accepted_(std::move(accepted)) {
    for (const auto& [id, file] : before_) {
      if (file.dag) earlier_heirs_.emplace(file.dag->renamed_from, id);
    }
    for (const auto& [id, file] : after_) {
      const auto named = file.dag ? before_.find(file.dag->renamed_from) : before_.end();
      if (named != before_.end() && named->second.dag) earlier_heirs_.erase(named->second.dag->renamed_from);
    }
  }

  std::vector<DagChange> list() {
    for (const auto& [id, file] : after_) take_file(id, file);
    FilesById retired;
    for (const auto& [id, file] : before_) {
      if (!after_.contains(id) && !heirs_.contains(id)) retired.emplace(id, file);
    }
    const auto lookalikes = find_lookalikes(retired, appeared_);
    for (const auto& [id, file] : retired) {
      const auto lookalike = lookalikes.find(id);
      note_retirement(id, file, lookalike == lookalikes.end() ? "" : lookalike->second);
    }
    for (const auto& [id, file] : after_) {
      if (file.dag) note_broken_links(file);
    }
    std::vector<DagChange> all;
    for (auto& [id, changes] : changes_) std::ranges::move(changes, std::back_inserter(all));
    return all;
  }

 private:
  void add(const std::string& id, const FileOfId& file, DagChange change) {
    change.dag = id;
    change.file = file.path;
    change.is_accepted = !change.accept_line.empty() && accepted_.contains(change.accept_line);
    changes_[id].push_back(std::move(change));
  }

  void take_file(const std::string& id, const FileOfId& file) {
    const auto earlier = before_.find(id);
    const bool is_new = earlier == before_.end();
    if (!file.dag) {
      if (is_new) appeared_.emplace(id, file);
      return;
    }
    if (!is_new) compare(earlier->second, file);
    // A `renamed_from` counts only in the first version that has it.
    const std::string& from = file.dag->renamed_from;
    const bool renames = !from.empty() && (is_new || !earlier->second.dag || earlier->second.dag->renamed_from != from);
    if ((renames && note_rename(file, is_new)) || !is_new || note_undone_rename(file)) return;
    appeared_.emplace(id, file);
    add(id, file,
        {.kind = Appears,
         .message = fmt::format("is new, {}and runs {}", file.dag->start_paused ? "starts paused, " : "",
                                starts_in_words({*file.dag, new_root_})),
         .remedy =
             renames ? fmt::format("Its 'renamed_from' names {}, which the old folder does not have.", from) : ""});
  }

  /// Returns whether the file's `renamed_from` has been accounted for.
  bool note_rename(const FileOfId& file, bool is_new) {
    const std::string& id = file.dag->id;
    const std::string& from = file.dag->renamed_from;
    if (const auto rival = after_.find(from); rival != after_.end()) {
      add(id, file,
          {.kind = Broken,
           .message =
               fmt::format("has 'renamed_from: {}', but {} still has that id", from, one_line(rival->second.path)),
           .remedy = "Delete that file, or take out 'renamed_from'."});
      return true;
    }
    const auto earlier = before_.find(from);
    const std::string goes_back = fmt::format("Its own cursors go back to where those of {} stand.", from);
    if (earlier == before_.end()) {
      if (!is_new)
        add(id, file, {.kind = Renamed, .message = "takes over what is left of " + from, .remedy = goes_back});
      return false;
    }
    if (const auto [first, is_first] = heirs_.emplace(from, id); !is_first) {
      add(id, file,
          {.kind = Renamed,
           .message = fmt::format("gets nothing of {}, whose history and cursors go to {}", from, first->second),
           .remedy = "Only one DAG can take over another. Give this one 'start_paused: true', and set its cursors.",
           .accept_line = "renamed " + id});
      return true;
    }
    add(id, file,
        {.kind = Renamed,
         .message = fmt::format("takes over the history and cursors of {}", from),
         .remedy = is_new ? "" : goes_back});
    compare(earlier->second, file);
    return true;
  }

  /// Returns whether the file brings back an id whose heir goes, as a revert does.
  bool note_undone_rename(const FileOfId& file) {
    const std::string& id = file.dag->id;
    const auto heir = earlier_heirs_.find(id);
    if (heir == earlier_heirs_.end() || after_.contains(heir->second) || !heirs_.emplace(heir->second, id).second)
      return false;
    add(id, file, {.kind = Renamed, .message = "takes back the history and cursors of " + heir->second});
    compare(before_.at(heir->second), file);
    return true;
  }

  void compare(const FileOfId& earlier, const FileOfId& file) {
    if (!earlier.dag) {
      return add(file.dag->id, file,
                 {.kind = Unknown,
                  .message = fmt::format("is not compared, since {} is invalid", one_line(earlier.path)),
                  .remedy = "The daemon runs an earlier version. To see what changes, compare with that commit."});
    }
    for (DagChange& change : definition_changes({*earlier.dag, old_root_}, {*file.dag, new_root_}))
      add(file.dag->id, file, std::move(change));
  }

  // A DAG that retires keeps its history under its id, so that is lost only to a DAG that goes on under another.
  void note_retirement(const std::string& id, const FileOfId& file, const std::string& lookalike) {
    const std::string state = file.dag ? state_in_words(*file.dag) : "";
    const bool may_be_renamed = !lookalike.empty() || (!appeared_.empty() && (!file.dag || !state.empty()));
    const std::string kept = state.empty() ? "history" : "history and " + state;
    DagChange change{.kind = Retires,
                     .message = file.dag ? "retires, and no longer runs " + starts_in_words({*file.dag, old_root_})
                                         : "retires, if its invalid file ever was a DAG"};
    if (may_be_renamed || (file.dag && has_cursors(*file.dag))) {
      change.message = lookalike.empty() ? fmt::format("retires, and leaves its {} behind", kept)
                                         : fmt::format("retires, and {} starts without its {}", lookalike, kept);
      change.remedy = fmt::format("If it is renamed, add 'renamed_from: {}' to {}.", id,
                                  lookalike.empty() ? "the new file" : one_line(after_.at(lookalike).path));
      change.accept_line = "retires " + id;
    }
    add(id, file, std::move(change));
    // The remedy would bring out what else has changed, and nobody should need a second try to learn of that.
    if (!lookalike.empty() && changes_.at(id).back().is_open_loss() && file.dag && after_.at(lookalike).dag)
      compare(file, after_.at(lookalike));
  }

  void note_broken_links(const FileOfId& file) {
    std::set<std::pair<std::string_view, std::string>> links;
    for (const std::string& id : file.dag->after) links.emplace("after", id);
    for (const Task& task : file.dag->tasks) links.emplace("dag", task.extras->call);
    for (const auto& [key, id] : links) {
      if (!before_.contains(id) || after_.contains(id)) continue;
      const auto heir = heirs_.find(id);
      add(file.dag->id, file,
          {.kind = Broken,
           .message = fmt::format("its '{}' names {}, which {}", key, id,
                                  heir == heirs_.end() ? "retires" : "is now " + heir->second),
           .remedy = fmt::format("Change that in {}.", one_line(file.path))});
    }
  }

  os::Path old_root_;
  os::Path new_root_;
  FilesById before_;
  FilesById after_;
  AcceptLines accepted_;
  FilesById appeared_;
  std::map<std::string, std::string> heirs_;  ///< For each id that is renamed, its new id.
  /// The same for the renames in the old folder, without the DAGs that are renamed once more.
  std::map<std::string, std::string> earlier_heirs_;
  std::map<std::string, std::vector<DagChange>> changes_;
};

}  // namespace

Result<std::vector<DagChange>> compare_folders(const FolderVersion& old_folder, const FolderVersion& new_folder) {
  const auto old_lines = read_accept_lines(old_folder.root);
  const auto new_lines = read_accept_lines(new_folder.root);
  if (!old_lines || !new_lines) return std::unexpected(old_lines ? new_lines.error() : old_lines.error());
  // Only a line that has come with this change counts, so that an old one cannot hide a later mistake.
  AcceptLines added;
  std::ranges::set_difference(*new_lines, *old_lines, std::inserter(added, added.end()));
  return FolderComparison(old_folder, new_folder, std::move(added)).list();
}

}  // namespace dagward::dagfile
