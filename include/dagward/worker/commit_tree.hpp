#pragma once

// How the daemon and its workers can tell that a commit's tree is as it was checked out. A list of its files lies
// beside it, and has the same time of modification as each of its files and folders.

#include "dagward/model/definition/tree.hpp"
#include "dagward/os/file.hpp"

namespace dagward::worker {

/// Returns the folder that has the whole commit. The tree must have a `revision`.
os::Path top_of(const Tree& tree);

inline os::Path file_list_of(const os::Path& top) { return top.native() + ".files"; }

/// Gives the folder's `files` and their folders one time, and writes the list with it. Throws `std::system_error`.
void write_file_list(const os::Path& list, const os::Path& folder, const std::vector<std::string>& files);

enum class LookAt : std::uint8_t {
  ChangedFolders,  ///< This finds each file that was deleted or replaced, in a time that depends on the folders.
  AllFiles         ///< This also finds a file that was written in place.
};

/// Returns the path of a file that is missing or has changed, which may be the list itself.
std::optional<os::Path> find_changed_file(const os::Path& top, LookAt depth);

}  // namespace dagward::worker
