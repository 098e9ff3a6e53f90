#include "simulation/deploys.hpp"

#include <algorithm>

#include "simulation/auditor.hpp"

namespace dagward::test {

void SimulatedDeploys::add_tree(Catalog& catalog, bool is_new) {
  if (is_new || files_of_commit_.empty()) {
    live_commit_ = std::to_string(files_of_commit_.size() + 1);
    files_of_commit_[live_commit_] = catalog.files;
  }
  // The simulation's definitions have no folder.
  catalog.trees[""] = {.folder = "/trees/" + live_commit_, .revision = live_commit_};
}

void SimulatedDeploys::after_commit(const Changes& changes) {
  std::ranges::set_difference(in_use_, in_use_once_stored_, std::inserter(removed_, removed_.end()));
  in_use_ = in_use_once_stored_;
  for (const Action& action : changes.actions) {
    if (action.verb == "retry" || action.verb == "mark") commit_since_retry_.erase(first_caller(store_, *action.run));
  }
}

void SimulatedDeploys::process_started(const Launch& launch) {
  if (files_of_commit_.empty()) return;
  const std::string& commit = launch.tree.revision;
  require(in_use_.contains(commit) && !removed_.contains(commit), "a task's tree has been kept throughout");
  require(commit_since_retry_.try_emplace(first_caller(store_, launch.key.run), commit).first->second == commit,
          "between two retries, a run and its children have one tree");
  const auto is_its_file = [&](const DagFile& file) { return file.dag && *file.dag == *launch.dag; };
  require(std::ranges::any_of(files_of_commit_.at(commit), is_its_file), "definition and tree are of one deploy");
}

}  // namespace dagward::test
