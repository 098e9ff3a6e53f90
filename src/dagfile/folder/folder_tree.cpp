#include "dagward/dagfile/folder_tree.hpp"

#include "dagfile/files/named_files.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/folder_identity.hpp"

namespace dagward::dagfile {

Result<Tree> present_tree(const os::Path& folder) {
  std::error_code error;
  const os::Path real = std::filesystem::canonical(folder, error);
  const auto identity = error ? std::unexpected(error) : os::folder_identity(real);
  const std::string named = "the folder " + one_line(folder.native(), 4 * kKiB);
  if (!identity) return std::unexpected(cannot_read(named, identity.error()));
  if (find_unstorable(real.native()) != std::string::npos)
    return std::unexpected(named + " leads to a path that is not UTF-8; rename it");
  return Tree{.folder = real, .identity = *identity};
}

}  // namespace dagward::dagfile
