#include "daemon/alerts/outage_alerts.hpp"

#include <algorithm>

#include "daemon/alerts/daemon_troubles.hpp"

namespace dagward::daemon {
namespace {

Alert alert_of(const Incident& incident, AlertEvent event, Time now) {
  return {event, incident.id, incident.kind, now, incident.opened_at, 1, incident.trouble};
}

}  // namespace

OutageAlerts::OutageAlerts(const Home& home)
    : note_(home.outage_note()),
      last_incident_(home.identity().database.empty() ? 0 : read_last_incident(home)),
      unstored_(read_outage_note(note_)) {
  for (const auto& [key, incident] : unstored_) {
    if (incident.id != 0) last_incident_ = std::max(last_incident_.value_or(0), incident.id);
  }
}

void OutageAlerts::database_lost(const std::string& reason, SteadyTime since, IncidentId last_incident) {
  if (last_incident_) last_incident_ = std::max(*last_incident_, last_incident);
  outage_ = Outage{reason, outage_ ? outage_->since : since};
}

std::vector<Alert> OutageAlerts::take_due(const std::optional<std::string>& disk_shortage, Duration remind_every,
                                          Instant now) {
  std::vector<Alert> alerts;
  const auto tell = [&](const IncidentKey& key, IncidentDetails trouble) {
    if (auto alert = open_or_remind(key, std::move(trouble), remind_every, now.wall))
      alerts.push_back(std::move(*alert));
  };
  if (outage_ && disk_shortage) tell(kDiskIncident, disk_trouble(*disk_shortage));
  if (outage_ && now.steady >= outage_->since + kHiccupLength)
    tell(kDatabaseIncident, outage_trouble(outage_->reason, now.steady - outage_->since));
  return alerts;
}

SteadyTime OutageAlerts::next_due(Duration remind_every, SteadyTime now) const {
  const SteadyTime first_alert = outage_.value().since + kHiccupLength;
  return now < first_alert ? first_alert : now + remind_every;
}

std::optional<Alert> OutageAlerts::open_or_remind(const IncidentKey& key, IncidentDetails trouble,
                                                  Duration remind_every, Time now) {
  const auto [entry, opens] = unstored_.try_emplace(key, Incident{.kind = key.kind, .opened_at = now, .told = true});
  Incident& incident = entry->second;
  if (opens && last_incident_) incident.id = ++*last_incident_;
  if (!opens && now < incident.due) return std::nullopt;
  incident.trouble = std::move(trouble);
  incident.due = now + remind_every;
  if (opens) write_outage_note(note_, unstored_);
  return alert_of(incident, opens ? AlertEvent::Opened : AlertEvent::Reminder, now);
}

std::vector<Alert> OutageAlerts::reminders(Time now) const {
  std::vector<Alert> alerts;
  alerts.reserve(unstored_.size());
  for (const auto& [key, incident] : unstored_) alerts.push_back(alert_of(incident, AlertEvent::Reminder, now));
  return alerts;
}

void OutageAlerts::reserve_ids(Counters& counters) {
  handover_.reset();
  reserved_ids_.clear();
  for (const auto& [key, incident] : unstored_) {
    if (incident.id > counters.last_incident) reserved_ids_.insert(incident.id);
  }
  if (!reserved_ids_.empty()) counters.last_incident = *reserved_ids_.rbegin();
  last_incident_ = std::max(last_incident_.value_or(0), counters.last_incident);
}

// An incident keeps the id that it was told under, if no other has that id and none is open for its key. Otherwise
// its end is told from here, since storing it would overwrite the other.
void OutageAlerts::hand_over(engine::Engine& engine, bool has_disk_shortage, Instant now) {
  if (!outage_ && unstored_.empty()) return;
  Handover& handover = handover_.emplace();
  const IncidentId last = engine.last_incident();
  const std::vector<Incident> open = engine.open_incidents();
  const std::string disk_ending =
      has_disk_shortage ? "the lack of disk space goes on as another incident" : kDiskHasRoom;
  std::optional<Incident> outage_for_history;
  for (const auto& [key, incident] : unstored_) {
    handover.keys.push_back(key);
    const auto stored = std::ranges::find(open, key, &Incident::key);
    if (stored != open.end() && stored->id == incident.id) continue;
    if (stored == open.end() && (incident.id > last || reserved_ids_.contains(incident.id))) {
      engine.adopt_incident(incident, now);
      continue;
    }
    handover.endings.emplace_back(alert_of(incident, AlertEvent::Resolved, now.wall)).trouble = {
        .summary = key == kDatabaseIncident ? kDatabaseIsBack : disk_ending, .cause = incident.trouble.cause};
    if (key == kDatabaseIncident) outage_for_history = incident;
  }
  if (outage_for_history) {
    outage_for_history->id = engine.last_incident() + 1;
    outage_for_history->told = false;
    engine.adopt_incident(std::move(*outage_for_history), now);
  }
  engine.resolve_incident(kDatabaseIncident, kDatabaseIsBack, now);
  // An outage is over when a commit has worked, and not when a connection has.
  engine.force_commit();
}

std::vector<Alert> OutageAlerts::committed(IncidentId last_incident) {
  last_incident_ = std::max(last_incident_.value_or(0), last_incident);
  auto stored = std::exchange(handover_, std::nullopt);
  if (!stored) return {};
  for (const IncidentKey& key : stored->keys) unstored_.erase(key);
  if (!stored->keys.empty()) write_outage_note(note_, unstored_);
  if (unstored_.empty()) outage_.reset();
  return std::move(stored->endings);
}

}  // namespace dagward::daemon
