#include "daemon/jobs/tree_paths.hpp"

#include <algorithm>
#include <numeric>

namespace dagward::daemon {

os::Path path_in_tree(const os::Path& written, const Dag& dag, const Tree& tree) {
  if (tree.folder == dag.folder && written.is_absolute()) return written;
  os::Path link = dag.folder;
  os::Path target = tree.folder.empty() ? link : os::Path(tree.folder);
  if (written.is_relative()) return written.empty() ? target : target / written;
  // What the two paths end with alike lies below the link, such as `dags` in `current/dags` and `releases/7/dags`.
  for (;; link = link.parent_path(), target = target.parent_path()) {
    const auto [of_link, below] = std::ranges::mismatch(link, written);
    if (of_link == link.end()) return std::accumulate(below, written.end(), target, std::divides());
    if (link.filename() != target.filename()) return written;
  }
}

}  // namespace dagward::daemon
