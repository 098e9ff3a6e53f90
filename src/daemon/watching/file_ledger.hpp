#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dagward/model/time.hpp"

namespace dagward::daemon {

/// What tells one content of a file from another. The inode and the time of the last change of status are left out,
/// since `chmod`, a restore or a new mount changes those and leaves the content as it was.
struct FileVersion {
  std::int64_t modified_seconds = 0;
  std::int64_t modified_nanoseconds = 0;
  std::int64_t size = 0;

  /// The form in which the version is stored. A change to it would run every old file again.
  [[nodiscard]] std::string text() const;
  auto operator<=>(const FileVersion&) const = default;
};

/// What one look into a watched folder has shown.
struct Look {
  std::vector<std::pair<std::string, std::optional<FileVersion>>> files;  ///< A path with no version is not there.
  bool is_complete = false;  ///< Whether the paths that are not listed are not there either.
  SteadyTime began;
  SteadyTime ended;
};

struct FileNews {
  std::vector<std::string> withdrawn;  ///< These had settled, and have changed or gone since.
  std::vector<std::string> forgotten;  ///< These have been gone for so long that nobody need remember them.
  std::vector<std::pair<std::string, std::string>> settled;  ///< Paths and versions, the oldest file first.

  [[nodiscard]] bool is_empty() const { return withdrawn.empty() && forgotten.empty() && settled.empty(); }
};

/// Works out from one look after another which files have stood still. It has no I/O and no clock.
class FileLedger {
 public:
  /// `seen` has, by path, the versions that have had their runs.
  FileLedger(Duration settle, std::map<std::string, std::string> seen) : settle_(settle), settled_(std::move(seen)) {}

  FileNews take_in(const Look& look);

  /// The paths that settle if a look that begins now finds them unchanged.
  [[nodiscard]] std::vector<std::string> due(SteadyTime now) const;
  [[nodiscard]] std::optional<SteadyTime> next_due() const;

 private:
  struct Unsettled {
    FileVersion version;
    SteadyTime due;
  };

  /// Returns whether the file settles with this look.
  bool note_presence(const std::string& path, const FileVersion& version, const Look& look, FileNews& news);
  void note_absence(const std::string& path, SteadyTime now, FileNews& news);
  [[nodiscard]] std::vector<std::string> paths_not_in(const Look& look) const;
  void forget_old_absences(SteadyTime now, FileNews& news);

  Duration settle_;
  // A path is in at most one of these.
  std::map<std::string, std::string> settled_;
  std::map<std::string, Unsettled> unsettled_;
  std::map<std::string, SteadyTime> absent_since_;
};

}  // namespace dagward::daemon
