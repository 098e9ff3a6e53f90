// The engine's answers to questions, which change nothing.

#include "dagward/engine/engine.hpp"
#include "dagward/model/text.hpp"
#include "engine/cursors/cursor_commands.hpp"
#include "engine/rooms.hpp"

namespace dagward::engine {
namespace {

DagView view_of(const Rooms& rooms, const DagEntry& dag, Time now) {
  const IncidentTracker& incidents = rooms.incidents;
  DagView view{dag.record,
               dag.definition,
               next_slot(dag, rooms.context.limits, now),
               {},
               rooms.coverage.gap_count(dag),
               std::ssize(rooms.runs.of_dag(dag.id()).waiting),
               rooms.dags.tree_of(dag).revision,
               std::ssize(rooms.runs.of_dag(dag.id()).running),
               dag.definition && !dag.is_retired() && !rooms.cursors.shard_conflict(dag)};
  for (const IncidentKey& key : incidents.open_keys(dag.id())) {
    view.open_incidents.push_back(key.kind);
    if (key.kind == IncidentKind::Broken && view.record.error.empty())
      view.record.error = incidents.find(key)->trouble.cause;
  }
  return view;
}

}  // namespace

std::vector<LiveAttempt> Engine::live_attempts() const { return rooms_->runs.live_attempts(); }

bool Engine::is_active(RunId run) const { return rooms_->runs.find(run) != nullptr; }

bool Engine::is_backfilling(BackfillId id) const { return rooms_->backfills.find(id) != nullptr; }

std::optional<RunProgress> Engine::progress(RunId id) const {
  constexpr std::size_t kMostNamed = 5;
  const Run* run = rooms_->runs.find(id);
  if (run == nullptr) return std::nullopt;
  RunProgress progress{.state = run->record.state};
  for (const ActiveTask& task : run->tasks) {
    if (task.record.is_listed()) ++progress.counts.at(std::to_underlying(task.record.state));
    if (task.record.waits_for == Wait::Approval && progress.asking.size() < kMostNamed)
      progress.asking.push_back(task.record.id);
    if (!task.attempt || progress.running.size() == kMostNamed) continue;
    const auto said = task.record.outputs.find("progress");
    progress.running.emplace_back(task.record.id, said == task.record.outputs.end() ? "" : said->second);
  }
  return progress;
}

std::vector<PoolUse> Engine::pools() const {
  std::vector<PoolUse> pools;
  pools.reserve(rooms_->context.limits.pools.size());
  for (const auto& [name, size] : rooms_->context.limits.pools)
    pools.push_back(rooms_->runs.dispatcher().use_of(name, rooms_->context.limits));
  if (rooms_->context.limits.max_pods > 0)
    pools.push_back(rooms_->runs.dispatcher().use_of(kPods, rooms_->context.limits));
  return pools;
}

WaitingOrder Engine::waiting_order() const {
  return {rooms_->runs.dispatcher().waiting_order(), rooms_->starter.slot_went_last()};
}

Load Engine::current_load() const {
  Load load{rooms_->runs.dispatcher().running(), rooms_->runs.dispatcher().ready()};
  load.running_pods = load.running_tasks - rooms_->runs.dispatcher().busy_workers();
  for (const auto& [id, run] : rooms_->runs.all()) load.running_runs += run.record.state == RunState::Running ? 1 : 0;
  return load;
}

Answer<DagPtr> Engine::runnable(const std::string& id) const {
  using enum Refusal::Kind;
  const auto found = rooms_->dags.find_active(id);
  if (!found) return std::unexpected(found.error());
  const DagEntry& dag = **found;
  if (!dag.definition) return refuse(Conflict, in_quotes(id) + " has no valid version to run:\n" + dag.record.error);
  if (const auto conflict = rooms_->cursors.shard_conflict(dag))
    return refuse(Conflict, in_quotes(id) + " is broken: " + conflict->cause);
  return dag.definition;
}

std::vector<DagView> Engine::dags(Instant now) const {
  std::vector<DagView> views;
  for (const auto& [id, dag] : rooms_->dags.all()) {
    if (!dag.is_retired()) views.push_back(view_of(*rooms_, dag, now.wall));
  }
  return views;
}

Answer<DagView> Engine::dag(const std::string& id, Instant now) const {
  const auto dag = rooms_->dags.find(id);
  if (!dag) return std::unexpected(dag.error());
  return view_of(*rooms_, **dag, now.wall);
}

Answer<std::vector<CursorView>> Engine::cursors(const std::string& id) const {
  const auto dag = rooms_->dags.find(id);
  if (!dag) return std::unexpected(dag.error());
  return list_cursors(rooms_->cursors, rooms_->baselines, **dag);
}

std::vector<Explanation> Engine::explain_dag(const std::string& id, Instant now) {
  rooms_->set_time(now);
  return rooms_->explainer.explain_dag(rooms_->dags.at(id));
}

std::optional<std::vector<Explanation>> Engine::explain_run(RunId id, Instant now) {
  rooms_->set_time(now);
  const Run* run = rooms_->runs.find(id);
  if (run == nullptr) return std::nullopt;
  std::vector<Explanation> out;
  rooms_->explainer.explain_run(*run, out);
  return out;
}

std::optional<Explanation> Engine::explain_commits(const RunRecord& run) const {
  return rooms_->explainer.explain_commits(run);
}

std::vector<Incident> Engine::open_incidents() const {
  std::vector<Incident> open;
  open.reserve(rooms_->incidents.all().size());
  for (const auto& [key, incident] : rooms_->incidents.all()) open.push_back(incident);
  return open;
}

std::vector<OutputSample> Engine::readings() const {
  std::vector<OutputSample> readings;
  for (const auto& [id, dag] : rooms_->dags.all()) {
    if (!dag.is_retired()) rooms_->baselines.add_readings(dag, readings);
  }
  return readings;
}

IncidentId Engine::last_incident() const { return rooms_->context.batch.last_incident(); }

const std::vector<std::string>& Engine::folder_problems() const { return rooms_->dags.folder_problems(); }

std::set<std::string> Engine::revisions_in_use() const {
  std::set<std::string> revisions = rooms_->dags.revisions();
  for (const auto& [id, run] : rooms_->runs.all()) {
    revisions.insert(run.record.tree.revision);
    for (const auto& [dag, callee] : run.record.callees) revisions.insert(callee.tree.revision);
  }
  revisions.erase("");
  return revisions;
}

std::vector<std::string> Engine::wrong_counters() const {
  return recount(rooms_->runs, rooms_->dags, rooms_->context.limits);
}

}  // namespace dagward::engine
