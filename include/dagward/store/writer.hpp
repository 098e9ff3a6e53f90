#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "dagward/model/records.hpp"
#include "dagward/store/database.hpp"

namespace dagward::store {

/// The one connection through which the engine's decisions are stored. Every call blocks, and all must come from one
/// thread. If `commit` throws, the changes may or may not be stored, and only the next `open` tells which.
class Writer {
 public:
  struct Claim {
    Identity identity;
    std::string holder;  ///< Describes this daemon, for the error that a second daemon gets.
    bool adopt = false;
    std::function<void(int version)> before_upgrade = [](int) {};
    /// Called from within any call whose statement the server has stopped working on. That call goes on waiting for a
    /// while.
    std::function<void(const std::string& reason)> stalled = [](const std::string&) {};
  };

  /// The tables have refused the rows of this run's last step, which is committed in the journal.
  struct Refusal {
    RunId run = 0;
    std::string reason;
  };

  struct Opened {
    std::string database_id;
    bool last_commit_landed = false;  ///< Whether the last `commit` was stored, in case its answer was lost.
    /// The next commit drops those rows, so it must be the one that fails their run.
    std::optional<Refusal> refusal;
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
  /// Does the same. If the changes are a plain step of one run, it calls `on_disk` as soon as no crash can lose them,
  /// which is before they are in their tables.
  void commit_step(const Changes& changes, const std::function<void()>& on_disk);

  struct Condition {
    bool flushes_to_disk = true;
    /// How many commits the server has confirmed to this writer, and then no longer had at a later `open`.
    std::int64_t lost_commits = 0;

    bool operator==(const Condition&) const = default;
  };
  /// Throws unless the server would take a write to each table now. It writes nothing, so it costs no disk flush.
  Condition check();

  /// Finds out, after `commit` has thrown `Rejected`, which runs have rows that the database refuses. It returns none
  /// if an ordinary run is refused as well, since the fault is then the database's. It stores nothing.
  std::vector<RunRecord> runs_at_fault(const Changes& changes);

  /// Returns a descriptor that becomes readable if the server goes away between commits.
  [[nodiscard]] int fd() const;
  bool is_alive();

 private:
  std::unique_ptr<Connection> connect(const Address& address, const Claim& claim);
  void make_up_for_lost_commits(Connection& connection);
  std::optional<Refusal> catch_up_with_journal();
  void commit_batch(const Changes& changes, bool to_journal);

  std::int32_t own_key_;  ///< It marks the backends of this writer's connections.
  std::shared_ptr<ConnectionLimit> limit_;
  std::unique_ptr<Connection> connection_;
  std::shared_ptr<std::timed_mutex> tables_lag_;
  std::int64_t epoch_ = 0;
  std::int64_t batch_ = 0;  ///< The number of the last batch that was sent.
  std::int64_t confirmed_batch_ = 0;
  Counters confirmed_counters_;
  std::int64_t lost_commits_ = 0;
};

}  // namespace dagward::store
