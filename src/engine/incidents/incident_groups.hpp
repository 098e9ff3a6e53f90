#pragma once

#include <map>
#include <set>

#include "engine/core/context.hpp"
#include "engine/core/due_times.hpp"

namespace dagward::engine {

using OpenIncidents = std::map<IncidentKey, Incident>;

/// Knows which open incidents have one cause, and for which of them each channel has a page open. A page is what
/// people get: an alert in PagerDuty, or a message that has not been followed by its end. An incident is on at most one
/// page of a channel. All but the times of reminders is worked out from the incidents' memberships.
class IncidentGroups {
 public:
  IncidentGroups(Context& context, OpenIncidents& open) : context_(context), open_(open) {}

  /// Puts the incident in the group of a cause that is new to it. `signature` comes from `shared_signature`.
  void join(Incident& incident, const std::string& signature, const std::string& cause, RunId run);
  /// These keep the groups right when an incident gets a key or loses it.
  void add(const Incident& incident);
  void remove(const Incident& incident);

  /// Puts the incident on the channel's page of its latest group. It returns true if that opens the page. Otherwise the
  /// DAG will be in the group's next list.
  bool put_on_page(Incident& incident, const std::string& channel);
  /// Takes the incident off its page of the channel. If that closes the page, it returns the page's group.
  std::optional<GroupSummary> take_off_page(Incident& incident, const std::string& channel);
  /// Returns whether a page's reminder is due, and if so counts it as sent.
  bool take_reminder(GroupId id, const std::string& channel, Duration remind_every);
  void forget_reminders(const std::string& channel);

  /// The pages that have gained DAGs, each with one of those DAGs' incidents.
  struct List {
    GroupId group = 0;
    std::map<std::string, const Incident*> channels;
  };
  /// Takes a group whose list is due, and counts all its DAGs as listed.
  std::optional<List> take_due_list();
  [[nodiscard]] std::optional<Time> next_due() const { return lists_due_.next(); }

  /// Describes a group. With a channel, it names the DAGs that are on that channel's page.
  [[nodiscard]] GroupSummary summary(GroupId id, const std::string& channel = "") const;
  [[nodiscard]] const std::string& cause_of(GroupId id) const { return groups_.at(id).cause; }
  [[nodiscard]] std::size_t size_of(GroupId id) const { return groups_.at(id).members.size(); }

 private:
  struct Page {
    std::set<IncidentKey> members;
    std::optional<Time> sent_at;
  };

  struct Group {
    Time opened_at;
    std::string signature;
    std::string cause;
    bool is_shared = false;
    Time last_joined_at;
    std::set<IncidentKey> members;
    std::map<std::string, Page> pages;
    std::optional<Time> unlisted_since;
    std::optional<Time> listed_at;
  };

  [[nodiscard]] std::optional<GroupId> find_open_to(const Incident& incident, const std::string& signature) const;
  void add(const IncidentKey& key, const Membership& membership);
  void remove(const IncidentKey& key, const Membership& membership);
  void set_list_due(GroupId id, Time joined_at);

  Context& context_;
  OpenIncidents& open_;
  std::map<GroupId, Group> groups_;
  std::map<std::string, GroupId, std::less<>> latest_by_signature_;
  DueTimes<Time, GroupId> lists_due_;
};

/// Returns the membership by which the incident is on a page of the channel, or null.
const Membership* page_of(const Incident& incident, const std::string& channel);

}  // namespace dagward::engine
