#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "dagward/model/records.hpp"
#include "dagward/store/database.hpp"

namespace dagward::store {

/// Removes old history in small transactions, on a connection of its own. Every call blocks, and throws `Error`.
/// A run is spare once it has ended, unless it is among its DAG's last 20 or is its last success.
class Retention {
 public:
  explicit Retention(const Address& address);
  ~Retention();

  /// Removes a few spare runs that ended before `cutoff`; false if there was none. `put_away` gets each one's folder
  /// first, so that a crash leaves rows without files, which the next pass finds, and never the reverse.
  bool remove_some_runs(Time cutoff, const std::function<void(const std::string& folder)>& put_away);

  /// Old records of missed slots, incidents and actions, and definitions and baselines that nothing uses.
  void remove_leftovers(Time cutoff);

  /// The next few spare runs after this id, oldest first.
  std::vector<RunRecord> spare_runs(RunId after);

  std::set<RunId> unfinished_runs();

  /// Those of these run folders that belong to no run.
  std::vector<std::string> unknown_folders(const std::vector<std::string>& folders);

 private:
  std::unique_ptr<Connection> connection_;
};

}  // namespace dagward::store
