#include "dagward/store/writer.hpp"

#include <boost/pfr/tuple_size.hpp>

#include <algorithm>
#include <set>

#include "dagward/os/machine.hpp"
#include "dagward/store/connection_limit.hpp"
#include "store/journal.hpp"
#include "store/schema.hpp"
#include "store/snapshot.hpp"

namespace dagward::store {
namespace {

constexpr Duration kWritePatience = 30s;
constexpr Duration kWritePatiencePerMiB = 1s;
constexpr Duration kObserverPatience = 2s;
constexpr Duration kMigrationPatience = 1h;

/// Bounds one statement's size, and the silence before its answer.
constexpr std::size_t kRowsAtOnce = 5000;

// An update that matches no row is no error, so a stale epoch is turned into a NULL that the column refuses.
constexpr const char* kCountBatch =
    "UPDATE daemon SET batch = CASE WHEN epoch = $1 THEN $2::bigint END, last_run = $3, last_serial = $4, "
    "last_incident = $5, boot = $6, journal = $7";

// This transaction needs no flush: if a crash takes it back, the journal is there again.
constexpr const char* kEmptyJournal =
    "UPDATE daemon SET batch = CASE WHEN epoch = $1 THEN batch END, journal = NULL "
    "RETURNING set_config('synchronous_commit', 'off', true)";

constexpr const char* kDeleteMessages = "DELETE FROM messages WHERE id = ANY ($1)";

template <class Row>
std::vector<std::span<const Row>> in_parts(const std::vector<Row>& rows) {
  std::vector<std::span<const Row>> parts;
  for (std::size_t from = 0; from < rows.size(); from += kRowsAtOnce)
    parts.push_back(std::span(rows).subspan(from, std::min(kRowsAtOnce, rows.size() - from)));
  return parts;
}

template <class Row>
void add_upserts(std::vector<Statement>& statements, const std::vector<Row>& rows) {
  for (const auto part : in_parts(rows)) statements.push_back(upsert(part));
}

void add_first_records(std::vector<Statement>& statements, const std::vector<FirstRecords>& runs) {
  // The records are large, and using the room of a few again is faster than getting memory for thousands.
  constexpr std::size_t kRecordsAtOnce = 500;
  std::vector<TaskRecord> part;
  const auto add_part = [&] {
    statements.push_back(insert(std::span<const TaskRecord>(part)));
    part.clear();
  };
  for (const FirstRecords& run : runs) {
    run.make([&](TaskRecord record) {
      part.push_back(std::move(record));
      if (part.size() == kRecordsAtOnce) add_part();
    });
  }
  if (!part.empty()) add_part();
}

void add_cursor_writes(std::vector<Statement>& statements, const std::vector<CursorWriteChange>& rows) {
  using T = CursorWriteChange;
  for (const auto part : in_parts(rows)) {
    statements.push_back(
        {"UPDATE tasks SET cursor_revision = sent.revision, cursor_write = sent.write "
         "FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::text[]) AS sent (run, position, revision, write) "
         "WHERE tasks.run = sent.run AND tasks.position = sent.position",
         {array_cell(part, &T::run), array_cell(part, &T::index), array_cell(part, &T::cursor_revision),
          array_cell(part, &T::cursor_write)}});
  }
}

/// Deletes the rows of `Row`'s table that have these keys. The table's key must be its first two columns.
template <class Row, class Key>
void add_deletes(std::vector<Statement>& statements, const std::vector<Key>& keys, auto first, auto second) {
  for (const auto part : in_parts(keys)) {
    const std::vector<Column> columns = columns_of<Row>();
    statements.push_back({fmt::format("DELETE FROM {} WHERE ({}) IN (SELECT unnest($1::{}[]), unnest($2::{}[]))",
                                      Table<Row>::kName, Table<Row>::kKey, columns.at(0).type, columns.at(1).type),
                          {array_cell(part, first), array_cell(part, second)}});
  }
}

/// Deletes the rows that `is_gone` picks, and writes the others.
template <class Row>
void add_upserts_and_deletes(std::vector<Statement>& statements, const std::vector<Row>& rows, auto second_key,
                             auto is_gone) {
  std::vector<Row> kept;
  std::vector<Row> gone;
  std::ranges::partition_copy(rows, std::back_inserter(gone), std::back_inserter(kept), is_gone);
  add_deletes<Row>(statements, gone, &Row::dag, second_key);
  add_upserts(statements, kept);
}

void add_changes(std::vector<Statement>& statements, const Changes& changes) {
  static_assert(boost::pfr::tuple_size_v<Changes> == 24, "a new part of Changes must be written here");
  add_upserts(statements, changes.versions);
  add_upserts(statements, changes.dags);
  add_upserts(statements, changes.trees);
  if (!changes.trees.empty()) statements.push_back({"DELETE FROM trees WHERE tree IS NULL"});
  add_upserts(statements, changes.backfills);
  add_upserts(statements, changes.plans);
  add_upserts(statements, changes.runs);
  add_first_records(statements, changes.first_records);
  add_upserts(statements, changes.tasks);
  add_deletes<TaskRecord>(statements, changes.dropped_tasks, &TaskKey::run, &TaskKey::task);
  add_cursor_writes(statements, changes.cursor_writes);
  add_upserts(statements, changes.attempts);
  add_upserts(statements, changes.cursors);
  add_upserts(statements, changes.cursor_changes);
  add_upserts(statements, changes.since_marks);
  add_upserts(statements, changes.missed);
  add_upserts_and_deletes(statements, changes.spans, &Span::start,
                          [](const Span& row) { return row.end == row.start; });
  add_upserts_and_deletes(statements, changes.files, &SeenFile::path,
                          [](const SeenFile& row) { return row.version.empty(); });
  add_upserts(statements, changes.actions);
  add_upserts(statements, changes.baselines);
  add_upserts(statements, changes.incidents);
  add_upserts(statements, changes.messages);
  if (!changes.delivered.empty()) statements.push_back({kDeleteMessages, {array_cell(changes.delivered)}});
  for (const Rename& rename : changes.renames) {
    const auto move = [&](const char* table, const char* number, std::int64_t last) {
      statements.push_back({fmt::format("UPDATE {} SET dag = $2 WHERE dag = $1 AND {} <= $3", table, number),
                            {rename.from, rename.to, cell(last)}});
    };
    move("runs", "id", rename.last_run);
    move("cursor_changes", "revision", rename.last_serial);
    move("missed_slots", "id", rename.last_serial);
    move("backfills", "id", rename.last_serial);
    move("actions", "id", rename.last_serial);
  }
}

/// Builds writes of no rows. Such a write still needs its table, the columns, the lock, the permission and a server
/// that is not read-only.
template <class... Row>
std::vector<Statement> empty_upserts() {
  return {upsert(std::span<const Row>())...};
}

Duration patience_for(const std::vector<Statement>& statements) {
  Bytes size = 0;
  for (const Statement& statement : statements) {
    for (const Cell& parameter : statement.parameters) size += parameter ? std::ssize(*parameter) : 0;
  }
  return kWritePatience + (size / kMiB * kWritePatiencePerMiB);
}

/// Asks the server, on a short-lived second connection, why a backend is silent. Returns nothing if the backend is
/// working.
std::optional<std::string> find_obstacle(const Address& address, int backend_pid) {
  constexpr const char* kSilence = "it does not answer";
  try {
    Connection observer(address, "observer", kObserverPatience);
    const Rows backend = observer.query(
        "SELECT wait_event_type, wait_event, (pg_blocking_pids(pid))[1] FROM pg_stat_activity WHERE pid = $1",
        {std::to_string(backend_pid)});
    const std::string waits_for = backend.text(0, 0);
    if (backend.size() == 0 || waits_for == "Client") return kSilence;
    if (waits_for == "Lock")
      return fmt::format("a write waits for a lock that the server's process {} holds", backend.text(0, 2));
    if (backend.text(0, 1) == "SyncRep") return "a commit waits for a synchronous standby";
    return std::nullopt;
  } catch (const Error&) {
    return kSilence;
  }
}

/// A run with nothing unusual in it, under ids that nothing else has.
Changes ordinary_run() {
  constexpr std::int64_t kId = std::numeric_limits<std::int64_t>::max();
  const std::string dag = "(ordinary)";
  return {.versions = {{kId, std::make_shared<Dag>()}},
          .dags = {{.id = dag, .version = kId}},
          .runs = {{.id = kId, .dag = dag, .version = kId}},
          .tasks = {{.run = kId, .id = "task"}},
          .attempts = {{.run = kId, .number = 1}},
          .cursors = {{.dag = dag, .name = "task"}},
          .cursor_changes = {{.revision = kId, .dag = dag, .name = "task", .run = kId}}};
}

/// Splits the rows that belong to a run by that run's id.
std::map<RunId, Changes> split_by_run(const Changes& changes) {
  std::map<RunId, Changes> parts;
  for (const RunRecord& row : changes.runs) parts[row.id].runs.push_back(row);
  for (const FirstRecords& records : changes.first_records) parts[records.run].first_records.push_back(records);
  for (const TaskRecord& row : changes.tasks) parts[row.run].tasks.push_back(row);
  for (const AttemptRecord& row : changes.attempts) parts[row.run].attempts.push_back(row);
  for (const CursorChange& row : changes.cursor_changes) {
    if (!row.run) continue;
    parts[*row.run].cursor_changes.push_back(row);
    parts[*row.run].cursors = {{row.dag, row.name, row.value, row.revision, row.at}};
  }
  return parts;
}

}  // namespace

Writer::Writer()
    : own_key_(static_cast<std::int32_t>(os::random_number() >> 33)), limit_(std::make_shared<ConnectionLimit>(1)) {}
Writer::~Writer() = default;

std::unique_ptr<Connection> Writer::connect(const Address& address, const Claim& claim) {
  // The previous connection gets a moment to end, and no more, since another server may have replaced one that hangs.
  if (limit_->acquire(address.give_up.get())) limit_->release({});
  limit_->forget_closing();
  auto connection =
      std::make_unique<Connection>(Address{address.url, address.give_up, limit_}, "writer", kWritePatience);
  connection->watch_for_stalls({std::bind_front(find_obstacle, address), claim.stalled});
  return connection;
}

/// A replica that lagged, or a crash of a server with `fsync` off, takes back commits that have been acted on. An
/// attempt that seems never to have ended must not be sent again then, and no number may be given out a second time.
void Writer::make_up_for_lost_commits(Connection& connection) {
  const std::int64_t lost = confirmed_batch_ - connection.query("SELECT batch FROM daemon").number(0, 0);
  if (lost <= 0) return;
  lost_commits_ += lost;
  const std::vector<Statement> statements{
      {"UPDATE attempts SET boot = '' WHERE state = 'running'"},
      {"UPDATE daemon SET batch = $1, last_run = greatest(last_run, $2), last_serial = greatest(last_serial, $3), "
       "last_incident = greatest(last_incident, $4)",
       {cell(confirmed_batch_), cell(confirmed_counters_.last_run), cell(confirmed_counters_.last_serial),
        cell(confirmed_counters_.last_incident)}}};
  connection.pipeline(statements);
}

std::optional<Writer::Refusal> Writer::catch_up_with_journal() {
  const std::optional<Changes> rows = read_journal(*connection_);
  if (!rows) return std::nullopt;
  try {
    apply_journal(*connection_, *rows);
    return std::nullopt;
  } catch (const Rejected& error) {
    if (runs_at_fault(*rows).empty()) throw;
    Refusal refusal{rows->attempts.front().run, error.what()};
    for (const TaskRecord& task : rows->tasks) {
      if (task.state == TaskState::Running) refusal.reason += fmt::format("; {} may have run all the same", task.id);
    }
    return refusal;
  }
}

Writer::Opened Writer::open(const Address& address, const Claim& claim) try {
  close();
  auto connection = connect(address, claim);
  connection->refuse_shared_backend(address);
  if (const std::string encoding = connection->query("SHOW server_encoding").text(0, 0);
      encoding != "UTF8" && encoding != "SQL_ASCII") {
    throw UnusableDatabase(fmt::format("the database's encoding is {}; create it with ENCODING 'UTF8'", encoding));
  }
  // Planning each batch's statements anew costs more than running them. A plan that is kept must not be one that
  // suits only a table that was still small.
  connection->script("SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off");
  lock_database(*connection, own_key_);
  const int version = schema_version(*connection);
  if (!claim.adopt) check_identity(*connection, claim.identity);
  if (version > 0 && version < latest_version()) claim.before_upgrade(version);
  connection->set_patience(kMigrationPatience);
  for (int next = version + 1; next <= latest_version(); ++next) connection->script(migration_script(next));
  connection->set_patience(kWritePatience);
  connection_ = std::move(connection);
  std::optional<Refusal> refusal = catch_up_with_journal();
  make_up_for_lost_commits(*connection_);

  // Another home's workers cannot be asked, so their attempts must count as lost and never be sent again.
  const std::vector<Statement> statements{
      {"UPDATE attempts SET boot = '' WHERE state = 'running' AND (SELECT home_id FROM daemon) <> $1",
       {claim.identity.home}},
      {"UPDATE daemon SET epoch = epoch + 1, home_id = $1, holder = $2 RETURNING epoch, batch, database_id",
       {claim.identity.home, cell(claim.holder)}}};
  const Rows row = std::move(connection_->pipeline(statements).back());
  epoch_ = row.number(0, 0);
  const bool landed = std::exchange(batch_, row.number(0, 1)) == row.number(0, 1);
  confirmed_batch_ = batch_;
  tables_lag_ = address.tables_lag;
  return {row.text(0, 2), landed, std::move(refusal)};
} catch (const std::exception&) {
  close();
  throw;
}

void Writer::close() { connection_.reset(); }

Snapshot Writer::snapshot() {
  static_assert(boost::pfr::tuple_size_v<Snapshot> == 12, "a new part of Snapshot must be read here");
  std::vector<Statement> statements = select_scheduling_state();
  const std::size_t others = statements.size();
  statements.insert(statements.end(), {select<SeenFile>(""), select<Incident>("WHERE resolved_at IS NULL"),
                                       select<Message>("ORDER BY id")});
  const std::vector<Rows> results = connection_->pipeline(statements);
  Snapshot snapshot = scheduling_state_from(results);
  snapshot.files = rows_as<SeenFile>(results[others]);
  snapshot.incidents = rows_as<Incident>(results[others + 1]);
  snapshot.messages = rows_as<Message>(results[others + 2]);
  return snapshot;
}

void Writer::commit(const Changes& changes) { commit_batch(changes, false); }

void Writer::commit_step(const Changes& changes, const std::function<void()>& on_disk) {
  if (!fits_journal(changes)) return commit(changes);
  commit_batch(changes, true);
  const std::scoped_lock lag(*tables_lag_);
  on_disk();
  apply_journal(*connection_, changes, {kEmptyJournal, {cell(epoch_)}});
}

void Writer::commit_batch(const Changes& changes, bool to_journal) {
  const Counters& counters = changes.counters;
  std::vector<Statement> statements{
      {kCountBatch,
       {cell(epoch_), cell(++batch_), cell(counters.last_run), cell(counters.last_serial), cell(counters.last_incident),
        counters.boot, to_journal ? Cell(journal_text(changes)) : std::nullopt}}};
  if (!connection_) throw Unavailable("the connection is closed");
  if (!to_journal) add_changes(statements, changes);
  connection_->set_patience(patience_for(statements));
  connection_->pipeline(statements);
  connection_->set_patience(kWritePatience);
  confirmed_batch_ = batch_;
  confirmed_counters_ = counters;
}

Writer::Condition Writer::check() {
  std::vector<Statement> statements =
      empty_upserts<VersionRecord, DagRecord, FolderTree, BackfillRecord, BackfillPlan, RunRecord, TaskRecord,
                    AttemptRecord, CursorRecord, CursorChange, SinceMarks, MissedSlots, Span, SeenFile, Action,
                    Baseline, Incident, Message>();
  statements.push_back({kDeleteMessages, {"{}"}});
  statements.push_back({"UPDATE daemon SET batch = batch WHERE false"});
  statements.push_back({"SELECT current_setting('fsync')"});
  if (!connection_) throw Unavailable("the connection is closed");
  return {connection_->pipeline(statements).back().text(0, 0) == "on", lost_commits_};
}

std::vector<RunRecord> Writer::runs_at_fault(const Changes& changes) {
  const auto is_accepted = [&](const Changes& part) {
    std::vector<Statement> statements;
    add_changes(statements, part);
    try {
      connection_->pipeline(statements);
      return true;
    } catch (const Rejected&) {
      return false;
    }
  };
  std::vector<RunRecord> at_fault;
  connection_->script("BEGIN");
  // The ordinary run is written twice, to try both an insert and an update.
  if (is_accepted({.versions = changes.versions, .dags = changes.dags}) && is_accepted(ordinary_run()) &&
      is_accepted(ordinary_run())) {
    connection_->script("SAVEPOINT trial");
    for (const auto& [id, part] : split_by_run(changes)) {
      if (!is_accepted(part)) at_fault.push_back(part.runs.empty() ? RunRecord{.id = id} : part.runs.front());
      connection_->script("ROLLBACK TO trial");
    }
  }
  connection_->script("ROLLBACK");
  return at_fault;
}

int Writer::fd() const { return connection_ ? connection_->fd() : -1; }

bool Writer::is_alive() { return connection_ && connection_->is_alive(); }

}  // namespace dagward::store
