#pragma once

#include <set>

#include "daemon/home/outage_note.hpp"
#include "dagward/engine/engine.hpp"

namespace dagward::daemon {

/// The engine opens all incidents and sends their reminders, but it can do neither without a database. This class
/// stands in for it during an outage, for two incidents only: the outage itself, and a full disk. It notes them in the
/// home, so that they survive a restart, and hands them to the engine afterwards. The caller sends each alert that it
/// returns.
class OutageAlerts {
 public:
  explicit OutageAlerts(const Home& home);

  void database_lost(const std::string& reason, SteadyTime since, IncidentId last_incident);
  [[nodiscard]] bool is_database_away() const { return outage_.has_value(); }

  /// The incidents that no engine has taken over yet.
  [[nodiscard]] const UnstoredIncidents& unstored() const { return unstored_; }

  /// Opens the incidents that are due, or reminds of them. Pass `disk_shortage` only if the database has no open
  /// incident about it.
  std::vector<Alert> take_due(const std::optional<std::string>& disk_shortage, Duration remind_every, Instant now);
  /// When `take_due` should be called next, while the database is away.
  [[nodiscard]] SteadyTime next_due(Duration remind_every, SteadyTime now) const;
  /// A reminder of each incident that no engine has taken over, for a channel that is new.
  [[nodiscard]] std::vector<Alert> reminders(Time now) const;

  /// Before each new engine starts. It raises the last incident's id past those that were given out here.
  void reserve_ids(Counters& counters);
  /// Before each decision. It gives the engine these incidents, and has it resolve the outage.
  void hand_over(engine::Engine& engine, bool has_disk_shortage, Instant now);
  /// Call it after each commit. It forgets the incidents that were handed over, and returns "resolved" alerts for those
  /// that the engine could not adopt under their own ids.
  std::vector<Alert> committed(IncidentId last_incident);

 private:
  struct Outage {
    std::string reason;
    SteadyTime since;
  };

  /// What the batch in flight takes over. If that batch is not stored, the next engine is handed it again.
  struct Handover {
    std::vector<IncidentKey> keys;
    std::vector<Alert> endings;
  };

  std::optional<Alert> open_or_remind(const IncidentKey& key, IncidentDetails trouble, Duration remind_every, Time now);

  os::Path note_;
  std::optional<Outage> outage_;
  std::optional<IncidentId> last_incident_;  ///< The highest incident id so far. It is empty until one has been read
                                             ///< from the home or the database.
  UnstoredIncidents unstored_;
  std::set<IncidentId> reserved_ids_;  ///< The present engine will not give out these ids of unstored incidents.
  std::optional<Handover> handover_;
};

}  // namespace dagward::daemon
