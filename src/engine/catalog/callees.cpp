#include "engine/catalog/callees.hpp"

#include <algorithm>

namespace dagward::engine {

void give_callees(StoredRun& run, const FindCallee& find) {
  run.record.callees.clear();
  run.callee_definitions.clear();
  std::vector<const Dag*> open;
  const auto add_calls_of = [&](const Dag& caller) {
    for (const Task& task : caller.tasks) {
      const auto called = task.extras->call.empty() ? std::nullopt : find(task.extras->call);
      if (!called || !run.record.callees.emplace(called->id, called->callee).second) continue;
      run.callee_definitions.emplace(called->callee.version, called->definition);
      open.push_back(called->definition.get());
    }
  };
  add_calls_of(*run.definition);
  while (!open.empty()) {
    const Dag& next = *open.back();
    open.pop_back();
    add_calls_of(next);
  }
}

std::optional<CalledDag> find_kept_callee(const RunRecord& run, const std::map<VersionId, DagPtr>& definitions,
                                          const std::string& name) {
  const auto definition_of = [&](const auto& entry) -> const DagPtr& { return definitions.at(entry.second.version); };
  const auto find_by = [&](const std::string Dag::* field) {
    return std::ranges::find_if(run.callees, [&](const auto& entry) { return *definition_of(entry).*field == name; });
  };
  auto found = run.callees.find(name);
  if (found == run.callees.end() || definition_of(*found)->id != name) found = find_by(&Dag::id);
  // The deploy itself may have renamed the callee and left the call as it was.
  if (found == run.callees.end()) found = find_by(&Dag::renamed_from);
  if (found == run.callees.end()) return std::nullopt;
  return CalledDag{found->first, found->second, definition_of(*found)};
}

}  // namespace dagward::engine
