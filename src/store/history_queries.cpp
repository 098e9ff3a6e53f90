#include "dagward/store/history_queries.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/text.hpp"
#include "store/large_queries.hpp"
#include "store/run_conditions.hpp"

namespace dagward::store {
namespace {

// These keep each statement to some tens of milliseconds.
constexpr std::int64_t kRunsAtOnce = 50'000;
constexpr std::int64_t kFailedAttemptsAtOnce = 5000;
constexpr std::size_t kLookupsAtOnce = 1000;
constexpr int kLogsAtOnce = 1000;
constexpr int kRunsWithLogsAtOnce = 200;

// A hash join or a bitmap scan would read all of a table, or all that is left of it, for each page.
const Statement kByIndex{
    "SELECT set_config('enable_hashjoin', 'off', true), set_config('enable_bitmapscan', 'off', true)"};

/// A run that loads an old interval says nothing of how its DAG does today.
const std::string kIsComparable = "runs.state IN ('success', 'failed') AND NOT " + std::string(kLoadsHistory);

constexpr std::string_view kRunsByDag = R"(
  SELECT dag, count(*) FILTER (WHERE ended_at IS NULL OR ended_at >= $1),
         array_agg(id) FILTER (WHERE state = 'failed' AND ended_at >= $1),
         array_agg(id) FILTER (WHERE {0}), count(*) FILTER (WHERE ended_at < $1 AND {0}),
         count(*) FILTER (WHERE {1}),
         (date_part('epoch', max(created_at - interval_end) FILTER (WHERE {1})) * 1e6)::bigint
  FROM runs WHERE {2} GROUP BY dag)";
constexpr std::string_view kIsLate =
    "trigger = 'schedule' AND created_at - interval_end > interval '1 minute' AND created_at >= $1";

constexpr std::string_view kSuccessesBefore = R"(
  SELECT ARRAY(SELECT id FROM runs WHERE dag = (SELECT dag FROM runs WHERE id = later) AND state = 'success'
               AND id < later AND {} ORDER BY id DESC LIMIT {})
  FROM unnest($1::bigint[]) later)";

// Large outputs stay on the server, since no number is long. `OFFSET 0` has the join made for one run at a time.
constexpr const char* kResults = R"(
  SELECT wanted.turn - 1, result.* FROM unnest($1::bigint[]) WITH ORDINALITY wanted (run, turn), LATERAL (
    SELECT tasks.id, place, (date_part('epoch', started_at) * 1e6)::bigint,
           (date_part('epoch', ended_at - started_at) * 1e6)::bigint,
           CASE WHEN pg_column_size(tasks.outputs) < 500 THEN nullif(tasks.outputs, '{}')
                ELSE (SELECT jsonb_object_agg(key, value) FROM jsonb_each_text(tasks.outputs) WHERE octet_length(value) < 40) END
    FROM tasks JOIN attempts ON task = position AND number = tasks.attempts
    WHERE tasks.run = wanted.run AND attempts.run = wanted.run AND tasks.state = 'success' AND attempts.state = 'success'
    OFFSET 0) result
  ORDER BY wanted.turn)";

// A task's last attempt stays failed if the task is marked, and so does its last one before a `retry` command. A task
// that polls says "not yet" by its exit code. Its timeout is the task's cause, and no attempt's.
constexpr const char* kFailedAttempts = R"(
  SELECT runs.dag, runs.id, failure.*, runs.state = 'failed'
  FROM attempts failed, LATERAL (
    SELECT tasks.id, failed.ended_at,
           CASE WHEN tasks.state = 'failed' AND failed.number = tasks.attempts THEN tasks.reason ELSE failed.reason END,
           CASE WHEN tasks.state = 'failed' AND failed.number = tasks.attempts THEN tasks.cause ELSE failed.cause END,
           failed.number NOT IN (tasks.attempts, earlier_attempts)
    FROM tasks
    WHERE tasks.run = failed.run AND position = failed.task AND (
      failed.number = earlier_attempts
      OR failed.number = tasks.attempts AND tasks.state IN ('failed', 'success')
      OR failed.number > earlier_attempts AND tasks.state = 'success' AND NOT (polls > 0 AND failed.reason = 'exit')
         AND (SELECT state = 'success' FROM attempts WHERE run = tasks.run AND task = position AND number = tasks.attempts))
    OFFSET 0) failure, LATERAL (SELECT id, dag, state FROM runs WHERE id = failed.run OFFSET 0) runs
  WHERE failed.state = 'failed' AND failed.ended_at > $1 AND failed.ended_at <= $2)";

