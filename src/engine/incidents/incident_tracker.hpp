#pragma once

#include "engine/incidents/alert_messages.hpp"

namespace dagward::engine {

/// Owns the open incidents, and decides when each is sent. An incident is sent when it opens,
/// when it gets a new cause, as a reminder, and when it resolves. The detectors decide what is wrong.
class IncidentTracker {
 public:
  IncidentTracker(Context& context, const DagRegistry& dags, std::vector<Incident> open);

  /// Sets the policy, and returns whether it has changed. Without a policy, the tracker keeps incidents and sends
  /// nothing.
  bool set_policy(AlertPolicy policy);

  /// Opens the incident, or brings it up to date. If one of the `signatures` is new to it, it is sent again and loses
  /// its ack.
  void raise(const IncidentKey& key, IncidentDetails trouble, const std::vector<std::string>& signatures = {});
  /// Puts an open incident in the group of the DAGs that have lately failed by this cause, which must be new to it.
  void join_group(const IncidentKey& key, const std::string& signature, const std::string& cause, RunId run);
  /// Has an open incident of a kind without reminders sent once more, but no sooner than a reminder would be.
  void remind_once(const IncidentKey& key);
  /// Lets `change` edit an open incident, and saves it.
  void update(const IncidentKey& key, const std::function<void(Incident&)>& change);
  /// Closes the incident, and tells the channels if any has heard of it. It does nothing unless the incident is open.
  void resolve(const IncidentKey& key, std::string summary);
  /// Takes in an incident that was opened and sent while there was no database.
  void adopt(Incident incident);

  /// Takes an incident whose alert or reminder is due. The caller updates its description, and then calls `send_due`.
  std::optional<IncidentKey> take_due() { return due_.take_due(context_.now.wall); }
  /// Sends what is pending, or a reminder, unless an ack or a silence puts that off.
  void send_due(const IncidentKey& key);
  /// Sends the groups' lists, and the incidents that a new policy has routed to other channels. It ends a decision.
  void send_lists_and_rerouted();
  /// Tells one channel of every open incident that it would have been told of.
  void resend_open_incidents(const std::string& channel);

  Answer<Incident> acknowledge(IncidentId id);
  /// Puts off the DAG's alerts until its silence ends.
  void postpone_alerts(const std::string& dag, Time end);
  void rename(const DagRenamed& rename);
  /// Sets back to the present the times of the DAG's incidents that were recorded while the clock was ahead.
  void set_times_back(const std::string& dag);

  [[nodiscard]] const std::optional<AlertPolicy>& policy() const { return policy_; }
  [[nodiscard]] const std::map<IncidentKey, Incident>& all() const { return open_; }
  /// Returns the open incident of this key, or null.
  [[nodiscard]] const Incident* find(const IncidentKey& key) const;
  [[nodiscard]] std::vector<IncidentKey> open_keys(const std::string& dag, std::optional<IncidentKind> kind = {}) const;
  [[nodiscard]] std::optional<Time> next_due() const { return earliest({due_.next(), groups_.next_due()}); }

 private:
  void save(const Incident& incident);
  void close(const IncidentKey& key);
  void note_who_was_told(Incident& incident);
  [[nodiscard]] std::optional<Time> silence_end(const Incident& incident) const;
  [[nodiscard]] bool may_send_again(const Incident& incident) const;

  Context& context_;
  std::optional<AlertPolicy> policy_;
  bool has_new_policy_ = false;
  OpenIncidents open_;
  DueTimes<Time, IncidentKey> due_;
  IncidentGroups groups_{context_, open_};
  AlertMessages messages_;
};

/// Whether the incident has an opening or a new cause that waits to be sent.
inline bool has_unsent_news(const Incident& incident) {
  return incident.pending && incident.pending != AlertEvent::Reminder;
}

/// Whether `raise` would send the incident again for this signature.
bool is_new_cause(const Incident& incident, const std::string& signature);

}  // namespace dagward::engine
