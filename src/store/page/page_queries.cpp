#include "dagward/store/page_queries.hpp"

#include <cmath>
#include <numeric>

#include "store/large_queries.hpp"
#include "store/tables.hpp"

namespace dagward::store {
namespace {

constexpr std::size_t kMostOutputsOfRun = 2000;
constexpr std::int64_t kLargeRun = 2000;
constexpr std::size_t kMostKeptRuns = 400;
constexpr std::size_t kMostKeptOutlines = 32;

constexpr const char* kStamp = R"(
  SELECT ended_at || '/' || coalesce((SELECT max(id) FROM actions WHERE run = $1), 0) FROM runs WHERE id = $1)";

// Tasks from position $2 on are one group, which counts only towards the whole run.
constexpr std::string_view kFoldedTasks = R"(
  SELECT least(coalesce(part_of, position), $2), state, count(*), min(started), max(ended),
         (extract(epoch FROM max(took)) * 1000000)::bigint, max(memory)
  FROM tasks LEFT JOIN LATERAL (
    SELECT min(started_at) started, max(ended_at) ended,
           max(ended_at - started_at) FILTER (WHERE number = tasks.attempts) took,
           max(peak_memory_bytes) FILTER (WHERE number = tasks.attempts) memory
    FROM attempts WHERE run = $1 AND task = position AND tasks.attempts > 0 AND coalesce(part_of, position) < $2
  ) tried ON true
  WHERE {} GROUP BY 1, 2)";

constexpr std::string_view kSummedOutputs = R"(
  SELECT coalesce(part_of, position), key, sum(value::numeric) FROM tasks, jsonb_each_text(outputs)
  WHERE {} AND coalesce(part_of, position) < $2 AND outputs <> '{{}}' AND key NOT IN ('cursor', 'checkpoint', 'progress')
    AND octet_length(value) < 40 AND value ~ '^ *[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{{1,3}})? *$'
  GROUP BY 1, 2 ORDER BY 1, 2)";

constexpr std::string_view kChosenTasks = R"(
  WITH chosen AS (
    SELECT position, coalesce(part_of, position) spec, place FROM tasks
    WHERE {} AND ($2::text IS NULL OR id = $2 OR starts_with(id, $2 || '[')) AND ($3::text IS NULL OR state = $3)
      AND ($4 = '' OR strpos(lower(id), lower($4)) > 0))
  SELECT (SELECT count(*) FROM chosen), ARRAY(SELECT position FROM chosen ORDER BY spec, place OFFSET $5 LIMIT $6)
  FROM runs WHERE id = $1)";

// A backfill of a slot later than an ordinary run was made after that run, so no earlier one needs a look.
constexpr std::string_view kRunsToPlot = R"(
  WHERE id = ANY (ARRAY(
    WITH ordinary AS (SELECT id FROM runs WHERE dag = $1 AND state <> 'queued' AND NOT {0} ORDER BY id DESC LIMIT $2)
    SELECT id FROM ordinary UNION ALL
    (SELECT id FROM runs WHERE dag = $1 AND state <> 'queued' AND {0}
       AND id > (SELECT CASE WHEN count(*) < $2 THEN 0 ELSE min(id) END FROM ordinary)
     ORDER BY interval_end DESC, id DESC LIMIT $2))))";

// A marked task is a success whose last attempt is not.
constexpr const char* kMarkedTasks = R"(
  SELECT marked.run, split_part(tasks.id, '[', 1), marked.at, bool_and(attempts.reason = 'expectation')
  FROM (SELECT run, max(at) AS at FROM actions WHERE run = ANY ($1::bigint[]) AND verb = 'mark' GROUP BY run) marked
  JOIN tasks ON tasks.run = marked.run AND tasks.state = 'success'
  JOIN attempts ON attempts.run = marked.run AND task = position AND number = tasks.attempts
  WHERE attempts.state <> 'success' GROUP BY 1, 2, 3)";

void add_groups(const Rows& groups, RunSummary& run) {
  for (int row = 0; row < groups.size(); ++row) {
    const auto spec = static_cast<std::size_t>(groups.number(row, 0));
    const auto state = std::to_underlying(SqlType<TaskState>::read(groups.text(row, 1)));
    run.counts.at(state) += groups.number(row, 2);
    if (spec >= run.tasks.size()) continue;
    TaskSummary& task = run.tasks[spec];
    task.counts.at(state) = groups.number(row, 2);
    if (const auto started = value_at<Time>(groups, row, 3))
      task.started_at = std::min(*started, task.started_at.value_or(*started));
    task.ended_at = std::max(task.ended_at, value_at<Time>(groups, row, 4));
    task.longest = std::max(task.longest, value_at<Duration>(groups, row, 5));
    task.peak_memory = std::max(task.peak_memory, value_at<Bytes>(groups, row, 6));
  }
  for (TaskSummary& task : run.tasks) {
    if (task.counts.at(std::to_underlying(TaskState::Running)) > 0) task.ended_at.reset();
  }
}

