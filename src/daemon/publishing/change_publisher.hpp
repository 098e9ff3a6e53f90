#pragma once

#include <functional>

#include "dagward/model/answers/summaries.hpp"
#include "dagward/os/loop.hpp"

namespace dagward::daemon {

/// Works out which DAGs and runs each batch changes, and tells the web page once the batch is stored. It also tells
/// of the changes that no batch has. It lives on the loop.
class ChangePublisher {
 public:
  ChangePublisher(os::Loop& loop, std::function<void(const ChangeNotice&)> tell);

  void opened(const Snapshot& snapshot);
  void storing(const Changes& changes);
  void stored() { tell_(std::exchange(untold_, {})); }
  void anything_may_have_changed() const { tell_({.all = true}); }
  /// The DAG folder has been read. A broken file may have other text now, though its mistake is the same.
  void folder_read(const std::vector<DagView>& dags) const;

 private:
  void expect_end(const std::string& dag, std::optional<Time> end);
  void tell_of_ends();

  std::function<void(const ChangeNotice&)> tell_;
  std::map<RunId, std::string> dags_of_runs_;  ///< The DAG of each unfinished run, which a task's row lacks.
  ChangeNotice untold_;
  /// When each silence and ack ends, with its DAG. Nothing is stored at that moment.
  std::set<std::pair<Time, std::string>> ends_;
  os::Timer<Time> end_timer_;
};

}  // namespace dagward::daemon
