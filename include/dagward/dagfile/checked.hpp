#pragma once

#include <functional>
#include <string>
#include <vector>

#include "dagward/dagfile/value.hpp"
#include "dagward/model/definition/dag.hpp"

namespace dagward::dagfile {

struct Checked {
  std::string id;  ///< The DAG's id. For an invalid file, it is the best guess.
  DagPtr dag;      ///< Null for a base, and if there are diagnostics other than those of a `FurtherCheck`.
  std::vector<Diagnostic> diagnostics;
  bool is_base = false;  ///< Whether the file is no DAG, but only there for others to extend.
};

/// Is called for a valid file, with its root after its bases are merged in. It reports mistakes through that value.
using FurtherCheck = std::function<void(const Value& root, const Dag& dag)>;

}  // namespace dagward::dagfile
