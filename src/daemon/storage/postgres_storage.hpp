#pragma once

#include <atomic>

#include "daemon/driver/storage.hpp"
#include "daemon/storage/home_database.hpp"
#include "dagward/os/serial_thread.hpp"
#include "dagward/store/writer.hpp"

namespace dagward::daemon {

/// Commits on a thread of its own, and gets the database back whenever it is lost, for as long as that takes. It also
/// checks the database every few seconds, so that an outage is noticed while there is nothing to commit.
class PostgresStorage : public Storage {
 public:
  struct Hooks {
    /// Called off the loop at the start, once the database is this daemon's and has its schema. It may throw
    /// `store::Error`, and is then called again.
    std::function<void()> claimed;
    /// Called on the loop at the start, if waiting for the database could not help.
    std::function<void(const std::string& reason)> failed;
    /// Called on the loop before the first `opened`, and after each change.
    std::function<void(const store::Writer::Condition&)> checked;
  };

  PostgresStorage(os::Loop& loop, Home home, HomeDatabase& database, bool adopt, Hooks hooks);
  ~PostgresStorage() override;

  void open(Listener listener) override;
  void commit(Changes changes, Haste haste) override;

  /// Checks the database without waiting for the next regular check. Any thread may call it.
  void check_soon();

 private:
  // All of these methods run on `thread_`.
  void open_first();
  std::optional<std::string> try_to_claim_database();
  void claim_database();
  void tell_durable();
  void write(const Changes& changes, Haste haste);
  void recover(std::string reason, const std::vector<RunRecord>& at_fault = {});
  void report_loss(const std::string& reason);
  bool back_off();
  void abandon(const std::vector<RunRecord>& runs, const std::string& reason);
  void announce(bool landed);
  void check();
  void check_condition();
  void watch_connection();
  void note_last_incident(IncidentId id);

  os::Loop& loop_;
  Home home_;
  HomeDatabase& database_;
  Hooks hooks_;
  Listener listener_;
  std::uint64_t opening_on_loop_ = 0;
  std::atomic<bool> check_is_posted_ = false;

  store::Writer writer_;
  store::Writer::Claim claim_;
  std::optional<store::Writer::Condition> condition_;
  std::optional<IncidentId> noted_incident_;
  std::optional<std::string> reported_loss_;  ///< The reason for the present outage, as it was last reported.
  std::uint64_t opening_ =
      0;  ///< Counts the snapshots that were handed out, so that a discarded engine's commit is not written.
  bool in_doubt_ = false;  ///< A commit was sent, and its answer is not known.
  Duration pause_{};
  os::SerialThread thread_;
};

}  // namespace dagward::daemon
