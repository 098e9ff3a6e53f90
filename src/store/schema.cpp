#include "store/schema.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"

namespace dagward::store {
namespace {

/// The key of the advisory lock, which is "dagward" in ASCII.
constexpr const char* kLockKey = "28254585843053156";

// A pooler lends a backend to another client once its own has gone, so a pid does not say whose a backend is. A second
// lock does, since the pooler then releases it. The name is compared too, for a pooler that is set not to.
constexpr const char* kEndOwnBackend = R"(
  SELECT pg_terminate_backend(pid, 2000) FROM pg_locks JOIN pg_stat_activity USING (pid)
  WHERE locktype = 'advisory' AND classid = 1684105079 AND objid = $1::integer::oid AND objsubid = 2
    AND application_name = current_setting('application_name') AND pid <> pg_backend_pid())";
constexpr const char* kMarkOwnBackend = "SELECT pg_advisory_lock_shared(1684105079, $1)";

}  // namespace

bool has_schema(Connection& connection) {
  return connection.query("SELECT to_regclass('dagward.migrations')").cell(0, 0).has_value();
}

int latest_version() { return static_cast<int>(migrations().size()); }

int schema_version(Connection& connection) {
  if (!has_schema(connection)) return 0;
  const auto version = static_cast<int>(connection.query("SELECT max(version) FROM migrations").number(0, 0));
  if (version <= latest_version()) return version;
  throw UnusableDatabase(
      fmt::format("the database has schema {}, and this Dagward knows only up to {}; run the newer "
                  "Dagward again, or 'dagward db restore' a backup from before the upgrade",
                  version, latest_version()));
}

std::string migration_script(int version) {
  // An administrator may have created the schema already, for a role that may not create one.
  constexpr std::string_view kFirst = R"(
    DO $$ BEGIN IF to_regnamespace('dagward') IS NULL THEN CREATE SCHEMA dagward; END IF; END $$;
    CREATE TABLE migrations (version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now());)";
  return fmt::format("{}\n{};\nINSERT INTO migrations (version) VALUES ({});", version == 1 ? kFirst : "",
                     migrations()[static_cast<std::size_t>(version - 1)], version);
}

void lock_database(Connection& connection, std::int32_t own_key) {
  connection.query(kEndOwnBackend, {std::to_string(own_key)});
  connection.query(kMarkOwnBackend, {std::to_string(own_key)});
  if (connection.query("SELECT pg_try_advisory_lock($1)", {kLockKey}).text(0, 0) != "t") {
    const std::string holder = has_schema(connection) ? connection.query("SELECT holder FROM daemon").text(0, 0) : "";
    throw LockedByOtherDaemon(
        fmt::format("another daemon holds this database{}{}; stop it first, or give this one its own database",
                    holder.empty() ? "" : ": ", one_line(holder)));
  }
}

void check_identity(Connection& connection, const Identity& identity) {
  std::string database;
  if (has_schema(connection)) {
    const Rows row = connection.query("SELECT database_id, home_id, holder FROM daemon");
    database = row.text(0, 0);
    if (!row.text(0, 1).empty() && row.text(0, 1) != identity.home) {
      throw UnusableDatabase(
          fmt::format("this database belongs to another home, last used by {}; use that home, or, if none "
                      "of its tasks still runs, take the database over with --adopt",
                      one_line(row.text(0, 2))));
    }
  }
  if (identity.database.empty() || identity.database == database) return;
  if (database.empty()) {
    throw UnusableDatabase(
        "this database has none of Dagward's tables, and this home remembers one that has its history and cursors; "
        "check the 'database' setting, restore a backup, or start afresh with --adopt");
  }
  throw UnusableDatabase(
      "this home remembers another database, which has its history and cursors; check the 'database' "
      "setting, or go on with this one with --adopt");
}

}  // namespace dagward::store
