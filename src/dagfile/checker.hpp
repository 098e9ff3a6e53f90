#pragma once

#include "dagfile/extends/bases.hpp"
#include "dagward/dagfile/checked.hpp"

namespace dagward::dagfile {

/// Checks DAG files, each by itself. It keeps the bases and the holidays that it has read, so use one for the files of
/// one moment.
class Checker {
 public:
  explicit Checker(std::string default_timezone, NamedFiles::Reader reader = read_bytes, FurtherCheck further = {})
      : default_timezone_(std::move(default_timezone)), further_(std::move(further)), files_(std::move(reader)) {}
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;

  /// If `dag_folder` is not empty, the file's bases must be inside it. With `may_be_base`, a file that has no `tasks`
  /// is checked as a base.
  Checked check(const os::Path& path, const FileBytes& bytes, const os::Path& dag_folder = {},
                bool may_be_base = false);

  /// Its `used` has the files that the last check has read.
  NamedFiles& named_files() { return files_; }

 private:
  /// Returns the file's root with its bases merged in, or null if a mistake leaves none.
  const Node* resolve(ParsedFile& file, const os::Path& dag_folder, std::deque<Node>& nodes, Dag& dag);

  std::string default_timezone_;
  FurtherCheck further_;
  NamedFiles files_;
  Bases bases_{files_};
};

}  // namespace dagward::dagfile
