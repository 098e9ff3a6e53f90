#include "dagward/store/reader.hpp"

#include "store/run_conditions.hpp"
#include "store/tables.hpp"

namespace dagward::store {
namespace {

/// Assembles a run from `results`, in which the run, its tasks and its attempts are at the indexes 1 to 3.
std::optional<StoredRun> run_from(const std::vector<Rows>& results) {
  auto runs = rows_as<RunRecord>(results[1]);
  if (runs.empty()) return std::nullopt;
  StoredRun run{.record = std::move(runs.front()), .attempts = rows_as<AttemptRecord>(results[3])};
  std::ranges::move(rows_as<TaskRecord>(results[2]), std::back_inserter(run.tasks));
  return run;
}

/// Reads the run in pages, since the server's answer takes more memory than the records made of it. `more` is run in
/// the same transaction, so it sees the same moment.
std::pair<std::optional<StoredRun>, Rows> read_whole_run(Connection& connection, RunId id, Statement more) {
  constexpr std::int64_t kPage = 5000;
  const auto page = [&](std::int64_t first) {
    const std::vector<Cell> range{cell(id), cell(first), cell(first + kPage)};
    return std::vector{
        select<TaskRecord>("WHERE run = $1 AND position >= $2 AND position < $3 ORDER BY position", range),
        select<AttemptRecord>("WHERE run = $1 AND task >= $2 AND task < $3 ORDER BY task, number", range)};
  };
  std::vector<Statement> statements = page(0);
  statements.insert(statements.begin(), {kBeginSnapshot, select<RunRecord>("WHERE id = $1", {cell(id)})});
  statements.push_back({"SELECT max(position) + 1 FROM tasks WHERE run = $1", {cell(id)}});
  statements.push_back(std::move(more));
  std::vector<Rows> results = connection.pipeline(statements);
  std::optional<StoredRun> run = run_from(results);
  const std::int64_t size = results[4].number(0, 0);
  for (std::int64_t first = kPage; first < size; first += kPage) {
    const std::vector<Rows> rows = connection.pipeline(page(first));
    std::ranges::move(rows_as<TaskRecord>(rows[0]), std::back_inserter(run->tasks));
    std::ranges::move(rows_as<AttemptRecord>(rows[1]), std::back_inserter(run->attempts));
  }
  connection.script("COMMIT");
  return {std::move(run), std::move(results.back())};
}

/// For each of `dags`, its newest row of `table` that meets `condition`.
template <class Row>
Statement newest_of_each_dag(const Cell& dags, std::string_view condition) {
  return select<Row>(fmt::format("WHERE id = ANY (ARRAY(SELECT (SELECT max(id) FROM {} WHERE dag = wanted AND {}) "
                                 "FROM unnest($1::text[]) wanted))",
                                 Table<Row>::kName, condition),
                     {dags});
}

std::vector<BackfillView> read_backfills(Connection& connection, std::string_view which,
                                         const std::vector<Cell>& parameters) {
  const std::vector<Statement> statements{
      kBeginSnapshot,
      select<BackfillRecord>(which, parameters),
      {fmt::format("SELECT backfill, state, count(*) FROM runs WHERE backfill IN (SELECT id FROM backfills {}) "
                   "GROUP BY backfill, state",
                   which),
       parameters},
      {fmt::format(
           "SELECT chain, id FROM backfills WHERE id <> chain AND chain IN (SELECT id FROM backfills {}) ORDER BY id",
           which),
       parameters},
      kCommit};
  const std::vector<Rows> results = connection.pipeline(statements);
  const Rows& counts = results[2];
  const Rows& chained = results[3];
  std::vector<BackfillView> views;
  for (const BackfillRecord& record : rows_as<BackfillRecord>(results[1])) {
    BackfillView& view = views.emplace_back(record);
    for (int row = 0; row < counts.size(); ++row) {
      if (counts.number(row, 0) == record.id)
        view.runs.at(std::to_underlying(SqlType<RunState>::read(counts.text(row, 1)))) = counts.number(row, 2);
    }
    for (int row = 0; row < chained.size(); ++row) {
      if (chained.number(row, 0) == record.id) view.downstream.push_back(chained.number(row, 1));
    }
  }
  return views;
}

}  // namespace

std::optional<RunDetail> Reader::run(RunId id) {
  auto [run, actions] = connection_.use([&](Connection& connection) {
    return read_whole_run(connection, id, select<Action>("WHERE run = $1 ORDER BY id", {cell(id)}));
  });
  if (!run) return std::nullopt;
  return RunDetail{std::move(*run), rows_as<Action>(actions)};
}

std::vector<Action> Reader::actions_of_run(RunId id, std::int64_t after) {
  return connection_.use([&](Connection& connection) {
    return fetch<Action>(connection, "WHERE run = $1 AND id > $2 ORDER BY id", {cell(id), cell(after)});
  });
}

BackfillId Reader::last_backfill(const std::string& dag) {
  return connection_.use([&](Connection& connection) {
    return connection.query("SELECT coalesce(max(id), 0) FROM backfills WHERE dag = $1", {cell(dag)}).number(0, 0);
  });
}

std::optional<AbridgedRun> Reader::brief_run(RunId id) {
  constexpr std::int64_t kMostKept = 1000;
  constexpr std::string_view kNeedsALook = "(state IN ('failed', 'running', 'waiting') OR cursor_name <> '')";
  const std::vector<Statement> count{
      kBeginSnapshot,
      {"SET LOCAL enable_seqscan = off"},
      {fmt::format("SELECT state, {}, count(*) FROM tasks WHERE {} GROUP BY 1, 2", kNeedsALook, kListedTasks),
       {cell(id)}}};
  return connection_.use([&](Connection& connection) -> std::optional<AbridgedRun> {
    const Rows groups = std::move(connection.pipeline(count).back());
    std::map<TaskState, std::int64_t> left_out;
    std::int64_t total = 0;
    std::int64_t kept = 0;
    for (int row = 0; row < groups.size(); ++row) {
      total += groups.number(row, 2);
      (groups.text(row, 1) == "t" ? kept : left_out[SqlType<TaskState>::read(groups.text(row, 0))]) +=
          groups.number(row, 2);
    }
    if (total <= kMostTasksListed || kept > kMostKept) {
      connection.query(kCommit.sql);
      return std::nullopt;
    }
    const std::string chosen = fmt::format("{} AND {}", kListedTasks, kNeedsALook);
    const std::vector<Statement> rest{
        select<RunRecord>("WHERE id = $1", {cell(id)}),
        select<TaskRecord>(fmt::format("WHERE {} ORDER BY coalesce(part_of, position), place", chosen), {cell(id)}),
        select<AttemptRecord>(
            fmt::format(
                "WHERE run = $1 AND task = ANY (ARRAY(SELECT position FROM tasks WHERE {})) ORDER BY task, number",
                chosen),
            {cell(id)}),
        select<Action>("WHERE run = $1 ORDER BY id", {cell(id)}), kCommit};
    const std::vector<Rows> rows = connection.pipeline(rest);
    return AbridgedRun{rows_as<RunRecord>(rows[0]).at(0), rows_as<TaskRecord>(rows[1]), rows_as<AttemptRecord>(rows[2]),
                       rows_as<Action>(rows[3]), std::move(left_out)};
  });
}

std::optional<StoredRun> Reader::run_to_retry(RunId id) {
  connection_.use([&](Connection& connection) {
    return connection.query("UPDATE runs SET held_at = now() WHERE id = $1 AND ended_at IS NOT NULL", {cell(id)});
  });
  return run_with_definition(id);
}

std::optional<StoredRun> Reader::run_with_definition(RunId id) {
  auto [run, version] = connection_.use([&](Connection& connection) {
    return read_whole_run(connection, id,
                          select<VersionRecord>("WHERE id = (SELECT version FROM runs WHERE id = $1)", {cell(id)}));
  });
  if (run) run->definition = rows_as<VersionRecord>(version).at(0).dag;
  return std::move(run);
}

std::optional<StoredRun> Reader::task_of_run(RunId id, const std::string& task) {
  const std::vector<Statement> statements{
      kBeginSnapshot, select<RunRecord>("WHERE id = $1", {cell(id)}),
      select<TaskRecord>("WHERE run = $1 AND id = $2", {cell(id), cell(task)}),
      select<AttemptRecord>(
          "WHERE run = $1 AND task = (SELECT position FROM tasks WHERE run = $1 AND id = $2) ORDER BY number",
          {cell(id), cell(task)}),
      kCommit};
  return run_from(connection_.use([&](Connection& connection) { return connection.pipeline(statements); }));
}

std::vector<RunRecord> Reader::runs(const RunFilter& filter, const ChosenDags& dags) {
  Statement condition = condition_on_runs(filter, dags);
  condition.parameters.push_back(cell(filter.limit));
  const std::string rest =
      fmt::format("WHERE {} ORDER BY id DESC LIMIT ${}", condition.sql, condition.parameters.size());
  return connection_.use(
      [&](Connection& connection) { return fetch<RunRecord>(connection, rest, condition.parameters); });
}

std::map<RunId, RunRecord> Reader::runs_among(const std::vector<RunId>& ids, const RunFilter& filter) {
  Statement condition = condition_on_runs(filter, {});
  condition.parameters.push_back(array_cell(ids));
  const std::string rest =
      fmt::format("WHERE {} AND id = ANY (${}::bigint[])", condition.sql, condition.parameters.size());
  std::map<RunId, RunRecord> found;
  for (const RunRecord& run : connection_.use(
           [&](Connection& connection) { return fetch<RunRecord>(connection, rest, condition.parameters); }))
    found.emplace(run.id, run);
  return found;
}

std::vector<std::string> Reader::dags_with_run(const Selectors& selectors) {
  constexpr std::string_view kIsLatest =
      "id = ANY (ARRAY(SELECT (SELECT max(id) FROM runs WHERE dag = dags.id AND ended_at IS NOT NULL) FROM dags))";
  const Statement condition = condition_on_runs({.selectors = selectors}, {});
  const std::string sql = fmt::format("SELECT DISTINCT dag FROM runs WHERE {} AND {}", condition.sql,
                                      selectors.since || selectors.group ? "true" : kIsLatest);
  return connection_.use([&](Connection& connection) { return connection.query(sql, condition.parameters); }).column(0);
}

std::optional<RunId> Reader::run_with_key(const std::string& dag, const std::string& key) {
  const Rows found = connection_.use([&](Connection& connection) {
    return connection.query("SELECT id FROM runs WHERE dag = $1 AND key = $2 ORDER BY id", {cell(dag), cell(key)});
  });
  return found.size() > 0 ? std::optional(found.number(0, 0)) : std::nullopt;
}

FutureRuns Reader::future_runs(Time now) {
  constexpr std::string_view kMadeLater = "WHERE greatest(created_at, interval_end) > $1 AND backfill IS NULL";
  const std::vector<Statement> statements{
      kBeginSnapshot,
      select<RunRecord>(kMadeLater, {cell(now)}),
      {fmt::format("SELECT dag, min(least(since, (SELECT min(since) FROM tasks WHERE run = runs.id))) FROM runs {} "
                   "AND since IS NOT NULL GROUP BY dag",
                   kMadeLater),
       {cell(now)}},
      kCommit};
  const auto results = connection_.use([&](Connection& connection) { return connection.pipeline(statements); });
  FutureRuns future{rows_as<RunRecord>(results[1])};
  for (int row = 0; row < results[2].size(); ++row)
    future.earliest_since[results[2].text(row, 0)] = SqlType<Time>::read(results[2].text(row, 1));
  return future;
}

std::optional<BackfillView> Reader::backfill(BackfillId id) {
  const auto found =
      connection_.use([&](Connection& connection) { return read_backfills(connection, "WHERE id = $1", {cell(id)}); });
  return found.empty() ? std::nullopt : std::optional(found.front());
}

std::vector<BackfillView> Reader::backfills(const std::string& dag, std::int64_t limit) {
  return connection_.use([&](Connection& connection) {
    return read_backfills(connection, "WHERE dag = $1 ORDER BY id DESC LIMIT $2", {cell(dag), cell(limit)});
  });
}

std::vector<CursorChange> Reader::cursor_history(const std::string& dag, const std::string& name, std::int64_t limit) {
  const std::string rest =
      fmt::format("WHERE dag = $1 AND {} ORDER BY revision DESC LIMIT $3", name.empty() ? "$2 = ''" : "name = $2");
  return connection_.use([&](Connection& connection) {
    return fetch<CursorChange>(connection, rest, {cell(dag), cell(name), cell(limit)});
  });
}

std::vector<Incident> Reader::resolved_incidents(std::int64_t limit) {
  return connection_.use([&](Connection& connection) {
    return fetch<Incident>(connection, "WHERE resolved_at IS NOT NULL ORDER BY id DESC LIMIT $1", {cell(limit)});
  });
}

std::map<std::string, RecentRuns> Reader::recent_runs(const std::vector<std::string>& dags) {
  const Cell ids = array_cell(dags);
  const std::vector<Statement> statements{kBeginSnapshot,
                                          newest_of_each_dag<RunRecord>(ids, "true"),
                                          newest_of_each_dag<RunRecord>(ids, "state = 'success' AND backfill IS NULL"),
                                          newest_of_each_dag<RunRecord>(ids, "state = 'failed' AND backfill IS NULL"),
                                          newest_of_each_dag<MissedSlots>(ids, "true"),
                                          kCommit};
  const auto results = connection_.use([&](Connection& connection) { return connection.pipeline(statements); });
  std::map<std::string, RecentRuns> recent;
  for (const RunRecord& run : rows_as<RunRecord>(results[1])) recent[run.dag].last = run;
  for (const RunRecord& run : rows_as<RunRecord>(results[2])) recent[run.dag].last_success = run;
  for (const RunRecord& run : rows_as<RunRecord>(results[3])) recent[run.dag].last_failure = run;
  for (const MissedSlots& missed : rows_as<MissedSlots>(results[4])) recent[missed.dag].last_missed = missed;
  return recent;
}

Reader::ServerFacts Reader::server_facts() {
  const Rows row = connection_.use([](Connection& connection) {
    return connection.query(
        "SELECT current_setting('server_version'), pg_database_size(current_database()), current_setting('fsync')");
  });
  return {row.text(0, 0), row.number(0, 1), row.text(0, 2) == "on"};
}

}  // namespace dagward::store
