#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "dagward/model/records.hpp"
#include "dagward/store/database.hpp"

namespace dagward::store {

/// Removes old history in small transactions, on a connection of its own. Every call blocks, and throws `Error`. A run
/// is called spare if it has ended, and is neither among its DAG's last 20 runs nor its DAG's last success.
class Retention {
 public:
  explicit Retention(const Address& address);
  ~Retention();

  /// Removes a few spare runs that ended before `cutoff`, and returns false if there was none. `put_away` is called
  /// with each run's folder before the rows are deleted. A crash can therefore leave rows without files, which the next
  /// pass finds, but never files without rows.
  bool remove_some_runs(Time cutoff, const std::function<void(const std::string& folder)>& put_away);

  /// Removes old records of missed slots, incidents and actions, and the definitions and baselines that nothing uses.
  void remove_leftovers(Time cutoff);

  /// Returns the next spare runs with ids above `after`, oldest first, and at most a thousand.
  std::vector<RunRecord> removable_runs(RunId after);

  std::set<RunId> unfinished_runs();

  /// Returns those of the given folder names that belong to no stored run.
  std::vector<std::string> unknown_folders(const std::vector<std::string>& folders);

 private:
  std::unique_ptr<Connection> connection_;
};

}  // namespace dagward::store
