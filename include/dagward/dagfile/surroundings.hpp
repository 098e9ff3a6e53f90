#pragma once

// Checks of what a valid DAG needs around it. Only `dagward check` makes them: a daemon's configuration and a folder's
// scripts can change while the DAG's file does not.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dagward/dagfile/value.hpp"
#include "dagward/model/definition/dag.hpp"
#include "dagward/os/file.hpp"

namespace dagward::dagfile {

/// What a configuration offers to DAGs.
struct Offers {
  std::map<std::string, int> pools;
  std::vector<std::string> channels;
  std::optional<Bytes> memory_budget;  ///< It is unset if it is left to the daemon's machine.
  bool has_cluster = false;
  bool has_run_volume = false;
};

/// Reports each channel, pool, amount of memory and pod that the DAG asks for in vain. `root` is what it was read from.
void check_offers(const Value& root, const Dag& dag, const Offers& offers);

/// Finds the programs, scripts and working folders that DAGs name by relative paths, and that are missing.
class LocalFileChecker {
 public:
  /// Reports them in `root`, from which the DAG was read.
  void check(const Value& root, const Dag& dag);

  /// Returns the name beside a missing file of which its name is likely a misspelling, or an empty text.
  const std::string& meant_by(const os::Path& missing);

 private:
  std::map<os::Path, std::string> meant_;
  /// For each folder, its names by their endings.
  std::map<os::Path, std::map<std::string, std::vector<std::string>>> listings_;
};

}  // namespace dagward::dagfile
