#pragma once

#include <functional>

#include "dagward/model/answers/summaries.hpp"

namespace dagward::daemon {

/// Works out which DAGs and runs each batch changes, and tells the web page once the batch is stored. It lives on the
/// loop.
class ChangePublisher {
 public:
  explicit ChangePublisher(std::function<void(const ChangeNotice&)> tell) : tell_(std::move(tell)) {}

  void opened(const Snapshot& snapshot);
  void storing(const Changes& changes);
  void stored() { tell_(std::exchange(untold_, {})); }
  void anything_may_have_changed() const { tell_({.all = true}); }

 private:
  std::function<void(const ChangeNotice&)> tell_;
  std::map<RunId, std::string> dags_of_runs_;  ///< The DAG of each unfinished run, which a task's row lacks.
  ChangeNotice untold_;
};

}  // namespace dagward::daemon
