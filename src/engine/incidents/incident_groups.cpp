#include "engine/incidents/incident_groups.hpp"

#include <algorithm>

#include "dagward/model/text.hpp"

namespace dagward::engine {
namespace {

constexpr Duration kLongestGapBetweenJoins = 10min;
/// A cause as common as a timeout could otherwise keep one group going for ever, and nobody would be paged again.
constexpr Duration kLongestTimeToJoin = 1h;

/// A list is sent once no DAG has joined for a while, and it does not wait long for that.
constexpr Duration kQuietBeforeList = 10s;
constexpr Duration kLongestWaitForList = 1min;
constexpr Duration kGapBetweenLists = 5min;

constexpr std::size_t kMostMemberships = 20;
constexpr std::size_t kMostDagsNamed = 1000;

Membership& membership_in(Incident& incident, GroupId id) {
  return *std::ranges::find(incident.groups, id, &Membership::group);
}

}  // namespace

const Membership* page_of(const Incident& incident, const std::string& channel) {
  const auto found = std::ranges::find_if(
      incident.groups, [&](const Membership& each) { return std::ranges::count(each.channels, channel) > 0; });
  return found == incident.groups.end() ? nullptr : &*found;
}

void IncidentGroups::add(const Incident& incident) {
  for (const Membership& membership : incident.groups) add(incident.key(), membership);
}

void IncidentGroups::remove(const Incident& incident) {
  for (const Membership& membership : incident.groups) remove(incident.key(), membership);
}

void IncidentGroups::add(const IncidentKey& key, const Membership& membership) {
  const GroupId id = membership.group;
  Group& group = groups_.try_emplace(id, membership.opened_at, membership.signature, membership.cause).first->second;
  group.is_shared = group.is_shared || membership.is_shared;
  group.last_joined_at = std::max(group.last_joined_at, membership.joined_at);
  group.listed_at = std::max(group.listed_at, membership.listed_at);
  group.members.insert(key);
  for (const std::string& channel : membership.channels) group.pages[channel].members.insert(key);
  for (const std::string_view form : split(group.signature, '\n')) {
    GroupId& latest = latest_by_signature_[std::string(form)];
    latest = std::max(latest, id);
  }
  if (!membership.unlisted_on.empty()) set_list_due(id, membership.unlisted_since);
}

void IncidentGroups::remove(const IncidentKey& key, const Membership& membership) {
  Group& group = groups_.at(membership.group);
  group.members.erase(key);
  for (const std::string& channel : membership.channels) group.pages[channel].members.erase(key);
  if (!group.members.empty()) return;
  for (const std::string_view form : split(group.signature, '\n')) {
    const auto latest = latest_by_signature_.find(form);
    if (latest != latest_by_signature_.end() && latest->second == membership.group) latest_by_signature_.erase(latest);
  }
  lists_due_.clear(membership.group);
  groups_.erase(membership.group);
}

std::optional<GroupId> IncidentGroups::find_open_to(const Incident& incident, const std::string& signature) const {
  const Time now = context_.now.wall;
  for (const std::string_view form : split(signature, '\n')) {
    const auto latest = latest_by_signature_.find(form);
    if (latest == latest_by_signature_.end()) continue;
    const Group& group = groups_.at(latest->second);
    // A flapping DAG that now fails for good has news, which must not end as a line in its own list.
    const auto own = group.members.lower_bound({incident.dag});
    if (own != group.members.end() && own->dag == incident.dag && *own != incident.key()) continue;
    if (std::chrono::abs(now - group.last_joined_at) <= kLongestGapBetweenJoins &&
        now - group.opened_at <= kLongestTimeToJoin)
      return latest->second;
  }
  return std::nullopt;
}

void IncidentGroups::join(Incident& incident, const std::string& signature, const std::string& cause, RunId run) {
  const Time now = context_.now.wall;
  std::vector<Membership>& own = incident.groups;
  const std::optional<GroupId> id = find_open_to(incident, signature);
  if (!id) {
    own.push_back({context_.batch.next_serial(), now, signature, cause, now, run});
  } else if (const auto earlier = std::ranges::find(own, *id, &Membership::group); earlier != own.end()) {
    std::rotate(earlier, earlier + 1, own.end());
  } else {
    const Group& group = groups_.at(*id);
    if (!group.is_shared) {
      Incident& first = open_.at(*group.members.begin());
      membership_in(first, *id).is_shared = true;
      context_.batch.save(first);
    }
    own.push_back({*id, group.opened_at, group.signature, group.cause, now, run, true});
  }
  add(incident.key(), own.back());
  if (own.size() <= kMostMemberships) return;
  const auto oldest = std::ranges::find_if(own, [](const Membership& each) { return each.channels.empty(); });
  if (oldest >= own.end() - 1) return;
  remove(incident.key(), *oldest);
  own.erase(oldest);
}

bool IncidentGroups::put_on_page(Incident& incident, const std::string& channel) {
  const Time now = context_.now.wall;
  Membership& membership = incident.groups.back();
  Page& page = groups_.at(membership.group).pages[channel];
  membership.channels.push_back(channel);
  page.members.insert(incident.key());
  if (page.members.size() == 1) {
    page.sent_at = now;
    return true;
  }
  membership.unlisted_on.push_back(channel);
  membership.unlisted_since = now;
  set_list_due(membership.group, now);
  return false;
}

std::optional<GroupSummary> IncidentGroups::take_off_page(Incident& incident, const std::string& channel) {
  for (Membership& membership : incident.groups) {
    if (std::erase(membership.channels, channel) == 0) continue;
    std::erase(membership.unlisted_on, channel);
    Page& page = groups_.at(membership.group).pages.at(channel);
    page.members.erase(incident.key());
    if (page.members.empty()) return summary(membership.group);
  }
  return std::nullopt;
}

bool IncidentGroups::take_reminder(GroupId id, const std::string& channel, Duration remind_every) {
  const Time now = context_.now.wall;
  std::optional<Time>& sent_at = groups_.at(id).pages.at(channel).sent_at;
  if (sent_at && *sent_at <= now && now < *sent_at + remind_every) return false;
  sent_at = now;
  return true;
}

void IncidentGroups::forget_reminders(const std::string& channel) {
  for (auto& [id, group] : groups_) {
    if (const auto page = group.pages.find(channel); page != group.pages.end()) page->second.sent_at.reset();
  }
}

void IncidentGroups::set_list_due(GroupId id, Time joined_at) {
  Group& group = groups_.at(id);
  group.unlisted_since = std::min(group.unlisted_since.value_or(joined_at), joined_at);
  const Time gathered = std::min(joined_at + kQuietBeforeList, *group.unlisted_since + kLongestWaitForList);
  lists_due_.set(id, std::max(gathered, group.listed_at ? *group.listed_at + kGapBetweenLists : gathered));
}

std::optional<IncidentGroups::List> IncidentGroups::take_due_list() {
  const Time now = context_.now.wall;
  // Only a clock that has gone back can leave a list due further ahead than this.
  const bool is_too_far_ahead = lists_due_.next() > now + kGapBetweenLists;
  const auto id = lists_due_.take_due(is_too_far_ahead ? Time::max() : now);
  if (!id) return std::nullopt;
  Group& group = groups_.at(*id);
  group.unlisted_since.reset();
  List list{*id};
  for (const IncidentKey& key : group.members) {
    Incident& incident = open_.at(key);
    Membership& membership = membership_in(incident, *id);
    if (membership.unlisted_on.empty()) continue;
    for (const std::string& channel : std::exchange(membership.unlisted_on, {}))
      list.channels.emplace(channel, &incident);
    group.listed_at = membership.listed_at = now;
    context_.batch.save(incident);
  }
  return list;
}

GroupSummary IncidentGroups::summary(GroupId id, const std::string& channel) const {
  const Group& group = groups_.at(id);
  GroupSummary summary{id, group.opened_at, group.is_shared};
  const auto page = group.pages.find(channel);
  if (page == group.pages.end()) return summary;
  summary.dag_count = std::ssize(page->second.members);
  for (const IncidentKey& key : page->second.members) {
    if (summary.dags.size() == kMostDagsNamed) break;
    summary.dags.push_back(key.dag);
  }
  return summary;
}

}  // namespace dagward::engine
