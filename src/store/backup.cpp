#include "dagward/store/backup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "store/cells.hpp"
#include "store/journal.hpp"
#include "store/schema.hpp"

namespace dagward::store {
namespace {

constexpr Duration kBackupPatience = 10min;
constexpr std::string_view kFirstLine = "dagward backup, schema ";
constexpr std::string_view kTableLine = "table ";
constexpr std::string_view kEndOfTable = "\\.";
constexpr std::string_view kLastLine = "end ";
constexpr std::size_t kBufferSize = kMiB;

/// Lists each table that holds data, in the form `name (column, column)`.
constexpr const char* kListTables = R"(
  SELECT format('%s (%s)', relname, string_agg(attname, ', ' ORDER BY attnum))
  FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
  WHERE relnamespace = to_regnamespace('dagward') AND relkind = 'r' AND relname <> 'migrations'
    AND attnum > 0 AND NOT attisdropped
  GROUP BY relname ORDER BY relname)";

constexpr const char* kDropEverything = R"(
  DO $$ DECLARE name text; BEGIN
    FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'dagward' LOOP
      EXECUTE format('DROP TABLE dagward.%I CASCADE', name);
    END LOOP;
    DROP DOMAIN IF EXISTS dagward.task_state, dagward.attempt_state, dagward.only_true;
    DROP FUNCTION IF EXISTS dagward.remove_rows_of_run, dagward.note_removed_history;
  END $$)";

constexpr const char* kEndUnfinishedWork = R"(
  UPDATE attempts SET state = 'failed', reason = 'lost', cause = '{0}', ended_at = now(), boot = '',
                      obstacle = CASE WHEN pod IS NULL THEN '' ELSE 'the restore had no proof that its pod was gone' END
  WHERE state = 'running';
  UPDATE tasks SET state = 'failed', reason = 'lost', cause = '{0}' WHERE state IN ('running', 'waiting');
  UPDATE tasks SET retry_at = NULL, waits_for = NULL, wait_until = NULL WHERE waits_for IS NOT NULL OR wait_until IS NOT NULL;
  UPDATE tasks SET state = 'cancelled' WHERE state = 'pending';
  UPDATE tasks SET cursor_write = 'held_back' WHERE cursor_write = 'pending';
  INSERT INTO spans (dag, span_start, span_end, state)
  SELECT dag, lower(stretch), upper(stretch), 'failed'
  FROM (SELECT dag, range_agg(tstzrange(interval_start, interval_end, '(]')) AS stretches FROM runs
        WHERE ended_at IS NULL AND for_slot AND trigger <> 'manual' GROUP BY dag) AS unfinished,
       unnest(stretches - coalesce((SELECT range_agg(tstzrange(span_start, span_end, '(]')) FROM spans
                                    WHERE dag = unfinished.dag), tstzmultirange())) AS stretch;
  UPDATE runs SET state = 'failed', reason = 'lost', cause = '{0}', ended_at = now(), deadline = NULL WHERE ended_at IS NULL;
  UPDATE backfills SET cancelled = true, cause = '{0}', ended_at = now() WHERE ended_at IS NULL;
  UPDATE dags SET paused = true, rescheduled_at = now() WHERE retired_at IS NULL;
  UPDATE incidents SET resolved_at = now()
  WHERE (kind IN ('slow', 'approval') OR kind = 'cluster' AND dag <> '') AND resolved_at IS NULL;
  UPDATE incidents SET due = now(), acked_until = NULL WHERE resolved_at IS NULL;
  DELETE FROM messages)";

/// A copy of a home has the id of the original, so nothing here tells whether a daemon of this home will stop these.
constexpr const char* kMarkTasksInPods = R"(
  UPDATE tasks SET state = 'failed', reason = 'lost',
                   cause = 'it was unfinished in the backup that was restored, and its pod ' || running.pod ||
                           ' may still have been running'
  FROM (SELECT run, task, (pod ->> 'namespace') || '/' || (pod ->> 'name') AS pod FROM attempts
        WHERE state = 'running' AND (pod ->> 'ends_by')::timestamptz > now()) AS running
  WHERE (tasks.run, tasks.position) = (running.run, running.task)
  RETURNING running.pod)";

