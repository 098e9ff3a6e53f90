#pragma once

#include <deque>
#include <optional>

#include "daemon/driver/storage.hpp"
#include "dagward/engine/engine.hpp"
#include "dagward/worker/pool.hpp"

namespace dagward::daemon {

/// Decide, commit, then act. One batch is in flight at a time, and whatever gathers meanwhile is the next.
/// When the storage is lost the engine is thrown away, and a new one takes up from what was stored.
/// It lives on the loop.
class Driver {
 public:
  struct Surroundings {
    os::Path worker_folder;
    os::Path worker_program;
    std::function<Result<worker::Job>(const Launch&)> prepare;
    std::function<engine::Limits()> limits;
    std::function<void(engine::Notice::Level, std::string_view)> note;
    /// After each batch's effects, and after anything else that may let a stopping daemon go.
    std::function<void()> turned;
    /// Also as a backfill ends.
    std::function<void()> run_ended;
    std::function<void(engine::Engine&, Instant)> before_decision;
    /// Also for a batch that had nothing to store, and for one that turns out to have landed, just before `opened`.
    std::function<void(std::vector<Message>, IncidentId last_incident)> committed;
    /// The storage has taken no writes since then.
    std::function<void(const std::string& reason, SteadyTime since, IncidentId last_incident)> lost;
    /// A new engine is about to start from this. It knows nothing that the last one was told and did not commit.
    std::function<void(Snapshot&)> opened = [](Snapshot&) {};

    // For those who only look on.
    std::function<void(const Changes&)> storing = [](const Changes&) {};
    /// Also for a batch that had nothing to store, or whose answer was lost; neither has a `commit` time.
    std::function<void(const engine::Effects&, std::optional<Duration> commit)> stored = [](const auto&, auto) {};
  };

  using Command = std::move_only_function<void(engine::Engine&, Instant)>;
  using Done = std::move_only_function<void(Answer<>)>;

  Driver(os::Loop& loop, Storage& storage, Surroundings surroundings);

  /// Nothing is decided before the first catalog.
  void load(Catalog catalog);

  /// `done` is told once all that `command` saw or changed is committed, or why it is not.
  void submit(Command command, Done done);

  /// The limits may have changed.
  void decide_soon();

  /// Null while the storage is away, and until the first decision is stored.
  [[nodiscard]] const engine::Engine* engine() const { return has_acted_ && engine_ ? &*engine_ : nullptr; }
  /// Why the storage takes no writes; empty once a commit has worked again.
  [[nodiscard]] const std::string& outage() const { return outage_; }
  /// All that the engine knows is stored.
  [[nodiscard]] bool is_settled() const { return !in_flight_ && !decision_posted_; }
  /// That happens when the storage first opens.
  [[nodiscard]] bool has_adopted_workers() const { return adoption_deadline_.has_value(); }
  [[nodiscard]] bool has_unfinished_attempts() const { return pool_.has_unfinished_attempts(); }

 private:
  struct Flight {
    engine::Effects effects;
    bool ends_a_run = false;
    SteadyTime since;
  };

  void on_opened(Snapshot snapshot, bool landed);
  void on_committed();
  void on_lost(const std::string& reason);
  void on_stalled(const std::string& reason);
  void answer_in_doubt();
  void decide();
  void act(Flight flight, std::optional<Duration> commit = {});
  void note_outage(std::string reason);
  void refuse_waiting();
  void answer_decided(const Answer<>& answer);
  [[nodiscard]] engine::Limits limits() const;

  os::Loop& loop_;
  Storage& storage_;
  Surroundings surroundings_;
  worker::Pool pool_;
  std::optional<engine::Engine> engine_;
  std::optional<Catalog> catalog_;
  bool catalog_is_news_ = false;
  bool has_acted_ = false;
  bool decision_posted_ = false;
  std::optional<SteadyTime> adoption_deadline_;
  std::string outage_;
  bool refuses_commands_ = false;  ///< The storage is lost or stalled, so a command could wait for any time.
  std::size_t rows_since_trim_ = 0;

  std::deque<std::pair<Command, Done>> waiting_;  ///< The engine has not seen these, so they can be refused cleanly.
  std::vector<Done> decided_;                     ///< These stand or fall with the batch in flight.
  std::optional<Flight> in_flight_;
  engine::Tally in_doubt_;  ///< Of a batch whose answer was lost.

  os::Timer<Time> wall_timer_;
  os::Timer<SteadyTime> steady_timer_;
  os::Timer<SteadyTime> doubt_timer_;
};

}  // namespace dagward::daemon
