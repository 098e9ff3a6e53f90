#include "engine/incidents/incident_tracker.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace dagward::engine {
namespace {

/// An incident remembers at most this many causes, since a cause that is new each time would otherwise be a message
/// each time. Further causes wait for the reminder.
constexpr std::size_t kMostSignatures = 20;

/// An incident about a file waits this long before its first alert, so nobody hears of a deploy that removes files and
/// then writes them.
constexpr Duration kDeployGrace = 3s;

/// An incident that is sent only once stays open for this long.
constexpr Duration kLifeWithoutReminders = 24h;

constexpr Duration kAckLife = 24h;

Duration grace_of(const IncidentKey& key) {
  return traits_of(key.kind).is_about_file && key.subject != kConfiguration ? kDeployGrace : Duration();
}

}  // namespace

bool is_new_cause(const Incident& incident, const std::string& signature) {
  return incident.signatures.size() < kMostSignatures &&
         std::ranges::find(incident.signatures, signature) == incident.signatures.end();
}

IncidentTracker::IncidentTracker(Context& context, const DagRegistry& dags, std::vector<Incident> open)
    : context_(context), messages_(context, dags, groups_, policy_) {
  for (Incident& incident : open) {
    const IncidentKey key = incident.key();
    due_.set(key, incident.due);
    groups_.add(incident);
    open_.emplace(key, std::move(incident));
  }
}

bool IncidentTracker::set_policy(AlertPolicy policy) {
  if (policy_ == policy) return false;
  policy_ = std::move(policy);
  has_new_policy_ = true;
  for (auto& [key, incident] : open_) {
    note_who_was_told(incident);
    if (incident.pending || traits_of(key.kind).expires) continue;
    // An incident that no channel has heard of is sent as soon as there is a channel.
    const Time due =
        context_.now.wall + (incident.told || policy_->channels.empty() ? policy_->remind_every : Duration());
    if (incident.due <= due) continue;
    incident.due = due;
    save(incident);
  }
  return true;
}

// An incident from an outage, or from a database of an earlier version, does not say which channels were told of it.
void IncidentTracker::note_who_was_told(Incident& incident) {
  const auto has_page = [](const Membership& each) { return !each.channels.empty(); };
  if (!incident.told || !incident.told_to.empty() || std::ranges::any_of(incident.groups, has_page)) return;
  incident.told_to = messages_.channels_for(incident, AlertEvent::Opened);
  save(incident);
}

const Incident* IncidentTracker::find(const IncidentKey& key) const {
  const auto found = open_.find(key);
  return found == open_.end() ? nullptr : &found->second;
}

std::vector<IncidentKey> IncidentTracker::open_keys(const std::string& dag, std::optional<IncidentKind> kind) const {
  std::vector<IncidentKey> keys;
  for (auto each = open_.lower_bound({dag, kind.value_or(kIncidentKinds.front())});
       each != open_.end() && each->first.dag == dag && (!kind || each->first.kind == kind); ++each)
    keys.push_back(each->first);
  return keys;
}

std::optional<Time> IncidentTracker::silence_end(const Incident& incident) const {
  const DagEntry* dag = messages_.dag_of(incident);
  return dag != nullptr && dag->record.silenced_until > context_.now.wall ? dag->record.silenced_until : std::nullopt;
}

void IncidentTracker::close(const IncidentKey& key) {
  Incident incident = std::move(open_.extract(key).mapped());
  groups_.remove(incident);
  incident.resolved_at = context_.now.wall;
  incident.pending.reset();
  incident.due.reset();
  context_.batch.save(incident);
  due_.clear(key);
}

void IncidentTracker::save(const Incident& incident) {
  context_.batch.save(incident);
  due_.set(incident.key(), incident.due);
}

void IncidentTracker::raise(const IncidentKey& key, IncidentDetails trouble,
                            const std::vector<std::string>& signatures) {
  const auto [entry, opens] = open_.try_emplace(key);
  Incident& incident = entry->second;
  if (opens) {
    incident = {.id = context_.batch.next_incident_id(),
                .dag = key.dag,
                .kind = key.kind,
                .subject = key.subject,
                .opened_at = context_.now.wall};
    context_.batch.log(Notice::Level::Warning,
                       fmt::format("incident {} is open ({}): {}", incident.id, name_of(key.kind), trouble.summary));
  }
  bool has_news = opens;
  for (const std::string& signature : signatures) {
    if (!is_new_cause(incident, signature)) continue;
    incident.signatures.push_back(signature);
    has_news = true;
  }
  // Whoever acked the incident has not seen the new cause.
  if (has_news) incident.acked_until.reset();
  if (has_news && !has_unsent_news(incident)) {
    incident.pending = incident.told ? AlertEvent::Updated : AlertEvent::Opened;
    incident.due = context_.now.wall + grace_of(key);
  }
  if (std::exchange(incident.trouble, trouble) != trouble || has_news) save(incident);
}

void IncidentTracker::join_group(const IncidentKey& key, const std::string& signature, const std::string& cause,
                                 RunId run) {
  update(key, [&](Incident& incident) { groups_.join(incident, signature, cause, run); });
}

void IncidentTracker::remind_once(const IncidentKey& key) {
  update(key, [&](Incident& incident) {
    if (!incident.pending && incident.told) incident.pending = AlertEvent::Reminder;
    if (!incident.due) incident.due = context_.now.wall;
  });
}

