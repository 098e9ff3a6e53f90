#include "engine/scheduling/present_deploy.hpp"

#include <algorithm>

#include "dagward/model/definition/params.hpp"
#include "engine/graph/instances.hpp"

namespace dagward::engine {
namespace {

bool is_untouched(const Run& run) {
  const auto is_pending = [](const ActiveTask& task) { return task.record.state == TaskState::Pending; };
  return !run.record.started_at && std::ranges::all_of(run.tasks, is_pending);
}

/// Whether the present file would have refused to make such a run.
bool is_unfit(const Run& run, const Dag& present) {
  const RunRecord& record = run.record;
  const bool gains_cursors = has_cursors(present) && !has_cursors(*run.definition);
  return ((record.backfill || record.repeats_slot) && gains_cursors) ||
         present.watch.empty() == record.file.has_value();
}

/// A param that was left at its default follows the present default.
Result<Variables> params_under(const Run& run, const Dag& present) {
  Variables chosen = run.record.params;
  for (const Param& param : run.definition->params) {
    if (chosen.contains(param.name) && chosen.at(param.name) == param.fallback) chosen.erase(param.name);
  }
  return resolve_params(present, chosen);
}

}  // namespace

bool take_present_deploy(Context& context, const DagRegistry& dags, ActiveRuns& runs, RunId id) {
  const Run& run = runs.at(id);
  const DagEntry& dag = *run.dag;
  const bool has_valid_file = dag.definition && dag.record.error.empty() && !dag.is_retired();
  if (run.record.parent || !has_valid_file || !is_untouched(run) || is_unfit(run, *dag.definition)) return false;
  auto params = params_under(run, *dag.definition);
  if (!params) return false;

  StoredRun remade = runs.remove(id);
  if (remade.record.version != dag.record.version) {
    for (const TaskRecord& task : std::exchange(remade.tasks, {})) context.batch.drop({task.run, task.index});
    remade.definition = dag.definition;
    remade.record.version = dag.record.version.value();
    remade.record.params = std::move(*params);
    add_records(remade, 0);
    for (const TaskRecord& task : remade.tasks) context.batch.save(task);
  }
  dags.give_present_tree(remade);
  context.batch.save(remade.record);
  runs.add(std::move(remade));
  return true;
}

}  // namespace dagward::engine
