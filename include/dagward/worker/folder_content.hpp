#pragma once

namespace dagward::worker {

struct FolderContent {
  bool exists = false;
  bool has_files = false;  ///< It is also true if some part cannot be read, and so may hold files.
};

}  // namespace dagward::worker