constexpr const char* kFailuresOfRuns = R"(
  SELECT dag, runs.id, failed.id, ended_at, reason, coalesce(failed.cause, runs.cause), false, true
  FROM runs LEFT JOIN LATERAL (
    SELECT id, cause FROM tasks WHERE run = runs.id AND state = 'failed' AND runs.cause = id || ': ' || cause LIMIT 1
  ) failed ON true
  WHERE runs.id = ANY ($1::bigint[]) AND state = 'failed')";

// An incident has a signature `missed TIME` for each `due` that it has missed. It opens before the first of those if it
// begins as a warning, and after it if the daemon was down.
constexpr const char* kOverdue = R"(
  SELECT dag, count(*),
         (date_part('epoch', max(coalesce(resolved_at, $2) - CASE WHEN starts_with(signatures ->> 0, 'will miss')
                                                             THEN first_due ELSE least(first_due, opened_at) END)) * 1e6)::bigint,
         bool_or(resolved_at IS NULL), (array_agg(trouble ->> 'cause' ORDER BY id DESC))[1]
  FROM incidents, LATERAL (
    SELECT min(substr(signature, 8)::timestamptz) first_due FROM jsonb_array_elements_text(signatures) signature
    WHERE starts_with(signature, 'missed ')) missed
  WHERE kind = 'late' AND (resolved_at IS NULL OR resolved_at >= $1) AND NOT trouble ? 'is_forecast'
  GROUP BY dag)";

constexpr const char* kMissedSlots = R"(
  SELECT dag, min(first), max(last), CASE WHEN count(count) = count(*) THEN sum(count) END, reason
  FROM missed_slots WHERE last >= $1 GROUP BY dag, reason)";

// A run with no chosen log gives one row too, so that each page moves on however few logs are chosen. An attempt that
// was lost may have printed more than its row says.
constexpr std::string_view kLogs = R"(
  SELECT chosen.*, log.*
  FROM (SELECT id, dag, folder FROM runs WHERE {condition} AND id BETWEEN ${lowest} AND ${run}
        ORDER BY id DESC LIMIT {runs}) chosen
  LEFT JOIN LATERAL (
    SELECT task, number, tasks.id, pod IS NOT NULL, CASE WHEN ended_at IS NOT NULL THEN log_bytes END
    FROM tasks, LATERAL (SELECT * FROM attempts WHERE run = tasks.run AND task = position OFFSET 0) attempts
    WHERE tasks.run = chosen.id AND position >= CASE WHEN chosen.id = ${run} THEN ${position} ELSE 0 END
      AND (chosen.id < ${run} OR (task, number) >= (${position}, ${number}))
      AND (${name}::text IS NULL OR tasks.id = ${name} OR starts_with(tasks.id, ${name} || '['))
      AND number = coalesce(${attempt}, number) AND (log_bytes > 0 OR attempts.state <> 'success')
    ORDER BY position, number LIMIT {logs}) log ON true
  ORDER BY chosen.id DESC, task, number LIMIT {logs})";

Rows run_query(SharedConnection& shared, std::string sql, std::vector<Cell> parameters = {}) {
  const std::vector<Statement> statements{kCareful, kByIndex, {std::move(sql), std::move(parameters)}};
  return shared.use([&](Connection& connection) { return std::move(connection.pipeline(statements).back()); });
}

/// Cuts the span into stretches, in each of which about `most` of the rows have ended. Both the span and the stretches
/// begin just after their `start`. `rows` is a table's name with a `WHERE` clause.
void each_stretch(SharedConnection& connection, std::string_view rows, std::int64_t most, Interval span,
                  const std::function<void(Interval)>& visit) {
  const std::string sql = fmt::format(
      "SELECT least($2, (SELECT ended_at FROM {} AND ended_at > $1 ORDER BY ended_at OFFSET {} LIMIT 1))", rows, most);
  while (span.start < span.end) {
    const Time end = SqlType<Time>::read(run_query(connection, sql, {cell(span.start), cell(span.end)}).text(0, 0));
    visit({std::exchange(span.start, end), end});
  }
}

/// Runs a query that takes an array of runs for a few of them at a time, and visits each row.
void each_row_for(SharedConnection& connection, const std::string& sql, std::span<const RunId> runs,
                  const std::function<void(const Rows&, int)>& visit) {
  while (!runs.empty()) {
    const auto some = runs.first(std::min(runs.size(), kLookupsAtOnce));
    const Rows rows = run_query(connection, sql, {array_cell(some)});
    for (int row = 0; row < rows.size(); ++row) visit(rows, row);
    runs = runs.subspan(some.size());
  }
}

