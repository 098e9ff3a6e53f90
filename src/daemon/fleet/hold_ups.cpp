#include "daemon/fleet/hold_ups.hpp"

#include <algorithm>

namespace dagward::daemon {
namespace {

bool is_unhealthy(const LinkedDag& dag) { return dag.health != Health::Ok && dag.health != Health::New; }
/// Whether the DAG needs a person. Being late is not enough, since that may be all its upstream's doing.
bool is_in_trouble(const LinkedDag& dag) { return is_unhealthy(dag) || dag.is_paused || dag.gaps > 0; }

LinkedDag linked_dag_of(const DagStatus& status) {
  const DagView& view = status.dag;
  LinkedDag dag{.id = view.record.id,
                .name = view.record.id,
                .health = status.health(),
                .is_paused = view.record.paused,
                .is_late = std::ranges::count(view.open_incidents, IncidentKind::Late) > 0,
                .gaps = view.gaps};
  if (!view.definition) return dag;
  if (!view.definition->name.empty()) dag.name = view.definition->name;
  dag.after = view.definition->after;
  std::set<std::string> called;
  for (const Task& task : view.definition->tasks) {
    if (!task.extras->call.empty()) called.insert(task.extras->call);
  }
  dag.calls.assign(called.begin(), called.end());
  return dag;
}

/// Returns the DAGs that have a link to another, by id.
std::map<std::string, LinkedDag> only_linked(const std::vector<ListedDag>& listed) {
  std::map<std::string, LinkedDag> dags;
  for (const ListedDag& each : listed) dags.emplace(each.status.dag.record.id, linked_dag_of(each.status));
  std::set<std::string> linked;
  for (auto& [id, dag] : dags) {
    for (std::vector<std::string>* others : {&dag.after, &dag.calls}) {
      std::erase_if(*others, [&](const std::string& other) { return !dags.contains(other); });
      linked.insert(others->begin(), others->end());
      if (!others->empty()) linked.insert(id);
    }
  }
  std::erase_if(dags, [&](const auto& each) { return !linked.contains(each.first); });
  return dags;
}

/// Who waits for whom at present.
class WaitGraph {
 public:
  WaitGraph(const std::map<std::string, LinkedDag>& dags, const std::map<std::string, std::set<std::string>>& awaited) {
    for (const auto& [id, dag] : dags) {
      const auto own = awaited.find(id);
      for (const std::string& upstream : dag.after) {
        if (own != awaited.end() && own->second.contains(upstream)) waiters_[upstream].insert(id);
      }
      // A called run's failure counts for its caller, so a callee is a reason only for a caller that is not well.
      for (const std::string& callee : dag.calls) {
        if ((is_unhealthy(dag) || dag.is_late) && is_unhealthy(dags.at(callee))) waiters_[callee].insert(id);
      }
    }
  }

  /// For each DAG that is waited for, those that wait for it directly.
  [[nodiscard]] const std::map<std::string, std::set<std::string>>& waiters() const { return waiters_; }

  /// Returns the DAGs that wait for any of these, directly or through others, the nearest first.
  [[nodiscard]] std::vector<std::string> behind(std::vector<std::string> sources) const {
    const std::ptrdiff_t own = std::ssize(sources);
    std::set<std::string_view> seen;
    for (std::size_t next = 0; next < sources.size(); ++next) {
      const auto found = waiters_.find(sources[next]);
      if (found == waiters_.end()) continue;
      for (const std::string& waiter : found->second) {
        if (seen.insert(waiter).second) sources.push_back(waiter);
      }
    }
    sources.erase(sources.begin(), sources.begin() + own);
    return sources;
  }

 private:
  std::map<std::string, std::set<std::string>> waiters_;
};

// A wait is traced to the DAG in trouble that is furthest upstream. A late DAG that no trouble explains is traced to
// the DAG at the head of its wait, which is then merely slow.
std::vector<HoldUp> find_hold_ups(const std::map<std::string, LinkedDag>& dags, const WaitGraph& graph) {
  std::vector<std::string> troubled;
  std::set<std::string> waiting;
  for (const auto& [id, waiters] : graph.waiters()) {
    if (is_in_trouble(dags.at(id))) troubled.push_back(id);
    waiting.insert(waiters.begin(), waiters.end());
  }
  const std::vector<std::string> behind_trouble = graph.behind(troubled);
  const std::set<std::string> explained(behind_trouble.begin(), behind_trouble.end());
  const auto is_late = [&](const std::string& id) { return dags.at(id).is_late; };
  const auto is_unexplained = [&](const std::string& id) { return is_late(id) && !explained.contains(id); };

  std::vector<HoldUp> found;
  for (const auto& [id, waiters] : graph.waiters()) {
    const bool has_trouble = is_in_trouble(dags.at(id));
    if (has_trouble ? explained.contains(id) : waiting.contains(id)) continue;
    std::vector<std::string> held = graph.behind({id});
    if (!has_trouble && std::ranges::none_of(held, is_unexplained)) continue;
    const std::int64_t late = std::ranges::count_if(held, is_late);
    found.push_back({id, std::move(held), late});
  }
  std::ranges::stable_sort(found, std::greater(),
                           [](const HoldUp& each) { return std::pair(each.late, each.held.size()); });
  return found;
}

}  // namespace

DagLinks link_dags(const std::vector<ListedDag>& dags, const std::map<std::string, std::set<std::string>>& awaited) {
  std::map<std::string, LinkedDag> linked = only_linked(dags);
  const WaitGraph graph(linked, awaited);
  DagLinks links{.hold_ups = find_hold_ups(linked, graph)};
  std::set<std::string_view> involved;
  for (const HoldUp& hold_up : links.hold_ups) {
    involved.insert(hold_up.dag);
    involved.insert(hold_up.held.begin(), hold_up.held.end());
  }
  for (const auto& [id, waiters] : graph.waiters()) {
    if (!involved.contains(id)) continue;
    for (const std::string& waiter : waiters) linked.at(waiter).held_by.push_back(id);
  }
  links.dags.reserve(linked.size());
  for (auto& [id, dag] : linked) links.dags.push_back(std::move(dag));
  return links;
}

}  // namespace dagward::daemon
