#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dagward/store/database.hpp"
#include "store/libpq.hpp"

namespace dagward::store {

/// A value in PostgreSQL's text form, or NULL.
using Cell = std::optional<std::string>;

struct Statement {
  std::string sql;
  std::vector<Cell> parameters;
};

class Rows {
 public:
  explicit Rows(PGresult* result) : result_(result, libpq().PQclear) {}

  [[nodiscard]] int size() const { return libpq().PQntuples(result_.get()); }
  [[nodiscard]] std::optional<std::string_view> cell(int row, int column) const;
  [[nodiscard]] std::string text(int row, int column) const { return std::string(cell(row, column).value_or("")); }
  [[nodiscard]] std::int64_t number(int row, int column) const;
  [[nodiscard]] std::vector<std::string> column(int column) const;
  [[nodiscard]] PGresult* get() const { return result_.get(); }

 private:
  std::unique_ptr<PGresult, decltype(&PQclear)> result_;
};

/// A libpq connection for one thread at a time. Every call blocks, but gives up once the server has been silent for
/// `patience`. Calls throw `Error`.
class Connection {
 public:
  Connection(Address address, const char* role, Duration patience);

  /// Runs the statements in one round trip, and as one transaction unless one is open already. Each statement is
  /// prepared at its first use.
  std::vector<Rows> pipeline(std::span<const Statement> statements);
  Rows query(std::string sql, std::vector<Cell> parameters = {});

  /// Runs any number of statements that have no parameters, and prepares none.
  std::vector<Rows> script(const std::string& sql);

  /// Throws `Misconfigured` if a pooler lends this connection's backend to other clients between transactions.
  void refuse_shared_backend(const Address& address);

  void copy_out(const std::string& sql, const std::function<void(std::string_view line)>& take);
  /// Runs a COPY statement, and feeds it the data from `next` until `next` returns nothing.
  void copy_in(const std::string& sql, const std::function<std::optional<std::string>()>& next);

  /// Returns false if the server has hung up. The connection must be idle.
  [[nodiscard]] bool is_alive() const;

  struct StallWatch {
    /// Called after every few seconds of silence. It returns what blocks the backend, or nothing if the backend is
    /// working.
    std::function<std::optional<std::string>(int backend_pid)> find_obstacle;
    /// Called for each obstacle, and when a statement has outlasted `patience`. The blocked call goes on waiting.
    std::function<void(const std::string& reason)> stalled;
  };
  /// From now on, a statement that the server is still working on is given up only long after `patience`.
  void watch_for_stalls(StallWatch watch) { watch_ = std::move(watch); }

  void set_patience(Duration patience) { patience_ = patience; }
  [[nodiscard]] int fd() const { return libpq().PQsocket(connection_.get()); }
  [[nodiscard]] PGconn* get() const { return connection_.get(); }

 private:
  [[noreturn]] void fail() const;
  void expect(int succeeded) const;
  bool is_ready_within(Duration span, bool to_write);
  void wait_for_server(bool to_write);
  void flush();
  std::optional<Rows> next_result();
  std::vector<Rows> finish_command();

  Address address_;
  Duration patience_;
  std::optional<StallWatch> watch_;
  int backend_pid_ = 0;  ///< Behind a pooler, the pid that libpq knows is made up.
  std::unique_ptr<PGconn, std::function<void(PGconn*)>> connection_;
  std::map<std::string, std::string> prepared_;  ///< The name of each prepared statement, by its SQL.
};

}  // namespace dagward::store
