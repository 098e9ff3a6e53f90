#include "incidents.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/text.hpp"

namespace dagward::engine {
namespace {

/// A cause that is new each time would be a message each time. Past this many, news waits for the reminder.
constexpr std::size_t kMostSignatures = 20;

/// A deploy that removes files and then writes them is over by then, and has told nobody anything.
constexpr Duration kDeployGrace = 3s;

/// Nothing can mend the retiring of a DAG that was meant to go.
constexpr Duration kOrphanLife = 24h;

Duration grace_of(const Topic& topic) {
  const bool follows_files =
      topic.kind == IncidentKind::Orphaned || (topic.kind == IncidentKind::Broken && topic.subject != kConfiguration);
  return follows_files ? kDeployGrace : Duration();
}

const DagState* dag_of(const State& state, const Incident& incident) {
  const auto found = state.dags.find(incident.dag);
  return found == state.dags.end() ? nullptr : &found->second;
}

std::optional<Time> silence_end(const State& state, const Incident& incident) {
  const DagState* dag = dag_of(state, incident);
  return dag != nullptr && dag->record.silenced_until > state.now.wall ? dag->record.silenced_until : std::nullopt;
}

Alert alert_for(const State& state, const Incident& incident, AlertEvent event) {
  Alert alert{event,          incident.id,      incident.kind,        state.now.wall, incident.opened_at,
              incident.count, incident.trouble, incident.failed_runs, incident.dag};
  const DagState* dag = dag_of(state, incident);
  if (dag == nullptr || !dag->definition) return alert;
  const Dag& definition = *dag->definition;
  alert.name = one_line(definition.name, 200);
  alert.owner = one_line(definition.owner, 200);
  alert.runbook = one_line(definition.runbook, 1000);
  alert.timezone = definition.timezone;
  alert.last_success = dag->record.last_success;
  // The definition is the last good one, which says nothing of a file that is broken or gone.
  if (dag->record.succeeded_source != 0 && dag->record.error.empty() && !dag->record.retired_at)
    alert.file_changed = source_checksum(definition) != dag->record.succeeded_source;
  return alert;
}

/// A DAG that names a channel that does not exist is sent to all, rather than to fewer than it meant.
bool is_meant_for(const State& state, const Incident& incident, const std::string& channel) {
  if (!state.policy || severity_of(incident.kind) < state.policy->channels.at(channel)) return false;
  const DagState* dag = dag_of(state, incident);
  if (dag == nullptr || !dag->definition) return true;
  const auto& chosen = dag->definition->channels;
  return !chosen || std::ranges::any_of(*chosen, [&](const std::string& name) {
    return name == channel || !state.policy->channels.contains(name);
  });
}

void send(State& state, Incident& incident, AlertEvent event) {
  if (!state.policy) return;
  const Alert alert = alert_for(state, incident, event);
  for (const auto& [channel, least] : state.policy->channels) {
    // A channel that is refusing gets its own reminders, which find out when it works again.
    const bool is_about_itself =
        incident.kind == IncidentKind::Delivery && incident.subject == channel && event < AlertEvent::Reminder;
    if (is_about_itself || !is_meant_for(state, incident, channel)) continue;
    state.ledger.add(Message{0, channel, alert});
    incident.told = true;
  }
}

void close(State& state, const Topic& topic) {
  Incident incident = std::move(state.incidents.extract(topic).mapped());
  incident.resolved_at = state.now.wall;
  incident.pending.reset();
  incident.due.reset();
  state.ledger.save(incident);
  state.notices.clear(topic);
}

}  // namespace

Incident* find_incident(State& state, const Topic& topic) {
  const auto found = state.incidents.find(topic);
  return found == state.incidents.end() ? nullptr : &found->second;
}

std::vector<Topic> open_topics(const State& state, const std::string& dag) {
  std::vector<Topic> topics;
  for (auto each = state.incidents.lower_bound({dag}); each != state.incidents.end() && each->first.dag == dag; ++each)
    topics.push_back(each->first);
  return topics;
}

std::vector<Topic> open_topics(const State& state, const std::string& dag, IncidentKind kind) {
  std::vector<Topic> topics;
  for (auto each = state.incidents.lower_bound({dag, kind});
       each != state.incidents.end() && each->first.dag == dag && each->first.kind == kind; ++each)
    topics.push_back(each->first);
  return topics;
}

void save(State& state, const Incident& incident) {
  state.ledger.save(incident);
  state.notices.set(incident.topic(), incident.due);
}

bool is_news(const Incident& incident, const std::string& signature) {
  return incident.signatures.size() < kMostSignatures &&
         std::ranges::find(incident.signatures, signature) == incident.signatures.end();
}

Incident& raise(State& state, const Topic& topic, Trouble trouble, const std::vector<std::string>& signatures) {
  const auto [entry, opens] = state.incidents.try_emplace(topic);
  Incident& incident = entry->second;
  if (opens) {
    incident = {.id = state.ledger.next_incident_id(),
                .dag = topic.dag,
                .kind = topic.kind,
                .subject = topic.subject,
                .opened_at = state.now.wall};
    state.ledger.note(Notice::Level::Warning,
                      fmt::format("incident {} is open ({}): {}", incident.id, name_of(topic.kind), trouble.summary));
  }
  bool has_news = opens;
  for (const std::string& signature : signatures) {
    if (!is_news(incident, signature)) continue;
    incident.signatures.push_back(signature);
    has_news = true;
  }
  if (has_news && !incident.pending) {
    incident.pending = incident.told ? AlertEvent::Updated : AlertEvent::Opened;
    incident.due = state.now.wall + grace_of(topic);
  }
  if (std::exchange(incident.trouble, trouble) != trouble || has_news) save(state, incident);
  return incident;
}

void resolve(State& state, const Topic& topic, std::string summary) {
  Incident* incident = find_incident(state, topic);
  if (incident == nullptr) return;
  // What opens and resolves between two decisions has happened all the same.
  if (incident->pending && grace_of(topic) == 0s && !silence_end(state, *incident))
    send(state, *incident, *incident->pending);
  state.ledger.note(Notice::Level::Info, fmt::format("incident {} is resolved: {}", incident->id, summary));
  if (incident->told) {
    Incident ending = *incident;
    ending.trouble = {.summary = std::move(summary), .cause = incident->trouble.cause, .run = incident->trouble.run};
    if (const DagState* dag = dag_of(state, ending); dag != nullptr && dag->record.retired_at)
      ending.failed_runs.clear();
    send(state, ending, AlertEvent::Resolved);
  }
  close(state, topic);
}

void tend(State& state, const Topic& topic) {
  Incident* incident = find_incident(state, topic);
  if (incident == nullptr || !state.policy) return;
  const Time now = state.now.wall;
  const bool is_orphan = topic.kind == IncidentKind::Orphaned;
  if (is_orphan && !incident->pending) return close(state, topic);

  if (const auto end = silence_end(state, *incident)) {
    incident->due = end;
  } else if (!incident->pending && incident->acked_until > now) {
    incident->due = incident->acked_until;
  } else {
    const AlertEvent event = std::exchange(incident->pending, std::nullopt)
                                 .value_or(incident->told ? AlertEvent::Reminder : AlertEvent::Opened);
    const bool is_overshadowed = topic.kind == IncidentKind::Stale && event == AlertEvent::Reminder &&
                                 state.incidents.contains({topic.dag, IncidentKind::Failed});
    if (!is_overshadowed) send(state, *incident, event);
    if (event == AlertEvent::Reminder && incident->signatures.size() == kMostSignatures) incident->signatures.clear();
    incident->due = now + (is_orphan ? kOrphanLife : state.policy->remind_every);
  }
  save(state, *incident);
}

void retell(State& state, const std::string& channel) {
  if (!state.policy || !state.policy->channels.contains(channel)) return;
  for (auto& [topic, incident] : state.incidents) {
    if (incident.pending || silence_end(state, incident) || !is_meant_for(state, incident, channel)) continue;
    state.ledger.add(
        Message{0, channel, alert_for(state, incident, incident.told ? AlertEvent::Reminder : AlertEvent::Opened)});
    incident.told = true;
    save(state, incident);
  }
}

void move_incidents(State& state, const DagState& from, const DagState& to) {
  for (const Topic& topic : open_topics(state, from.record.id)) {
    const Topic heir{to.record.id, topic.kind, topic.subject};
    const bool was_about_the_old_file = topic.kind == IncidentKind::Orphaned || topic.kind == IncidentKind::Broken;
    if (was_about_the_old_file || state.incidents.contains(heir)) {
      resolve(state, topic, fmt::format("{} goes on as {}", from.record.id, to.record.id));
      continue;
    }
    Incident& moved = state.incidents[heir] = std::move(state.incidents.extract(topic).mapped());
    moved.dag = heir.dag;
    state.notices.clear(topic);
    save(state, moved);
  }
}

}  // namespace dagward::engine