void append_ids(std::optional<std::string_view> array, std::vector<RunId>& ids) {
  if (!array || array == "{}") return;
  for (const std::string_view id : split(array->substr(1, array->size() - 2), ','))
    ids.push_back(SqlType<RunId>::read(id));
}

void add_runs(const Rows& rows, std::map<std::string, DagRuns>& by_dag) {
  for (int row = 0; row < rows.size(); ++row) {
    DagRuns& runs = by_dag[rows.text(row, 0)];
    runs.count += rows.number(row, 1);
    append_ids(rows.cell(row, 2), runs.failed);
    append_ids(rows.cell(row, 3), runs.comparable);
    runs.comparable_before += rows.number(row, 4);
    runs.late = {rows.text(row, 0), runs.late.slots + rows.number(row, 5),
                 std::max(runs.late.longest, Duration(rows.number(row, 6)))};
  }
}

/// Takes the next string from JSON text, and leaves its escapes as they are.
std::string_view take_string(std::string_view& json) {
  const std::size_t start = json.find('"') + 1;
  std::size_t end = start;
  while (json.at(end) != '"') end += json[end] == '\\' ? 2U : 1U;
  const std::string_view text = json.substr(start, end - start);
  json.remove_prefix(end + 1);
  return text;
}

/// Reads the numbers among a task's outputs. They are an object of strings, in which no name and no number has an
/// escape. A full JSON parser would take longer than all the rest of a report.
void read_numbers(std::string_view outputs, std::vector<std::pair<std::string_view, double>>& numbers) {
  numbers.clear();
  while (outputs.contains('"')) {
    const std::string_view name = take_string(outputs);
    const auto number = parse_number(take_string(outputs));
    if (number && name != "cursor" && name != "checkpoint" && name != "progress")
      numbers.emplace_back(name, static_cast<double>(*number));
  }
}

StoredFailure failure_at(const Rows& rows, int row) {
  return {.dag = rows.text(row, 0),
          .run = rows.number(row, 1),
          .task = rows.text(row, 2),
          .at = value_at<Time>(rows, row, 3).value(),
          .reason = value_at<Reason>(rows, row, 4),
          .cause = rows.text(row, 5),
          .has_run_failed = rows.cell(row, 7) == "t",
          .has_passed_on_retry = rows.cell(row, 6) == "t"};
}

}  // namespace

std::optional<Time> HistoryQueries::removed_until() {
  return value_at<Time>(run_query(connection_, "SELECT max(until) FROM removed_history"), 0, 0);
}

std::map<std::string, DagRuns> HistoryQueries::runs(Time lead_in, Interval period) {
  std::map<std::string, DagRuns> by_dag;
  const auto add = [&](std::string_view condition, std::vector<Cell> parameters) {
    parameters.insert(parameters.begin(), cell(period.start));
    add_runs(run_query(connection_, fmt::format(kRunsByDag, kIsComparable, kIsLate, condition), std::move(parameters)),
             by_dag);
  };
  each_stretch(connection_, "runs WHERE true", kRunsAtOnce, {lead_in, period.end}, [&](Interval stretch) {
    add("ended_at > $2 AND ended_at <= $3", {cell(stretch.start), cell(stretch.end)});
  });
  add("id = ANY (ARRAY(SELECT id FROM runs WHERE ended_at IS NULL UNION ALL SELECT id FROM runs WHERE ended_at > $2))",
      {cell(period.end)});
  return by_dag;
}

std::vector<std::vector<RunId>> HistoryQueries::successes_before(std::span<const RunId> runs, std::int64_t each) {
  std::vector<std::vector<RunId>> earlier;
  each_row_for(connection_, fmt::format(kSuccessesBefore, kIsComparable, each), runs,
               [&](const Rows& rows, int row) { append_ids(rows.cell(row, 0), earlier.emplace_back()); });
  return earlier;
}

std::vector<std::size_t> HistoryQueries::sizes_of(std::span<const RunId> runs) {
  std::vector<std::size_t> sizes;
  each_row_for(connection_,
               "SELECT (SELECT max(position) + 1 FROM tasks WHERE run = one) FROM unnest($1::bigint[]) one", runs,
               [&](const Rows& rows, int row) { sizes.push_back(value_at<std::size_t>(rows, row, 0).value_or(0)); });
  return sizes;
}

