#include "dagward/store/forecast_rows.hpp"

#include "dagward/model/text.hpp"
#include "dagward/store/reader.hpp"
#include "store/snapshot.hpp"

namespace dagward::store {
namespace {

// A backfill's run, or one that has not succeeded, is better than none.
constexpr const char* kLastRuns = R"(
SELECT dags.id, task.id, task.polls,
       (SELECT greatest(extract(epoch FROM ended_at - started_at) * 1000000, 0)::bigint FROM attempts
        WHERE (run, attempts.task, number) = (task.run, task.position, task.attempts) AND state = 'success')
FROM dags,
     LATERAL (SELECT coalesce((SELECT max(id) FROM runs WHERE dag = dags.id AND state = 'success' AND backfill IS NULL),
                              (SELECT max(id) FROM runs WHERE dag = dags.id AND state = 'success'),
                              (SELECT max(id) FROM runs WHERE dag = dags.id AND started_at IS NOT NULL)) AS id
              OFFSET 0) last,
     LATERAL (SELECT run, position, id, attempts, polls, place FROM tasks
              WHERE run = last.id AND instances = 0 AND (part_of IS NULL OR place IS NOT NULL) OFFSET 0) task
ORDER BY task.run, task.place)";

std::vector<Statement> forecast_statements() {
  std::vector<Statement> statements = select_scheduling_state();
  statements.push_back({kLastRuns});
  return statements;
}

/// Lets `rows_as` read a table as it reads the server's answer.
struct TextRows {
  const std::vector<ForecastRows::Row>* rows = nullptr;

  [[nodiscard]] std::size_t size() const { return rows->size(); }
  [[nodiscard]] std::optional<std::string_view> cell(int row, int column) const {
    return rows->at(static_cast<std::size_t>(row)).at(static_cast<std::size_t>(column));
  }
};

std::vector<ForecastRows::Row> as_text(const Rows& rows) {
  std::vector<ForecastRows::Row> table(static_cast<std::size_t>(rows.size()));
  const int columns = libpq().PQnfields(rows.get());
  for (int row = 0; ForecastRows::Row & cells : table) {
    cells.reserve(static_cast<std::size_t>(columns));
    for (int column = 0; column < columns; ++column) cells.emplace_back(rows.cell(row, column));
    ++row;
  }
  return table;
}

}  // namespace

ForecastRows Reader::forecast_rows() {
  std::vector<Statement> statements = forecast_statements();
  // The planner overrates the subqueries, and would spend longer on compiling them than they take.
  statements.insert(statements.begin(), {kBeginSnapshot, {"SET LOCAL jit = off"}});
  statements.push_back(kCommit);
  const auto results = connection_.use([&](Connection& connection) { return connection.pipeline(statements); });
  ForecastRows rows;
  std::transform(results.begin() + 2, results.end() - 1, std::back_inserter(rows.tables), as_text);
  return rows;
}

std::string ForecastRows::layout() {
  std::uint64_t sum = kEmptyChecksum;
  for (const Statement& statement : forecast_statements()) sum = checksum(statement.sql, sum);
  return fmt::format("{:016x}", sum);
}

Snapshot ForecastRows::snapshot() const {
  std::vector<TextRows> results;
  results.reserve(tables.size());
  for (const std::vector<Row>& table : tables) results.push_back({&table});
  return scheduling_state_from(results);
}

std::vector<LastRunTask> ForecastRows::last_runs() const {
  std::vector<LastRunTask> tasks;
  for (const Row& row : tables.back()) {
    LastRunTask& task = tasks.emplace_back();
    read_cell(row.at(0), task.dag);
    read_cell(row.at(1), task.id);
    read_cell(row.at(2), task.polls);
    read_cell(row.at(3), task.took);
  }
  return tasks;
}

}  // namespace dagward::store
