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
    /// Called from within any call that the server has stopped working on. The call goes on waiting for a while.
    std::function<void(const std::string& reason)> stalled = [](const std::string&) {};
  };

  struct Opened {
    std::string database_id;
    bool last_commit_landed = false;  ///< Settles a `commit` whose answer was lost.
  };

  Writer();
  ~Writer();

  /// Connects anew, takes the lock, applies migrations, and shuts out every earlier connection. The writer takes no
  /// place in the address's limit, so that no reader can keep it out.
  Opened open(const Address& address, const Claim& claim);
  void close();

  Snapshot snapshot();

  /// Returns once the changes are on disk.
  void commit(const Changes& changes);

  struct Condition {
    bool flushes_to_disk = true;
    /// The commits that the server confirmed to this writer and no longer had at a later `open`, in all.
    std::int64_t lost_commits = 0;

    bool operator==(const Condition&) const = default;
  };
  /// Throws unless the server would take a write to each table now. It writes nothing, so it costs no disk flush.
  Condition check();

  /// After `Rejected`: the runs whose own rows the database will not have. There is none if it refuses an ordinary run
  /// as well, since the fault is then the database's. Stores nothing.
  std::vector<RunRecord> runs_at_fault(const Changes& changes);

  /// Becomes readable if the server goes away between commits.
  [[nodiscard]] int fd() const;
  bool is_alive();

 private:
  std::unique_ptr<Connection> connect(const Address& address, const Claim& claim);
  void make_up_for_lost_commits(Connection& connection);

  std::shared_ptr<ConnectionLimit> limit_;
  std::unique_ptr<Connection> connection_;
  std::string backend_;
  std::int64_t epoch_ = 0;
  std::int64_t batch_ = 0;  ///< The number of the last one that was sent.
  std::int64_t confirmed_batch_ = 0;
  Counters confirmed_counters_;
  std::int64_t lost_commits_ = 0;
};

}  // namespace dagward::store
