#pragma once

// The schema's version and owner.

#include <span>

#include "store/connection.hpp"

namespace dagward::store {

/// The files of `migrations/` in order, built into the program. The first is version 1.
std::span<const std::string_view> migrations();

bool has_schema(Connection& connection);

/// 0 for a database that Dagward has never used. Throws `Unsuitable` for one that is newer than this program.
int schema_version(Connection& connection);
int latest_version();

/// The SQL that takes the schema from `version - 1` to `version`.
std::string migration_script(int version);

/// Takes the lock that only one daemon can have, or throws `Taken`. The backend that `own_backend` names, from an
/// earlier connection, is ended first. Returns the name of this one.
std::string lock_database(Connection& connection, const std::string& own_backend);

/// Throws `Unsuitable` unless the home and the database belong together, or one of them is new.
void check_identity(Connection& connection, const Identity& identity);

}  // namespace dagward::store