void add_outputs(const Rows& sums, RunSummary& run) {
  std::size_t count = 0;
  for (int row = 0; row < sums.size(); ++row) {
    TaskSummary& task = run.tasks.at(static_cast<std::size_t>(sums.number(row, 0)));
    const auto sum = parse_number(sums.text(row, 2));
    if (!sum || std::abs(*sum) > std::numeric_limits<double>::max()) continue;
    if (++count <= kMostOutputsOfRun) {
      task.outputs[sums.text(row, 1)] = static_cast<double>(*sum);
    } else {
      ++task.outputs_left_out;
    }
  }
}

}  // namespace

std::map<std::string, std::vector<RunListEntry>> WebPageQueries::latest_runs(const std::vector<std::string>& dags,
                                                                             std::int64_t each) {
  // The order names both columns, so that no plan walks all runs by id in search of those of a DAG that seldom runs.
  const Rows rows = connection_.use([&](Connection& connection) {
    return connection.query(
        "SELECT latest.* FROM unnest($1::text[]) wanted, LATERAL (SELECT dag, id, state, started_at, ended_at, "
        "nullif(earlier_rounds, '[]') FROM runs "
        "WHERE dag BETWEEN wanted AND wanted ORDER BY dag DESC, id DESC LIMIT $2) latest ORDER BY id DESC",
        {array_cell(dags), cell(each)});
  });
  std::map<std::string, std::vector<RunListEntry>> runs;
  for (int row = 0; row < rows.size(); ++row) {
    RunRecord run{.started_at = value_at<Time>(rows, row, 3), .ended_at = value_at<Time>(rows, row, 4)};
    read_cell(rows.cell(row, 5), run.earlier_rounds);
    runs[rows.text(row, 0)].push_back({rows.number(row, 1), SqlType<RunState>::read(rows.text(row, 2)), run.started_at,
                                       run.ended_at, time_taken(run)});
  }
  return runs;
}

std::optional<RunSummary> WebPageQueries::summary(RunId id, bool needs_outputs) {
  return connection_.use([&](Connection& connection) -> std::optional<RunSummary> {
    const std::vector<Statement> head{
        kBeginSnapshot, kCareful, select<RunRecord>("WHERE id = $1", {cell(id)}), {kStamp, {cell(id)}}};
    const std::vector<Rows> facts = connection.pipeline(head);
    const auto records = rows_as<RunRecord>(facts[2]);
    const std::string stamp = records.empty() ? "" : facts[3].text(0, 0);
    const auto kept = large_ended_runs_.find(id);
    if (records.empty() || (kept != large_ended_runs_.end() && kept->second.stamp == stamp)) {
      connection.query(kCommit.sql);
      if (records.empty()) return std::nullopt;
      return RunSummary{records.front(), kept->second.summary.counts, kept->second.summary.tasks};
    }

    RunSummary run{records.front()};
    const bool sums_outputs = needs_outputs || has_ended(run.record.state);
    const std::vector<Statement> rest{
        {"SELECT id FROM tasks WHERE run = $1 AND position < $2 AND part_of IS NULL ORDER BY position",
         {cell(id), std::to_string(kMostOutlinedTasks)}},
        {fmt::format(kFoldedTasks, kListedTasks), {cell(id), std::to_string(kMostOutlinedTasks)}},
        {fmt::format(kSummedOutputs, kListedTasks), {cell(sums_outputs ? id : 0), std::to_string(kMostOutlinedTasks)}},
        kCommit};
    const std::vector<Rows> results = connection.pipeline(rest);
    for (std::string& task : results[0].column(0)) run.tasks.push_back({std::move(task)});
    add_groups(results[1], run);
    add_outputs(results[2], run);
    if (has_ended(run.record.state) && std::reduce(run.counts.begin(), run.counts.end()) >= kLargeRun) {
      if (large_ended_runs_.size() >= kMostKeptRuns) large_ended_runs_.erase(large_ended_runs_.begin());
      large_ended_runs_[id] = {stamp, run};
    }
    return run;
  });
}

std::vector<RunSummary> WebPageQueries::history(const std::string& dag, Paging paging) {
  const Rows ids = connection_.use([&](Connection& connection) {
    return connection.query("SELECT id FROM runs WHERE dag = $1 AND id < $2 ORDER BY id DESC LIMIT $3",
                            {cell(dag), cell(paging.before), cell(paging.limit)});
  });
  // Each run takes the connection anew, so that other threads can use it in between.
  std::vector<RunSummary> runs;
  for (int row = 0; row < ids.size(); ++row) {
    if (auto run = summary(ids.number(row, 0), true)) runs.push_back(std::move(*run));
  }
  return runs;
}