void IncidentTracker::resolve(const IncidentKey& key, std::string summary) {
  if (!open_.contains(key)) return;
  Incident& incident = open_.at(key);
  // An incident that opens and resolves between two decisions has happened all the same, so it is still sent.
  if (has_unsent_news(incident) && grace_of(key) == 0s && !silence_end(incident))
    messages_.send(incident, *incident.pending);
  context_.batch.log(Notice::Level::Info, fmt::format("incident {} is resolved: {}", incident.id, summary));
  if (incident.told) messages_.send_end(incident, std::move(summary));
  close(key);
}

void IncidentTracker::send_due(const IncidentKey& key) {
  if (!open_.contains(key) || !policy_) return;
  Incident& incident = open_.at(key);
  const Time now = context_.now.wall;
  const bool is_sent_once = traits_of(key.kind).expires;
  if (is_sent_once && !incident.pending) return close(key);

  if (!traits_of(key.kind).has_reminders && !incident.pending && incident.told) {
    incident.due.reset();
  } else if (const auto end = silence_end(incident)) {
    incident.due = end;
  } else if (!has_unsent_news(incident) && incident.acked_until > now) {
    incident.due = incident.acked_until;
  } else {
    const AlertEvent event = std::exchange(incident.pending, std::nullopt)
                                 .value_or(incident.told ? AlertEvent::Reminder : AlertEvent::Opened);
    const bool is_overshadowed = key.kind == IncidentKind::Stale && event == AlertEvent::Reminder &&
                                 open_.contains({key.dag, IncidentKind::Failed});
    if (!is_overshadowed) messages_.send(incident, event);
    if (event == AlertEvent::Reminder && incident.signatures.size() == kMostSignatures) incident.signatures.clear();
    incident.due = now + (is_sent_once ? kLifeWithoutReminders : policy_->remind_every);
  }
  save(incident);
}

// An incident that is about to be sent to every channel would reach a channel twice.
bool IncidentTracker::may_send_again(const Incident& incident) const {
  const bool is_about_to_be_sent = has_unsent_news(incident) || (!incident.told && incident.due <= context_.now.wall);
  return !is_about_to_be_sent && !silence_end(incident);
}

void IncidentTracker::send_lists_and_rerouted() {
  if (std::exchange(has_new_policy_, false)) {
    for (auto& [key, incident] : open_) {
      if (!incident.told || !may_send_again(incident)) continue;
      for (const std::string& channel : messages_.channels_for(incident, AlertEvent::Opened)) {
        if (has_heard(channel, incident)) continue;
        messages_.send_to(channel, incident, AlertEvent::Reminder);
        save(incident);
      }
    }
  }
  messages_.send_due_lists();
}

void IncidentTracker::resend_open_incidents(const std::string& channel) {
  groups_.forget_reminders(channel);
  for (auto& [key, incident] : open_) {
    const AlertEvent event = incident.told ? AlertEvent::Reminder : AlertEvent::Opened;
    if (!may_send_again(incident) ||
        std::ranges::count(messages_.channels_for(incident, AlertEvent::Reminder), channel) == 0)
      continue;
    messages_.send_to(channel, incident, event);
    save(incident);
  }
}

void IncidentTracker::rename(const DagRenamed& rename) {
  for (const IncidentKey& key : open_keys(rename.from)) {
    const IncidentKey heir{rename.to, key.kind, key.subject};
    if (traits_of(key.kind).is_about_file || open_.contains(heir)) {
      resolve(key, fmt::format("{} goes on as {}", rename.from, rename.to));
      continue;
    }
    groups_.remove(open_.at(key));
    Incident& moved = open_[heir] = std::move(open_.extract(key).mapped());
    moved.dag = heir.dag;
    groups_.add(moved);
    due_.clear(key);
    save(moved);
  }
}

void IncidentTracker::update(const IncidentKey& key, const std::function<void(Incident&)>& change) {
  Incident& incident = open_.at(key);
  change(incident);
  save(incident);
}

void IncidentTracker::adopt(Incident incident) {
  if (open_.contains(incident.key())) return;
  // The incident's cause has been sent already, so raising it again must not count as a new cause.
  incident.signatures = {""};
  note_who_was_told(incident);
  save(open_[incident.key()] = incident);
}

Answer<Incident> IncidentTracker::acknowledge(IncidentId id) {
  const auto found = std::ranges::find_if(open_, [&](const auto& each) { return each.second.id == id; });
  if (found == open_.end())
    return refuse(Refusal::Kind::NotFound,
                  fmt::format("there is no open incident {}; 'dagward incidents' lists them", id));
  found->second.acked_until = context_.now.wall + kAckLife;
  save(found->second);
  context_.emit(IncidentAcknowledged{found->first});
  return found->second;
}

void IncidentTracker::postpone_alerts(const std::string& dag, Time end) {
  for (const IncidentKey& key : open_keys(dag)) {
    Incident& incident = open_.at(key);
    if (!incident.pending && traits_of(key.kind).expires) continue;
    incident.due = end;
    save(incident);
  }
}

void IncidentTracker::set_times_back(const std::string& dag) {
  const Time now = context_.now.wall;
  for (const IncidentKey& key : open_keys(dag)) {
    Incident& incident = open_.at(key);
    const bool was_sent_ahead = policy_ && incident.due > now + policy_->remind_every;
    if (incident.opened_at <= now && !was_sent_ahead) continue;
    incident.opened_at = std::min(incident.opened_at, now);
    incident.due = now;
    save(incident);
  }
}

}  // namespace dagward::engine
