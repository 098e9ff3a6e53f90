#pragma once

#include "engine/catalog/dag_registry.hpp"
#include "engine/core/due_times.hpp"

namespace dagward::engine {

/// Owns the open incidents, and decides when each is sent and to which channels. An incident is sent when it opens,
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
  [[nodiscard]] std::optional<Time> next_due() const { return due_.next(); }

 private:
  void save(const Incident& incident);
  void close(const IncidentKey& key);
  void send(Incident& incident, AlertEvent event);
  [[nodiscard]] const DagEntry* dag_of(const Incident& incident) const;
  [[nodiscard]] std::optional<Time> silence_end(const Incident& incident) const;
  [[nodiscard]] Alert alert_for(const Incident& incident, AlertEvent event) const;
  [[nodiscard]] bool is_meant_for(const Incident& incident, const std::string& channel) const;

  Context& context_;
  const DagRegistry& dags_;
  std::optional<AlertPolicy> policy_;
  std::map<IncidentKey, Incident> open_;
  DueTimes<Time, IncidentKey> due_;
};

/// Whether `raise` would send the incident again for this signature.
bool is_new_cause(const Incident& incident, const std::string& signature);

}  // namespace dagward::engine
