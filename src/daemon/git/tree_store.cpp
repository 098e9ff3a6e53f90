#include "daemon/git/tree_store.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/git/commit_checks.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/file_tree.hpp"
#include "dagward/worker/commit_tree.hpp"

namespace dagward::daemon {
namespace {

namespace fs = std::filesystem;

constexpr fs::perms kReadable{0444};
constexpr fs::perms kEnterable{0555};

/// Lets whoever can reach the tree read it and not write to it. What a task of root has added is not the daemon's to
/// change.
void make_read_only(const os::Path& tree, const std::vector<std::string>& files) {
  std::set<os::Path> folders{""};
  for (const os::Path file : files) {
    for (os::Path folder = file.parent_path(); folders.insert(folder).second;) folder = folder.parent_path();
    const fs::file_status status = fs::symlink_status(tree / file);
    const bool has_x = (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
    if (!fs::is_symlink(status)) fs::permissions(tree / file, has_x ? kEnterable : kReadable);
  }
  for (const os::Path& folder : folders) fs::permissions(tree / folder, kEnterable);
}

/// The tree never loses its name, since the daemon's DAG folder is in it.
void move_files_in(const os::Path& from, const os::Path& tree) {
  for (std::vector<os::Path> folders{""}; !folders.empty();) {
    const os::Path folder = std::move(folders.back());
    folders.pop_back();
    fs::permissions(tree / folder, fs::perms::owner_all, fs::perm_options::add);
    for (const fs::directory_entry& entry : std::vector(fs::directory_iterator(from / folder), {})) {
      const os::Path name = folder / entry.path().filename();
      const bool has_folder = fs::is_directory(fs::symlink_status(tree / name));
      const bool needs_folder = fs::is_directory(entry.symlink_status());
      if (has_folder && needs_folder) {
        folders.push_back(name);
        continue;
      }
      if (has_folder || needs_folder) os::remove_tree(tree / name);
      fs::rename(entry, tree / name);
    }
  }
}

}  // namespace

bool TreeStore::exists() const {
  std::error_code unreadable;
  return fs::exists(home_.trees(), unreadable);
}

// A task can reach its tree, but can list nothing on the way. Tasks are in the daemon's group, unless they run as root
// and so may have any `user`.
void TreeStore::make_folders() const {
  const mode_t mode = home_.task_uid() == 0 ? 0711 : 0710;
  os::make_folder(home_.git(), mode);
  if (std::cmp_not_equal(std::to_underlying(fs::status(home_.git()).permissions()), mode))
    os::checked(::chmod(home_.git().c_str(), mode), "cannot set the mode of the folder for git");
  os::make_folder(home_.trees(), 0711);
}

// A read-only folder cannot move to another parent, so drafts lie among the trees.
os::Path TreeStore::new_draft() const { return home_.trees() / fmt::format(".{:016x}", os::random_number()); }

void TreeStore::add(const std::string& commit) const {
  const os::Path tree = home_.trees() / commit;
  if (!worker::find_changed_file(tree, worker::LookAt::AllFiles)) return;
  const bool is_present = fs::exists(tree);
  if (!repository_.exists()) throw std::runtime_error("it has not been fetched again yet");
  make_folders();
  const os::Path draft = new_draft();
  const os::Path index = new_draft();
  const auto remove_drafts = [&] {
    for (const os::Path& path : {draft, index}) os::remove_tree(path);
  };
  try {
    os::make_folder(draft, 0700);
    repository_.check_out(commit, draft, index);
    check_is_whole(repository_, draft, index);
    const std::vector<std::string> files = repository_.list(draft, index, {});
    if (is_present) move_files_in(draft, tree);
    const os::Path& filled = is_present ? tree : draft;
    make_read_only(filled, files);
    worker::write_file_list(worker::file_list_of(tree), filled, files);
    // One flush of the file system takes far less time than one for each of thousands of files.
    os::checked(::syncfs(os::open_file(filled, O_RDONLY).get()), "cannot write the tree");
    if (!is_present) os::publish(draft, tree);
  } catch (const std::runtime_error&) {
    remove_drafts();
    throw;
  }
  remove_drafts();
}

Deployment TreeStore::prepare(const std::string& commit, const std::string& path) const {
  add(commit);
  check_has_dags(home_.trees() / commit, path);
  return {commit, path, repository_.history(commit)};
}

void TreeStore::point_link_at(const std::string& commit) const {
  const os::Path target = home_.trees().filename() / commit;
  if (std::error_code absent; fs::read_symlink(home_.live_tree(), absent) == target) return;
  const os::Path draft = new_draft();
  fs::create_symlink(target, draft);
  fs::rename(draft, home_.live_tree());
}

// The record is what survives a crash, since the link does not say which folder of the tree has the DAGs.
void TreeStore::put_live(const Deployment& deployment) const {
  os::replace_file(record(), fmt::format("{}\n{}\n", deployment.commit, deployment.path));
  point_link_at(deployment.commit);
}

std::optional<Deployment> TreeStore::resume() const {
  if (!fs::exists(record())) return std::nullopt;
  const std::string text = os::read_file(record(), 8 * kKiB);
  const auto lines = split(text, '\n');
  if (lines.size() < 2 || !is_commit_id(lines[0])) throw std::runtime_error(record().native() + " is damaged");
  const std::string commit(lines[0]);
  make_folders();
  add(commit);
  point_link_at(commit);
  return Deployment{commit, std::string(lines[1]), repository_.history(commit)};
}

TreeStore::Tidied TreeStore::keep_only(const std::set<std::string>& commits) const {
  Tidied tidied;
  std::error_code absent;
  for (const fs::directory_entry& entry : std::vector(fs::directory_iterator(home_.trees(), absent), {})) {
    os::Path path = entry;
    if (commits.contains(path.stem())) continue;
    // It loses its name first, so that a kill cannot leave half of it to pass for a tree.
    if (is_commit_id(path.filename().native())) {
      path = new_draft();
      os::publish(entry, path);
    }
    if (const auto removed = os::remove_tree_or_explain(path); !removed) tidied.problems.insert(removed.error());
  }
  for (const std::string& commit : commits) {
    try {
      add(commit);
      tidied.commits.insert(commit);
    } catch (const std::runtime_error& error) {
      tidied.problems.insert(fmt::format("the tree of commit {} is damaged, and cannot be checked out: {}",
                                         short_id(commit), one_line(error.what())));
    }
  }
  return tidied;
}

void TreeStore::abandon() const {
  if (!exists()) return;
  if (fs::exists(record())) fs::remove(home_.live_tree());
  fs::remove(record());
  if (!fs::is_empty(home_.trees())) return;
  os::remove_tree(repository_.folder());
  fs::remove(home_.trees());
}

}  // namespace dagward::daemon
