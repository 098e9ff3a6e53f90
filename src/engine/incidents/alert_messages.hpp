#pragma once

#include "engine/catalog/dag_registry.hpp"
#include "engine/incidents/incident_groups.hpp"

namespace dagward::engine {

/// Turns an event of an incident into messages, and notes in the incident which channels have heard of it. The caller
/// saves the incident. A program gets every incident on its own, and people get one page for a group.
class AlertMessages {
 public:
  AlertMessages(Context& context, const DagRegistry& dags, IncidentGroups& groups,
                const std::optional<AlertPolicy>& policy)
      : context_(context), dags_(dags), groups_(groups), policy_(policy) {}

  /// Returns the channels that an event of the incident is meant for, as the DAG and the policy are now.
  [[nodiscard]] std::vector<std::string> channels_for(const Incident& incident, AlertEvent event) const;

  /// These send any event but the end.
  void send(Incident& incident, AlertEvent event);
  void send_to(const std::string& channel, Incident& incident, AlertEvent event);
  void send_end(Incident& incident, std::string summary);
  void send_due_lists();

  [[nodiscard]] const DagEntry* dag_of(const Incident& incident) const;

 private:
  [[nodiscard]] Alert alert_for(const Incident& incident, AlertEvent event) const;
  [[nodiscard]] Alert alert_in_group(const Incident& incident, AlertEvent event, const GroupSummary& group) const;
  [[nodiscard]] Alert alert_for_page(const Incident& member, AlertEvent event, GroupSummary page) const;
  [[nodiscard]] bool is_for_people(const std::string& channel) const;
  void send_alone(const std::string& channel, const Incident& incident, AlertEvent event);
  void leave_earlier_page(const std::string& channel, Incident& incident);
  void post(const std::string& channel, Alert alert);

  Context& context_;
  const DagRegistry& dags_;
  IncidentGroups& groups_;
  const std::optional<AlertPolicy>& policy_;
};

/// Whether the channel has been sent the incident, on its own or in a group.
bool has_heard(const std::string& channel, const Incident& incident);

}  // namespace dagward::engine
