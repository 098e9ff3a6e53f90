#pragma once

#include <atomic>
#include <map>
#include <set>

#include "daemon/driver/driver.hpp"
#include "dagward/api/http.hpp"
#include "dagward/os/loop.hpp"

namespace dagward::daemon {

/// The clients that wait for a run or a backfill to end. A waiter is an entry in a map, and holds no thread. The engine
/// is asked only when something has ended, a waiter has come or a wait has run out, and then once for each run or
/// backfill, however many wait for it. It lives on the loop.
class WaitingClients {
 public:
  enum class Kind : std::uint8_t { Run, Backfill };
  struct Subject {
    Kind kind = Kind::Run;
    std::int64_t id = 0;

    auto operator<=>(const Subject&) const = default;
  };
  /// It has a value only for a run that has not ended.
  using Result = Answer<std::optional<RunProgress>>;
  using Done = std::function<void(const Result&)>;

  WaitingClients(os::Loop& loop, EngineDriver& driver);

  /// Any thread may call this, and what it returns. `done` is called on the loop, once the subject's end is committed,
  /// `patience` has run out or the database is lost.
  api::CancelWait add(Subject subject, Duration patience, Done done);

  /// Something has ended, so each subject is checked.
  void check_all();

 private:
  struct Key {
    Subject subject;
    SteadyTime deadline;
    std::uint64_t serial = 0;

    auto operator<=>(const Key&) const = default;
  };
  /// Waiters that get the same result.
  struct Group {
    std::vector<Done> waiters;
    std::optional<RunProgress> progress;
  };

  void insert(const Key& key, Done done);
  void on_deadline();
  void set_timer();
  void submit_check();
  std::vector<Group> take_finished(const engine::Engine& engine);
  std::vector<Group> take_unchecked();
  /// Removes and gives the subject's waiters whose deadline is no later than `until`.
  std::vector<Done> take(Subject subject, SteadyTime until);

  os::Loop& loop_;
  EngineDriver& driver_;
  std::atomic<std::uint64_t> last_serial_ = 0;
  std::map<Key, Done> waiters_;
  std::set<std::pair<SteadyTime, Key>> deadlines_;
  std::set<Subject> unchecked_;  ///< The next check looks at these.
  bool is_check_submitted_ = false;
  os::Timer<SteadyTime> timer_;
};

}  // namespace dagward::daemon
