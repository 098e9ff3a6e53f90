#pragma once

#include <string>

#include "dagward/dagfile/yaml.hpp"

namespace dagward::dagfile {

/// Writes a merged root as YAML that reads back as the same DAG. It reports a text that would be too large for a file.
std::string resolved_text(const Node& root, SourceFile& source);

}  // namespace dagward::dagfile
