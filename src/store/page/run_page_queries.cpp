#include "dagward/store/run_page_queries.hpp"

#include "dagward/model/answers/summaries.hpp"
#include "store/large_queries.hpp"
#include "store/tables.hpp"

namespace dagward::store {
namespace {

constexpr std::size_t kMostKeptDefinitions = 8;

// It gives the most notable instance of each task, the most notable of all first. A rank below 7 is an `Attention`, and
// $3 is the run's state. Rank and position are one number, so that the least is found without sorting the instances.
// Tasks from position $2 on are one group.
constexpr std::string_view kNotableTasks = R"(
  WITH best AS (
    SELECT least(coalesce(part_of, position), $2) spec, count(*) FILTER (WHERE allowed_failure) allowed,
           min((CASE WHEN state = 'failed' AND NOT allowed_failure THEN 0
                     WHEN waits_for = 'approval' THEN 1
                     WHEN state = 'running' THEN 2
                     WHEN state = 'waiting' THEN 3
                     WHEN NOT opened AND attempts = earlier_attempts THEN 8
                     WHEN $3 IN ('queued', 'running') THEN 7
                     WHEN state = 'skipped' AND $3 = 'skipped' THEN 4
                     WHEN state = 'cancelled' THEN 5
                     WHEN allowed_failure THEN 6
                     ELSE 7 END::bigint << 32) + position) AS key
    FROM tasks WHERE {} GROUP BY 1)
  SELECT spec, key >> 32, allowed, found.* FROM best, LATERAL (
    SELECT id, started_at, ended_at FROM tasks
    LEFT JOIN attempts ON attempts.run = $1 AND task = position AND number = tasks.attempts AND number > earlier_attempts
    WHERE tasks.run = $1 AND position = key & 4294967295 LIMIT 1) found
  ORDER BY key)";

constexpr const char* kCallerOfRun = R"(
  SELECT runs.id, dag, runs.state, tasks.id FROM runs, tasks WHERE runs.id = $1 AND run = $1 AND position = $2)";

constexpr const char* kChildrenOfRun = R"(
  SELECT called.*, tasks.id, count(*) OVER () FROM tasks,
    LATERAL (SELECT id, dag, state FROM runs WHERE id = child LIMIT 1) called
  WHERE run = $1 AND child IS NOT NULL ORDER BY called.state <> 'failed', position LIMIT $2)";

constexpr std::string_view kIsUnmet = "run = $1 AND state IN ('failed', 'upstream_failed', 'cancelled')";

void add_notable_tasks(const Rows& rows, const Dag& dag, RunPageDetails& details) {
  for (int row = 0; row < rows.size(); ++row) {
    NodeDetails node{.notable = {.id = rows.text(row, 3)}, .allowed_failures = rows.number(row, 2)};
    if (const std::int64_t rank = rows.number(row, 1); rank < std::ssize(names_of(Attention{})))
      node.notable.why = static_cast<Attention>(rank);
    const auto spec = static_cast<std::size_t>(rows.number(row, 0));
    if (const auto started_at = value_at<Time>(rows, row, 4); started_at && !dag.tasks.at(spec).fans_out())
      node.taken = time_taken(Round{*started_at, value_at<Time>(rows, row, 5)});
    if (row == 0) details.notable = node.notable;
    if (spec < details.nodes.size()) details.nodes[spec] = std::move(node);
  }
}

LinkedRun linked_run_at(const Rows& rows, int row) {
  return {rows.number(row, 0), rows.text(row, 1), SqlType<RunState>::read(rows.text(row, 2)), rows.text(row, 3)};
}

}  // namespace

DagPtr RunPageQueries::definition(Connection& connection, VersionId version) {
  if (const auto kept = definitions_.find(version); kept != definitions_.end()) return kept->second;
  const auto stored = fetch<VersionRecord>(connection, "WHERE id = $1", {cell(version)});
  if (stored.empty()) return nullptr;
  if (definitions_.size() >= kMostKeptDefinitions) definitions_.clear();
  return definitions_[version] = stored.front().dag;
}

std::optional<RunPageDetails> RunPageQueries::details(const RunRecord& run) {
  return connection_.use([&](Connection& connection) -> std::optional<RunPageDetails> {
    const DagPtr dag = definition(connection, run.version);
    if (!dag) return std::nullopt;
    const bool has_calls = std::ranges::any_of(dag->tasks, [](const Task& task) { return !task.extras->call.empty(); });
    const std::vector<Statement> statements{
        kBeginSnapshot,
        kCareful,
        {fmt::format(kNotableTasks, kListedTasks), {cell(run.id), std::to_string(kMostOutlinedTasks), cell(run.state)}},
        {kCallerOfRun, {cell(run.parent), cell(run.parent_task)}},
        {kChildrenOfRun, {cell(run.id), cell(has_calls ? kMostChildrenListed : 0)}},
        kCommit};
    const std::vector<Rows> results = connection.pipeline(statements);
    RunPageDetails details{.timezone = dag->timezone};
    details.nodes.resize(std::min(dag->tasks.size(), kMostOutlinedTasks));
    add_notable_tasks(results[2], *dag, details);
    if (results[3].size() > 0) details.caller = linked_run_at(results[3], 0);
    const Rows& children = results[4];
    for (int row = 0; row < children.size(); ++row) details.children.push_back(linked_run_at(children, row));
    if (children.size() > 0) details.child_count = children.number(0, 4);
    return details;
  });
}

std::optional<TaskSurroundings> RunPageQueries::surroundings(const RunRecord& run, const TaskRecord& task) {
  return connection_.use([&](Connection& connection) -> std::optional<TaskSurroundings> {
    TaskSurroundings found{definition(connection, run.version)};
    if (!found.definition) return std::nullopt;
    const Task& spec = found.definition->tasks.at(task.spec());
    std::vector<TaskIndex> whole = spec.needs;
    if (spec.each && task.place) {
      std::erase(whole, *spec.each);
      found.unmet_needs =
          fetch<TaskRecord>(connection, fmt::format("WHERE {} AND part_of = $2 AND place = $3", kIsUnmet),
                            {cell(run.id), cell(spec.each), cell(task.place)});
    }
    if (whole.empty()) return found;
    std::ranges::move(fetch<TaskRecord>(connection, fmt::format("WHERE {} AND position = ANY ($2)", kIsUnmet),
                                        {cell(run.id), array_cell(whole)}),
                      std::back_inserter(found.unmet_needs));
    return found;
  });
}

}  // namespace dagward::store
