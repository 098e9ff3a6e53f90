#pragma once

#include <string>
#include <vector>

#include "dagward/os/file.hpp"

namespace dagward::kubernetes {

/// Remembers which runs have a folder on a `run_volume`, as one empty file for each. Only the daemon knows when a run
/// has expired, and only a pod can reach the folder, so the note waits in between. Any thread may use it. Its calls
/// block, and throw `std::system_error`.
class VolumeNotes {
 public:
  struct Note {
    std::string run_folder;
    std::string name_space;
  };

  explicit VolumeNotes(const os::Path& folder) : kept_(folder / "kept"), expired_(folder / "expired") {}

  void add(const Note& note) const;
  /// Lists the notes that were added before `cutoff`, and have not expired.
  [[nodiscard]] std::vector<Note> older_than(Time cutoff) const;
  void expire(const Note& note) const;

  /// Lists at most `most` of the expired folders in the namespace.
  [[nodiscard]] std::vector<std::string> expired_in(const std::string& name_space, std::size_t most) const;
  /// The folder is gone from the volume.
  void forget(const Note& note) const;

 private:
  os::Path kept_;
  os::Path expired_;
};

}  // namespace dagward::kubernetes