std::vector<RunRecord> WebPageQueries::runs_to_plot(const std::string& dag, std::size_t each) {
  const std::vector<Statement> statements{
      kCareful, select<RunRecord>(fmt::format(kRunsToPlot, kLoadsHistory), {cell(dag), std::to_string(each)})};
  return connection_.use(
      [&](Connection& connection) { return rows_as<RunRecord>(connection.pipeline(statements)[1]); });
}

std::vector<MarkedTask> WebPageQueries::marked_tasks(std::span<const RunId> runs) {
  const std::vector<Statement> statements{kCareful, {kMarkedTasks, {array_cell(runs)}}};
  const Rows rows =
      connection_.use([&](Connection& connection) { return std::move(connection.pipeline(statements)[1]); });
  std::vector<MarkedTask> marked;
  marked.reserve(static_cast<std::size_t>(rows.size()));
  for (int row = 0; row < rows.size(); ++row)
    marked.push_back(
        {rows.number(row, 0), rows.text(row, 1), value_at<Time>(rows, row, 2).value(), rows.cell(row, 3) == "t"});
  return marked;
}

std::optional<std::vector<double>> WebPageQueries::kept_values(const std::string& dag, const std::string& task,
                                                               const std::string& output) {
  const auto found = connection_.use([&](Connection& connection) {
    return fetch<Baseline>(connection, "WHERE dag = $1 AND task = $2", {cell(dag), cell(task)});
  });
  if (found.empty() || !found.front().outputs.contains(output)) return std::nullopt;
  return found.front().outputs.at(output).values;
}

std::vector<MissedSlots> WebPageQueries::missed_slots(const std::string& dag, std::int64_t limit) {
  return connection_.use([&](Connection& connection) {
    return fetch<MissedSlots>(connection, "WHERE dag = $1 ORDER BY id DESC LIMIT $2", {cell(dag), cell(limit)});
  });
}

std::vector<Action> WebPageQueries::actions(const std::optional<std::string>& dag, Paging paging) {
  const std::string rest =
      fmt::format("WHERE {} AND id < $2 ORDER BY id DESC LIMIT $3", dag ? "dag = $1" : "$1::text IS NULL");
  return connection_.use([&](Connection& connection) {
    return fetch<Action>(connection, rest, {cell(dag), cell(paging.before), cell(paging.limit)});
  });
}

std::shared_ptr<const Outline> WebPageQueries::outline(VersionId version) {
  return connection_.use([&](Connection& connection) -> std::shared_ptr<const Outline> {
    if (const auto kept = outlines_.find(version); kept != outlines_.end()) return kept->second;
    const auto stored = fetch<VersionRecord>(connection, "WHERE id = $1", {cell(version)});
    if (stored.empty()) return nullptr;
    if (outlines_.size() >= kMostKeptOutlines) outlines_.clear();
    return outlines_[version] = std::make_shared<const Outline>(outline_of(*stored.front().dag));
  });
}

std::optional<RunGraph> WebPageQueries::graph(RunId id) {
  auto run = summary(id, false);
  auto tasks = run ? outline(run->record.version) : nullptr;
  if (!tasks) return std::nullopt;
  return RunGraph{std::move(*run), std::move(tasks), connection_.use([&](Connection& connection) {
                    return fetch<Action>(connection, "WHERE run = $1 ORDER BY id", {cell(id)});
                  })};
}

std::optional<TaskPage> WebPageQueries::tasks(const TaskFilter& filter) {
  const std::vector<Statement> choice{kBeginSnapshot,
                                      kCareful,
                                      {fmt::format(kChosenTasks, kListedTasks),
                                       {cell(filter.run), cell(filter.task), cell(filter.state), cell(filter.search),
                                        cell(filter.offset), cell(filter.limit)}}};
  return connection_.use([&](Connection& connection) -> std::optional<TaskPage> {
    const Rows chosen = std::move(connection.pipeline(choice)[2]);
    const std::vector<Cell> which{cell(filter.run), chosen.size() > 0 ? chosen.text(0, 1) : "{}"};
    const std::vector<Statement> rest{
        select<TaskRecord>("WHERE run = $1 AND position = ANY ($2) ORDER BY coalesce(part_of, position), place", which),
        select<AttemptRecord>("WHERE run = $1 AND task = ANY ($2) ORDER BY task, number", which), kCommit};
    const std::vector<Rows> results = connection.pipeline(rest);
    if (chosen.size() == 0) return std::nullopt;
    const auto attempts = rows_as<AttemptRecord>(results[1]);
    TaskPage page{chosen.number(0, 0)};
    for (TaskRecord& task : rows_as<TaskRecord>(results[0])) {
      const auto own = std::ranges::equal_range(attempts, task.index, {}, &AttemptRecord::task);
      page.tasks.push_back({std::move(task), {own.begin(), own.end()}});
    }
    return page;
  });
}

}  // namespace dagward::store