void HistoryQueries::each_result(std::span<const RunId> runs, const std::function<void(const TaskResult&)>& visit) {
  const Rows rows = run_query(connection_, kResults, {array_cell(runs)});
  std::vector<std::pair<std::string_view, double>> numbers;
  for (int row = 0; row < rows.size(); ++row) {
    read_numbers(rows.cell(row, 5).value_or(""), numbers);
    visit({.run = value_at<std::size_t>(rows, row, 0).value(),
           .task = rows.cell(row, 1).value(),
           .place = value_at<TaskIndex>(rows, row, 2),
           .started_at = Time(value_at<Duration>(rows, row, 3).value()),
           .took = value_at<Duration>(rows, row, 4).value(),
           .numbers = numbers});
  }
}

void HistoryQueries::each_failed_attempt(Interval period, const std::function<void(StoredFailure)>& visit) {
  each_stretch(connection_, "attempts WHERE state = 'failed'", kFailedAttemptsAtOnce, {period.start - 1us, period.end},
               [&](Interval stretch) {
                 const Rows rows = run_query(connection_, kFailedAttempts, {cell(stretch.start), cell(stretch.end)});
                 for (int row = 0; row < rows.size(); ++row) visit(failure_at(rows, row));
               });
}

void HistoryQueries::each_failure_of(std::span<const RunId> runs, const std::function<void(StoredFailure)>& visit) {
  each_row_for(connection_, kFailuresOfRuns, runs, [&](const Rows& rows, int row) { visit(failure_at(rows, row)); });
}

std::vector<OverdueDag> HistoryQueries::overdue_dags(Interval period) {
  const Rows rows = run_query(connection_, kOverdue, {cell(period.start), cell(period.end)});
  std::vector<OverdueDag> dags;
  dags.reserve(static_cast<std::size_t>(rows.size()));
  for (int row = 0; row < rows.size(); ++row) {
    dags.push_back({rows.text(row, 0), rows.number(row, 1), Duration(rows.number(row, 2)), rows.cell(row, 3) == "t",
                    rows.text(row, 4)});
  }
  return dags;
}

std::vector<MissedSlots> HistoryQueries::missed_slots(Time since) {
  const Rows rows = run_query(connection_, kMissedSlots, {cell(since)});
  std::vector<MissedSlots> missed;
  missed.reserve(static_cast<std::size_t>(rows.size()));
  for (int row = 0; row < rows.size(); ++row) {
    missed.push_back({.dag = rows.text(row, 0),
                      .first = value_at<Time>(rows, row, 1).value(),
                      .last = value_at<Time>(rows, row, 2).value(),
                      .count = value_at<std::int64_t>(rows, row, 3),
                      .reason = value_at<MissReason>(rows, row, 4).value()});
  }
  return missed;
}

StoredLogs HistoryQueries::logs(const LogChoice& choice, const ChosenDags& dags, AttemptKey from) {
  Statement query = condition_on_runs({.dag = choice.dag, .selectors = choice.selectors}, dags);
  const std::size_t given = query.parameters.size();
  query.parameters.insert(query.parameters.end(), {cell(choice.run.value_or(0)), cell(from.run), cell(from.task),
                                                   cell(from.number), cell(choice.task), cell(choice.attempt)});
  const Rows rows = run_query(
      connection_,
      fmt::format(kLogs, fmt::arg("condition", query.sql), fmt::arg("lowest", given + 1), fmt::arg("run", given + 2),
                  fmt::arg("position", given + 3), fmt::arg("number", given + 4), fmt::arg("name", given + 5),
                  fmt::arg("attempt", given + 6), fmt::arg("runs", kRunsWithLogsAtOnce), fmt::arg("logs", kLogsAtOnce)),
      std::move(query.parameters));
  StoredLogs page;
  for (int row = 0; row < rows.size(); ++row) {
    const RunId run = rows.number(row, 0);
    page.next = {.run = run - 1};
    if (!rows.cell(row, 3)) continue;
    const AttemptKey key{run, value_at<TaskIndex>(rows, row, 3).value(), value_at<int>(rows, row, 4).value()};
    page.logs.push_back({.name = {rows.text(row, 1), rows.text(row, 5), key},
                         .run_folder = rows.text(row, 2),
                         .is_of_pod = rows.cell(row, 6) == "t",
                         .final_size = value_at<Bytes>(rows, row, 7)});
    page.next = {run, key.task, key.number + 1};
  }
  return page;
}

}  // namespace dagward::store
