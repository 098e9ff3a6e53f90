#include "engine/scheduling/after_triggers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/text.hpp"

namespace dagward::engine {

std::vector<std::string> awaited_dags(const DagEntry& dag) {
  const std::set<std::string_view> heard(dag.record.succeeded_upstreams.begin(), dag.record.succeeded_upstreams.end());
  std::vector<std::string> awaited = dag.definition->after;
  std::erase_if(awaited, [&](const std::string& id) { return heard.contains(id); });
  return awaited;
}

void AfterTriggers::index() {
  followers_.clear();
  std::vector<DagPtr> definitions;
  for (const auto& [id, dag] : dags_.all()) {
    if (!dag.definition || dag.record.retired_at || dag.definition->after.empty()) continue;
    definitions.push_back(dag.definition);
    for (const std::string& leader : dag.definition->after) followers_[leader].push_back(id);
    context_.emit(DagChanged{id});
  }
  cycles_ = after_cycles(definitions);
}

void AfterTriggers::note_success(const std::string& dag) {
  const auto followers = followers_.find(dag);
  if (followers == followers_.end()) return;
  for (const std::string& id : followers->second) {
    const DagEntry& follower = dags_.at(id);
    if (std::ranges::count(follower.record.succeeded_upstreams, dag) > 0) continue;
    dags_.update(follower, [&](DagRecord& record) { record.succeeded_upstreams.push_back(dag); });
    context_.emit(DagChanged{id});
  }
}

bool AfterTriggers::take_due_run(const DagEntry& dag) {
  if (!dag.definition || dag.definition->after.empty() || dag.record.paused || dag.is_retired()) return false;
  if (dag.record.succeeded_upstreams.size() < dag.definition->after.size() || !awaited_dags(dag).empty()) return false;
  const bool has_one_queued = std::ranges::any_of(runs_.of_dag(dag.id()).queued, [&](RunId id) {
    const RunRecord& run = runs_.at(id).record;
    return run.trigger == Trigger::After && !run.started_at;
  });
  if (has_one_queued || cycles_.contains(dag.id())) return false;
  forget_successes(dag);
  return true;
}

void AfterTriggers::forget_successes(const DagEntry& dag) {
  dags_.update(dag, [](DagRecord& record) { record.succeeded_upstreams.clear(); });
}

std::optional<std::string> AfterTriggers::problem_of(const DagEntry& dag) const {
  if (!dag.definition) return std::nullopt;
  if (const auto cycle = cycles_.find(dag.id()); cycle != cycles_.end())
    return "'after' forms a cycle: " + cycle->second;
  for (const std::string& id : dag.definition->after) {
    const auto leader = dags_.all().find(id);
    if (leader != dags_.all().end() && !leader->second.record.retired_at) continue;
    std::vector<std::string_view> known;
    for (const auto& [each, other] : dags_.all()) {
      if (other.record.retired_at) continue;
      if (other.record.applied_renamed_from == id)
        return fmt::format("'after' names {}, which is now {}", in_quotes(id), in_quotes(each));
      known.emplace_back(each);
    }
    return fmt::format("'after' names {}, and there is no such DAG{}", in_quotes(id), did_you_mean(id, known));
  }
  return std::nullopt;
}

}  // namespace dagward::engine