void dump(Connection& connection, const os::Fd& file) {
  Bytes written = 0;
  std::uint64_t sum = kEmptyChecksum;
  std::string buffer;
  const auto flush = [&] {
    os::write_at(file, written, buffer);
    written += std::ssize(std::exchange(buffer, {}));
  };
  const auto write = [&](std::string_view text) {
    sum = checksum(text, sum);
    if (buffer.append(text).size() > kBufferSize) flush();
  };
  connection.script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
  write(fmt::format("{}{}\n", kFirstLine, connection.query("SELECT max(version) FROM migrations").number(0, 0)));
  for (const std::string& table : connection.query(kListTables).column(0)) {
    write(fmt::format("{}{}\n", kTableLine, table));
    connection.copy_out(fmt::format("COPY {} TO STDOUT", table), write);
    write(fmt::format("{}\n", kEndOfTable));
  }
  connection.script("COMMIT");
  write(fmt::format("{}{:016x}\n", kLastLine, sum));
  flush();
}

void dump_to(Connection& connection, const os::Path& file) {
  const os::Path draft = fmt::format("{}.{:x}.part", file.native(), os::random_number());
  try {
    dump(connection, os::open_file(draft, O_WRONLY | O_CREAT | O_EXCL));
    os::publish(draft, file);
  } catch (const std::exception&) {
    os::remove_tree(draft);
    throw;
  }
}

class BackupFile {
 public:
  explicit BackupFile(const os::Path& path) : path_(path), stream_(path, std::ios::binary) {
    if (!stream_) os::throw_errno("cannot open " + path.string());
    std::string start(kFirstLine.size(), '\0');
    stream_.read(start.data(), std::ssize(start));
    if (start != kFirstLine) refuse("is not a backup made by 'dagward db backup'");
    sum_ = checksum(start);
    version_ = static_cast<int>(std::clamp<std::int64_t>(parse_integer(line()).value_or(0), 0, latest_version() + 1));
    if (version_ == 0) refuse("is damaged");
    if (version_ > latest_version()) refuse("was made by a newer Dagward; restore it with that one");
  }

  [[nodiscard]] int version() const { return version_; }

  /// Returns the next table's name and columns, or nothing at the end of the file, once the checksum has matched.
  std::optional<std::string> next_table() {
    const std::string last_line = fmt::format("{}{:016x}", kLastLine, sum_);
    const std::string text = line();
    if (text == last_line) return std::nullopt;
    if (!text.starts_with(kTableLine)) refuse("is damaged");
    in_table_ = true;
    return text.substr(kTableLine.size());
  }

  std::optional<std::string> next_rows() {
    std::string rows;
    while (in_table_ && rows.size() < kBufferSize) {
      const std::string text = line();
      in_table_ = text != kEndOfTable;
      if (in_table_) rows.append(text).push_back('\n');
    }
    return rows.empty() ? std::nullopt : std::optional(std::move(rows));
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    throw UnusableDatabase(fmt::format("{} {}; nothing was changed", one_line(path_.native()), problem));
  }

 private:
  // COPY escapes a carriage return in data, so a bare one came with a transfer in text mode.
  std::string line() {
    std::string text;
    if (!std::getline(stream_, text)) refuse("is cut short");
    if (text.ends_with('\r')) text.pop_back();
    sum_ = checksum("\n", checksum(text, sum_));
    return text;
  }

  os::Path path_;
  std::ifstream stream_;
  std::uint64_t sum_ = kEmptyChecksum;
  int version_ = 0;
  bool in_table_ = false;
};

