#include "dagward/store/retention.hpp"

#include "store/tables.hpp"

namespace dagward::store {
namespace {

constexpr const char* kSpare = R"(
  ended_at IS NOT NULL AND (held_at IS NULL OR held_at < now() - interval '1 minute')
  AND id <= (SELECT id FROM runs later WHERE dag = runs.dag ORDER BY id DESC OFFSET 20 LIMIT 1)
  AND id IS DISTINCT FROM (SELECT max(id) FROM runs later WHERE dag = runs.dag AND state = 'success' AND backfill IS NULL))";

// A backfill's result is counted from its runs, so they are kept for as long as the backfill is.
constexpr const char* kOfNoBackfill = "NOT EXISTS (SELECT FROM backfills WHERE backfills.id = runs.backfill)";

constexpr std::int64_t kTasksAtOnce = 5000;

// Deletes all but a run's last checkpoint from a cursor's history. Other kinds of change stay.
constexpr const char* kThinCheckpoints = R"(
  DELETE FROM cursor_changes WHERE run = ANY ($1) AND source = 'checkpoint' AND revision NOT IN (
    SELECT max(revision) FROM cursor_changes WHERE run = ANY ($1) AND source = 'checkpoint' GROUP BY run, name))";

}  // namespace

Retention::Retention(const Address& address) : connection_(std::make_unique<Connection>(address, "retention", 2min)) {}
Retention::~Retention() = default;

bool Retention::remove_some_runs(Time cutoff, const std::function<void(const std::string&)>& put_away) {
  connection_->query("DELETE FROM backfills WHERE ended_at < $1", {cell(cutoff)});
  connection_->script("BEGIN");
  const Rows spare = connection_->query(
      fmt::format("SELECT id, folder, (SELECT max(position) + 1 FROM tasks WHERE run = runs.id) FROM runs "
                  "WHERE ended_at < $1 AND {} AND {} ORDER BY ended_at LIMIT 100 FOR UPDATE SKIP LOCKED",
                  kSpare, kOfNoBackfill),
      {cell(cutoff)});
  std::vector<RunId> ids;
  std::int64_t tasks = 0;
  for (int row = 0; row < spare.size() && tasks < kTasksAtOnce; ++row) {
    ids.push_back(spare.number(row, 0));
    put_away(spare.text(row, 1));
    tasks += spare.number(row, 2);
  }
  const std::vector<Statement> statements{
      {"DELETE FROM runs WHERE id = ANY ($1)", {array_cell(ids)}}, {kThinCheckpoints, {array_cell(ids)}}, kCommit};
  connection_->pipeline(statements);
  return !ids.empty();
}

void Retention::remove_leftovers(Time cutoff) {
  connection_->query("DELETE FROM missed_slots WHERE last < $1", {cell(cutoff)});
  connection_->query("DELETE FROM baselines WHERE seconds = '[]' AND parts = '[]' AND habits = '{}'");
  connection_->query("DELETE FROM incidents WHERE resolved_at < $1", {cell(cutoff)});
  connection_->query("DELETE FROM actions WHERE run IS NULL AND at < $1", {cell(cutoff)});
  connection_->query(
      "DELETE FROM versions WHERE NOT EXISTS (SELECT FROM dags WHERE version = versions.id) "
      "AND NOT EXISTS (SELECT FROM runs WHERE version = versions.id) "
      "AND id NOT IN (SELECT version FROM callee_versions)");
}

std::vector<RunRecord> Retention::removable_runs(RunId after) {
  return fetch<RunRecord>(*connection_, fmt::format("WHERE id > $1 AND {} ORDER BY id LIMIT 1000", kSpare),
                          {cell(after)});
}

std::set<RunId> Retention::unfinished_runs() {
  const Rows rows = connection_->query("SELECT id FROM runs WHERE ended_at IS NULL");
  std::set<RunId> ids;
  for (int row = 0; row < rows.size(); ++row) ids.insert(rows.number(row, 0));
  return ids;
}

std::vector<std::string> Retention::unknown_folders(const std::vector<std::string>& folders) {
  return connection_->query("SELECT unnest($1::text[]) EXCEPT SELECT folder FROM runs", {array_cell(folders)})
      .column(0);
}

}  // namespace dagward::store
