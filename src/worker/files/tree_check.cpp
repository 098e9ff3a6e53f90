#include "worker/files/tree_check.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "dagward/os/folder_identity.hpp"
#include "dagward/worker/commit_tree.hpp"

namespace dagward::worker {
namespace {

std::string checkout_of(const Tree& tree) { return os::folder_identity(file_list_of(top_of(tree))).value_or(""); }

std::string damage_to_commit(const Tree& tree) {
  std::string what;
  if (const auto file = find_changed_file(top_of(tree), LookAt::ChangedFolders)) {
    what = one_line(file->native(), 4 * kKiB) + " has been deleted or changed";
  } else if (checkout_of(tree) != tree.identity) {
    what = "it was checked out again while the task ran";
  } else {
    return "";
  }
  return fmt::format("the tree of commit {} is damaged: {}; the daemon mends it, and 'dagward retry' goes on",
                     short_id(tree.revision), what);
}

}  // namespace

void note_checkout(Tree& tree) {
  if (!tree.revision.empty()) tree.identity = checkout_of(tree);
}

// A folder that the worker's account may not reach is no loss, since a task with a `workdir` or an `image` may not
// need it. A task that does need it fails by itself.
std::string loss_of(const Tree& tree) {
  if (tree.folder.empty()) return "";
  const auto identity = os::folder_identity(tree.folder);
  if (identity && !tree.revision.empty()) return damage_to_commit(tree);
  if (identity && (tree.identity.empty() || os::is_same_folder(tree.identity, *identity))) return "";
  if (!identity && identity.error() == std::errc::permission_denied) return "";
  return fmt::format("the run began in {}, which has been {} since; 'dagward retry' goes on with the present files",
                     one_line(tree.folder, 4 * kKiB), identity ? "replaced" : "deleted");
}

}  // namespace dagward::worker
