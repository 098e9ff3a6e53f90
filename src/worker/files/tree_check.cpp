#include "worker/files/tree_check.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "dagward/os/folder_identity.hpp"

namespace dagward::worker {

// A folder that the worker's account may not reach is no loss, since a task with a `workdir` or an `image` may not
// need it. A task that does need it fails by itself.
std::string loss_of(const Tree& tree) {
  if (tree.folder.empty()) return "";
  const auto identity = os::folder_identity(tree.folder);
  if (identity && (tree.identity.empty() || os::is_same_folder(tree.identity, *identity))) return "";
  if (!identity && identity.error() == std::errc::permission_denied) return "";
  return fmt::format("the run began in {}, which has been {} since; 'dagward retry' goes on with the present files",
                     one_line(tree.folder, 4 * kKiB), identity ? "replaced" : "deleted");
}

}  // namespace dagward::worker
