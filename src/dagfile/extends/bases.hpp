#pragma once

#include <map>
#include <vector>

#include "dagfile/files/named_files.hpp"
#include "dagward/dagfile/yaml.hpp"
#include "dagward/os/file.hpp"

namespace dagward::dagfile {

struct ParsedFile {
  ParsedFile(std::string name, std::string_view bytes) : source(std::move(name), bytes) {}

  SourceFile source;
  Document document{source};
};

/// Returns the absolute path without `.` and `..`. Symlinks are not resolved.
os::Path normal_path(const os::Path& path);

/// Whether the path, as it is written, lies in the folder or below it.
bool is_inside(const os::Path& path, const os::Path& folder);

/// Finds the files that DAG files extend, and parses each of them once.
class Bases {
 public:
  explicit Bases(NamedFiles& files) : files_(files) {}

  /// Returns the roots of the file's bases, direct or not, and then its own, in the order in which they are merged. A
  /// base that is reached twice is listed only the first time. If `dag_folder` is not empty, bases must be inside it.
  /// If a base cannot be used, it reports why to the file's source, and returns nothing.
  std::vector<const Node*> layers_of(ParsedFile& file, const os::Path& dag_folder);

 private:
  class Walk;

  NamedFiles& files_;
  std::map<std::string, ParsedFile> parsed_;
};

}  // namespace dagward::dagfile
