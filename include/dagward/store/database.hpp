#pragma once

#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>

#include "dagward/model/time.hpp"
#include "dagward/os/signals.hpp"

namespace dagward::store {

/// The base of the errors that the store throws. Their messages never hold a password.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The database is down, hangs, or cannot write just now. The connection must not be used again.
struct Unavailable : Error {
  using Error::Error;
};

/// The server answers, but a password, a permission, a trigger or a change to the schema is in the way. Trying again
/// helps only once an administrator has acted.
struct Misconfigured : Error {
  using Error::Error;
};

/// The database works, and refuses a value in this statement.
struct Rejected : Error {
  using Error::Error;
};

/// This daemon must not use this database. The message says what to do about it.
struct UnusableDatabase : Error {
  using Error::Error;
};

/// Another daemon holds the database.
struct LockedByOtherDaemon : UnusableDatabase {
  using UnusableDatabase::UnusableDatabase;
};

class ConnectionLimit;

struct Address {
  std::string url;
  std::shared_ptr<const os::Wakeup> give_up;  ///< If set, raising it ends every wait for the database.
  std::shared_ptr<ConnectionLimit> limit;     ///< If set, every connection to this address takes a place in it.
  /// The writer holds it while a task has started that the tables do not show yet. Readers wait for it.
  std::shared_ptr<std::timed_mutex> tables_lag = std::make_shared<std::timed_mutex>();
};

/// The ids that pair a home with its database. `database` is empty until the home's first start.
struct Identity {
  std::string home;
  std::string database;
};

class Connection;

}  // namespace dagward::store
