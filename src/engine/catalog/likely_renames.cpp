#include "engine/catalog/likely_renames.hpp"

#include <algorithm>

namespace dagward::engine {
namespace {

/// A rename may come in two steps, such as a copy and a deletion, or two commits.
constexpr Duration kLongestRename = 1h;
/// This bounds the work and the message when hundreds of DAGs are renamed at once.
constexpr std::size_t kMostCandidates = 20;

std::vector<std::string_view> cursor_names(const DagEntry& dag) {
  std::vector<std::string_view> names;
  for (const TaskIndex index : dag.watched_tasks) {
    if (const auto& cursor = dag.definition->tasks[index].extras->cursor) names.push_back(cursor->name);
  }
  return names;
}

}  // namespace

std::map<std::string, std::vector<std::string>> find_likely_renames(const std::map<std::string, DagEntry>& dags,
                                                                    const std::set<std::string>& changed, Time now) {
  // A pair of which neither DAG has just changed was found earlier, and a person may have decided on it since.
  std::map<std::string_view, std::vector<std::string>> retired_lately;
  std::map<std::string_view, std::vector<std::string>> retired_now;
  for (const auto& [id, dag] : dags) {
    if (dag.record.retired_at < now - kLongestRename || dag.is_being_renamed) continue;
    for (const std::string_view name : cursor_names(dag)) {
      retired_lately[name].push_back(id);
      if (changed.contains(id)) retired_now[name].push_back(id);
    }
  }
  std::map<std::string, std::vector<std::string>> found;
  if (retired_lately.empty()) return found;
  for (const auto& [id, dag] : dags) {
    const bool is_new = dag.record.watched_since >= now - kLongestRename && !dag.record.last_success;
    if (!is_new || dag.is_retired() || !dag.definition || dags.contains(dag.definition->renamed_from)) continue;
    std::set<std::string> candidates;
    for (const std::string_view name : cursor_names(dag)) {
      const std::vector<std::string>& retired = (changed.contains(id) ? retired_lately : retired_now)[name];
      std::copy_n(retired.begin(), std::min(retired.size(), kMostCandidates),
                  std::inserter(candidates, candidates.end()));
    }
    if (!candidates.empty()) found[id].assign(candidates.begin(), candidates.end());
  }
  return found;
}

}  // namespace dagward::engine
