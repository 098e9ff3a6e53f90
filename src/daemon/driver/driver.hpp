#pragma once

#include <deque>
#include <optional>

#include "daemon/driver/attempt_runner.hpp"
#include "daemon/driver/clock.hpp"
#include "daemon/driver/driver_hooks.hpp"
#include "daemon/driver/storage.hpp"
#include "dagward/engine/engine.hpp"

namespace dagward::daemon {

/// Has the engine decide, commits the decision, and only then acts on it. One batch is being committed at a time, and
/// whatever happens meanwhile goes into the next. When the storage is lost the engine is thrown away, and a new one
/// carries on from what was stored. It lives on the loop, and does no I/O of its own.
class EngineDriver {
 public:
  using Command = std::move_only_function<void(engine::Engine&, Instant)>;
  using Done = std::move_only_function<void(Answer<>)>;

  /// Opens the storage and the runner. All four must outlive the driver.
  EngineDriver(Clock& clock, Storage& storage, AttemptRunner& runner, DriverHooks& hooks);

  /// Gives the engine the DAG files. Nothing is decided before the first catalog.
  void load(Catalog catalog);

  /// Runs `command` before the next decision. `done` is told once all that the command saw or changed is committed, or
  /// why it is not.
  void submit(Command command, Done done);

  /// Asks for a decision, because the limits or something else that the hooks tell the engine may have changed.
  void decide_soon();

  /// It is null while the storage is away, and until the first decision is stored.
  [[nodiscard]] const engine::Engine* engine() const { return has_acted_ && engine_ ? &*engine_ : nullptr; }
  /// Why the storage takes no writes. It is empty once a commit has worked again.
  [[nodiscard]] const std::string& outage() const { return outage_; }
  /// Whether all that the engine knows is stored.
  [[nodiscard]] bool is_settled() const { return !in_flight_ && !decision_posted_ && !is_gathering_; }
  /// Whether the runner has been told to adopt an earlier daemon's attempts, which happens when the storage first
  /// opens.
  [[nodiscard]] bool has_begun_adoption() const { return adoption_deadline_.has_value(); }

 private:
  struct BatchInFlight {
    StoredBatch batch;
    SteadyTime since;
  };

  void on_opened(Snapshot snapshot, bool landed);
  void on_durable();
  void on_committed();
  void on_lost(const std::string& reason);
  void on_stalled(const std::string& reason);
  [[nodiscard]] bool waits_for_more_outcomes(SteadyTime now);
  void decide();
  void direct_runner(StoredBatch& batch);
  void act(StoredBatch batch);
  void note_outage(const std::string& reason, bool is_lost);
  void refuse_waiting();
  void answer_decided(const Answer<>& answer);
  void answer_in_doubt();
  [[nodiscard]] engine::Limits limits() const;

  Clock& clock_;
  Storage& storage_;
  AttemptRunner& runner_;
  DriverHooks& hooks_;
  std::optional<engine::Engine> engine_;
  std::optional<Catalog> catalog_;
  bool engine_lacks_catalog_ = false;
  bool has_acted_ = false;
  bool decision_posted_ = false;
  bool is_gathering_ = false;                   ///< The next decision waits for more outcomes.
  std::optional<SteadyTime> first_outcome_at_;  ///< When the oldest outcome came that no decision has taken in.
  std::optional<SteadyTime> adoption_deadline_;
  std::string outage_;
  std::optional<Time> outage_began_;  ///< It is cleared once the engine has been told of the whole outage.
  bool refuses_commands_ = false;     ///< The storage is lost or stalled, so a command could wait for any time.
  Duration last_commit_time_{};
  std::size_t rows_since_trim_ = 0;

  std::deque<std::pair<Command, Done>> waiting_;  ///< The engine has not seen these, so they can be refused cleanly.
  std::vector<Done> decided_;                     ///< These take effect exactly if the batch in flight is stored.
  std::optional<BatchInFlight> in_flight_;
  engine::MetricUpdates tally_in_doubt_;  ///< The metric updates of a batch whose commit got no answer. They are
                                          ///< counted if the batch turns out to be stored.
};

}  // namespace dagward::daemon
