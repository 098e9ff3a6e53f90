#pragma once

// A backup is text: a first line with the schema's version, then for each table its name and columns and its rows in
// PostgreSQL's COPY form, then a checksum. It needs no other program, and loads into any later PostgreSQL or Dagward.

#include <string>
#include <vector>

#include "dagward/os/file.hpp"
#include "dagward/store/database.hpp"

namespace dagward::store {

/// Writes the database as it is at one moment, whether or not a daemon runs. The file appears only when it is whole.
/// With an `identity`, a database that is not that home's is refused.
void write_backup(const Address& address, const std::optional<Identity>& identity, const os::Path& file);

/// Throws unless the file begins like a backup that this program can read.
void check_backup_header(const os::Path& file);

struct RestoreRequest {
  os::Path file;
  Identity identity;
  bool adopt = false;
  os::Path safety_copy;       ///< Where a backup of the database's earlier content is written.
  std::int64_t last_run = 0;  ///< New runs get higher ids than this.
};

struct Restored {
  std::string database_id;
  bool made_safety_copy = false;
  std::int64_t dags = 0;
  std::int64_t runs = 0;
  std::int64_t lost_runs = 0;
  std::int64_t cursors = 0;
  std::int64_t revoked_tokens = 0;
  /// The DAGs that were already paused in the backup.
  std::vector<std::string> paused_before;
  /// The pods in the backup whose tasks may still be running, each with its namespace.
  std::vector<std::string> pods;
};

/// Replaces the database's content in one transaction: a file that is cut short or damaged changes nothing.
/// Unfinished runs fail as `lost`, every DAG is paused, and every token is revoked.
Restored restore_backup(const Address& address, const RestoreRequest& request);

}  // namespace dagward::store