void load(Connection& connection, BackupFile& backup) {
  connection.script(kDropEverything);
  for (int version = 1; version <= backup.version(); ++version) connection.script(migration_script(version));
  connection.script("DELETE FROM daemon; SET CONSTRAINTS ALL DEFERRED");
  const std::vector<std::string> tables = connection.query(kListTables).column(0);
  try {
    while (const auto table = backup.next_table()) {
      // Only text that the database itself has listed goes into SQL, and never other text from the file.
      if (std::ranges::find(tables, *table) == tables.end()) backup.refuse("is damaged");
      connection.copy_in(fmt::format("COPY {} FROM STDIN", *table), [&] { return backup.next_rows(); });
    }
    connection.script("SET CONSTRAINTS ALL IMMEDIATE");
  } catch (const Rejected& error) {
    backup.refuse(fmt::format("is damaged ({})", error.what()));
  }
  for (int version = backup.version() + 1; version <= latest_version(); ++version)
    connection.script(migration_script(version));
  if (const auto rows = read_journal(connection)) apply_journal(connection, *rows);
}

}  // namespace

void write_backup(const Address& address, const std::optional<Identity>& identity, const os::Path& file) {
  const auto start = os::try_read_file(file, std::ssize(kFirstLine));
  if (std::filesystem::exists(file) &&
      (!std::filesystem::is_regular_file(file) || (start != "" && start != kFirstLine))) {
    throw UnusableDatabase(file.string() + " is there already, and is not a backup; choose another name");
  }
  if (const os::Path folder = os::absolute(file).parent_path(); !std::filesystem::is_directory(folder))
    throw UnusableDatabase("there is no folder " + folder.string());
  Connection connection(address, "backup", kBackupPatience);
  connection.refuse_shared_backend(address);
  if (!has_schema(connection))
    throw UnusableDatabase("Dagward has never used this database, so there is nothing to back up");
  if (identity) check_identity(connection, *identity);
  dump_to(connection, file);
}

void check_backup_header(const os::Path& file) { const BackupFile opened(file); }

Restored restore_backup(const Address& address, const RestoreRequest& request) {
  BackupFile backup(request.file);
  Connection connection(address, "restore", kBackupPatience);
  connection.refuse_shared_backend(address);
  lock_database(connection, static_cast<std::int32_t>(os::random_number() >> 33));
  Restored restored{.made_safety_copy = has_schema(connection)};
  std::int64_t last_run = request.last_run;
  std::int64_t epoch = 0;
  if (restored.made_safety_copy) {
    // A restore is how a home gets a new database, so only the database's owner is checked.
    if (!request.adopt) check_identity(connection, {.home = request.identity.home});
    dump_to(connection, request.safety_copy);
    const Rows before = connection.query("SELECT last_run, epoch FROM daemon");
    last_run = std::max(last_run, before.number(0, 0));
    epoch = before.number(0, 1);
  }

  connection.script("BEGIN");
  load(connection, backup);
  const Rows counts = connection.query(
      "SELECT (SELECT count(*) FROM dags WHERE retired_at IS NULL), (SELECT count(*) FROM runs), "
      "(SELECT count(*) FROM runs WHERE ended_at IS NULL), (SELECT count(value) FROM cursors), "
      "(SELECT count(*) FROM tokens)");
  restored.dags = counts.number(0, 0);
  restored.runs = counts.number(0, 1);
  restored.lost_runs = counts.number(0, 2);
  restored.cursors = counts.number(0, 3);
  restored.revoked_tokens = counts.number(0, 4);
  restored.paused_before =
      connection.query("SELECT id FROM dags WHERE paused AND retired_at IS NULL ORDER BY id").column(0);
  restored.pods = connection.query(kMarkTasksInPods).column(0);
  connection.script(fmt::format(fmt::runtime(kEndUnfinishedWork), "it was unfinished in the backup that was restored"));
  // A token that was revoked since the backup must not come back.
  connection.script("DELETE FROM browser_sessions; DELETE FROM tokens");
  restored.database_id = connection
                             .query(
                                 "UPDATE daemon SET home_id = $1, last_run = greatest(last_run, $2), "
                                 "epoch = greatest(epoch, $3) + 1 RETURNING database_id",
                                 {request.identity.home, cell(last_run), cell(epoch)})
                             .text(0, 0);
  connection.script("COMMIT");
  return restored;
}

}  // namespace dagward::store
