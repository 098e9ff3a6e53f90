#pragma once

// The schema's version and owner.

#include <span>

#include "store/connection.hpp"

namespace dagward::store {

/// Returns the files of `migrations/` in order, which are built into the program. The first makes version 1.
std::span<const std::string_view> migrations();

bool has_schema(Connection& connection);

/// Returns the schema's version, which is 0 for a database that Dagward has never used. Throws `UnusableDatabase` if
/// the schema is newer than this program.
int schema_version(Connection& connection);
int latest_version();

/// The SQL that takes the schema from `version - 1` to `version`.
std::string migration_script(int version);

/// Takes the lock that only one daemon can have, or throws `LockedByOtherDaemon`. It first ends the backend that
/// `own_backend` names, which an earlier connection may have left. It returns the name of the present backend, to pass
/// in next time.
std::string lock_database(Connection& connection, const std::string& own_backend);

/// Throws `UnusableDatabase` unless the home and the database belong together, or one of them is new.
void check_identity(Connection& connection, const Identity& identity);

}  // namespace dagward::store
