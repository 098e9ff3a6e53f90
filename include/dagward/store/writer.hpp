#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "dagward/model/records.hpp"
#include "dagward/store/database.hpp"

namespace dagward::store {

/// The one connection through which decisions are stored. Every call blocks; use it from one thread.
/// After an `Error` from `commit`, only `open` tells what the database has.
class Writer {
 public:
  struct Claim {
    Identity identity;
    std::string holder;  ///< This daemon in words, for the next one that is refused.
    bool adopt = false;
    std::function<void(int version)> before_upgrade = [](int) {};
  };

  struct Opened {
    std::string database_id;
    bool last_commit_landed = false;  ///< Settles a `commit` whose answer was lost.
  };

  Writer();
  ~Writer();

  /// Connects anew, takes the lock, applies migrations, and shuts out every earlier connection.
  Opened open(const Address& address, const Claim& claim);
  void close();

  Snapshot snapshot();

  /// Returns once the changes are on disk.
  void commit(const Changes& changes);

  /// After `Rejected`: the runs whose own rows the database will not have. Stores nothing.
  std::vector<RunRecord> runs_at_fault(const Changes& changes);

  /// Becomes readable if the server goes away between commits.
  [[nodiscard]] int fd() const;
  bool is_alive();

 private:
  std::unique_ptr<Connection> connection_;
  std::string backend_;
  std::int64_t epoch_ = 0;
  std::int64_t batch_ = 0;  ///< The number of the last one that was sent.
};

}  // namespace dagward::store
