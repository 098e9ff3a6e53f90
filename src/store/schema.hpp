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

/// Takes the lock that only one daemon can have, or throws `LockedByOtherDaemon`. `own_key` is a random
/// number that stays the same for all the caller's connections. The backend that an earlier one has left is ended.
void lock_database(Connection& connection, std::int32_t own_key);

/// Throws `UnusableDatabase` unless the home and the database belong together, or one of them is new.
void check_identity(Connection& connection, const Identity& identity);

}  // namespace dagward::store
