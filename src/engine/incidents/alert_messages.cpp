#include "engine/incidents/alert_messages.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/text.hpp"

namespace dagward::engine {
namespace {

bool has_name(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

// A retry would only wait again for the upstream, and the cause names the command that mends that.
void add_group_retry(IncidentDetails& trouble, GroupId group, const char* purpose) {
  if (trouble.reason != Reason::Upstream)
    trouble.steps.push_back({purpose, fmt::format("dagward retry --group {}", group)});
}

}  // namespace

bool has_heard(const std::string& channel, const Incident& incident) {
  return has_name(incident.told_to, channel) || page_of(incident, channel) != nullptr;
}

const DagEntry* AlertMessages::dag_of(const Incident& incident) const {
  const auto found = dags_.all().find(incident.dag);
  return found == dags_.all().end() ? nullptr : &found->second;
}

std::vector<std::string> AlertMessages::channels_for(const Incident& incident, AlertEvent event) const {
  if (!policy_) return {};
  const DagEntry* dag = dag_of(incident);
  const std::string failing = incident.kind == IncidentKind::Delivery ? incident.subject : "";
  std::vector<std::string> channels = policy_->channels_for(severity_of(incident.kind, incident.trouble),
                                                            dag == nullptr ? nullptr : dag->definition.get(), failing);
  // An incident about a failing channel goes to that channel only from its reminders on, which show when it works
  // again.
  if (event >= AlertEvent::Reminder && policy_->channels.contains(failing)) channels.push_back(failing);
  return channels;
}

bool AlertMessages::is_for_people(const std::string& channel) const {
  const auto found = policy_->channels.find(channel);
  return found != policy_->channels.end() && found->second.audience != Audience::Program;
}

Alert AlertMessages::alert_for(const Incident& incident, AlertEvent event) const {
  Alert alert{event,          incident.id,      incident.kind,        context_.now.wall, incident.opened_at,
              incident.count, incident.trouble, incident.failed_runs, incident.dag};
  const DagEntry* dag = dag_of(incident);
  if (dag == nullptr || !dag->definition) return alert;
  const Dag& definition = *dag->definition;
  alert.name = one_line(definition.name, 200);
  alert.owner = one_line(definition.owner, 200);
  alert.runbook = one_line(definition.runbook, 1000);
  alert.timezone = definition.timezone;
  alert.last_success = dag->record.last_success;
  // A suspect run may itself be the last success.
  if (incident.kind == IncidentKind::Suspect) return alert;
  // The definition is the last good one, which says nothing of a file that is broken or gone.
  if (dag->record.succeeded_source != 0 && dag->record.error.empty() && !dag->record.retired_at)
    alert.file_changed = source_checksum(definition) != dag->record.succeeded_source;
  return alert;
}

Alert AlertMessages::alert_in_group(const Incident& incident, AlertEvent event, const GroupSummary& group) const {
  Alert alert = alert_for(incident, event);
  alert.group = {group.id, group.opened_at, group.is_shared};
  if (group.is_shared && event != AlertEvent::Resolved)
    add_group_retry(alert.trouble, group.id, "Retry every DAG that has failed by this cause");
  return alert;
}

Alert AlertMessages::alert_for_page(const Incident& member, AlertEvent event, GroupSummary page) const {
  if (page.dag_count == 1)
    return alert_in_group(member, event == AlertEvent::Joined ? AlertEvent::Opened : event, page);
  Alert alert{event, member.id, member.kind, context_.now.wall, page.opened_at, page.dag_count};
  if (const DagEntry* dag = dag_of(member); dag != nullptr && dag->definition)
    alert.timezone = dag->definition->timezone;
  alert.trouble = {.summary = fmt::format("{} DAGs have failed by one cause", page.dag_count),
                   .cause = groups_.cause_of(page.id),
                   .reason = member.trouble.reason,
                   .steps = {{"See each", fmt::format("dagward incidents --group {}", page.id)}}};
  if (const std::int64_t others = static_cast<std::int64_t>(groups_.size_of(page.id)) - page.dag_count; others > 0) {
    alert.trouble.notes.push_back(
        fmt::format("The group has {} besides these, which the commands cover too.", count_of(others, "DAG")));
  }
  if (event == AlertEvent::Reminder)
    alert.trouble.steps.push_back({"No reminders for a day", fmt::format("dagward ack --group {}", page.id)});
  add_group_retry(alert.trouble, page.id, "Retry them all");
  alert.group = std::move(page);
  return alert;
}

void AlertMessages::post(const std::string& channel, Alert alert) {
  if (policy_->channels.contains(channel)) context_.batch.add(Message{0, channel, std::move(alert)});
}

// A pager takes an alert that has a group for that group's page, so only a program is told the group here.
void AlertMessages::send_alone(const std::string& channel, const Incident& incident, AlertEvent event) {
  post(channel, incident.groups.empty() || is_for_people(channel)
                    ? alert_for(incident, event)
                    : alert_in_group(incident, event, groups_.summary(incident.groups.back().group)));
}

// A reader learns of the new cause from the next message. A pager would keep the earlier cause's alert open for ever.
void AlertMessages::leave_earlier_page(const std::string& channel, Incident& incident) {
  const bool had_own_page = std::erase(incident.told_to, channel) > 0;
  const auto closed = groups_.take_off_page(incident, channel);
  if (policy_->channels.at(channel).audience != Audience::Pager) return;
  if (had_own_page) send_alone(channel, incident, AlertEvent::Resolved);
  if (closed) post(channel, alert_in_group(incident, AlertEvent::Resolved, *closed));
}

void AlertMessages::send(Incident& incident, AlertEvent event) {
  for (const std::string& channel : channels_for(incident, event)) send_to(channel, incident, event);
}

void AlertMessages::send_to(const std::string& channel, Incident& incident, AlertEvent event) {
  incident.told = true;
  const bool has_own_page = has_name(incident.told_to, channel);
  if (incident.groups.empty() || !is_for_people(channel) || (event == AlertEvent::Reminder && has_own_page)) {
    if (!has_own_page) incident.told_to.push_back(channel);
    return send_alone(channel, incident, event);
  }
  if (const Membership* page = page_of(incident, channel); page != nullptr && event == AlertEvent::Reminder) {
    if (groups_.take_reminder(page->group, channel, policy_->remind_every))
      post(channel, alert_for_page(incident, event, groups_.summary(page->group, channel)));
    return;
  }
  leave_earlier_page(channel, incident);
  if (groups_.put_on_page(incident, channel))
    post(channel, alert_in_group(incident, event, groups_.summary(incident.groups.back().group)));
}

void AlertMessages::send_end(Incident& incident, std::string summary) {
  if (!policy_) return;
  Incident ending = incident;
  ending.trouble = {.summary = std::move(summary),
                    .cause = incident.trouble.cause,
                    .run = incident.trouble.run,
                    .is_forecast = incident.trouble.is_forecast};
  if (const DagEntry* dag = dag_of(ending); dag != nullptr && dag->record.retired_at) ending.failed_runs.clear();
  const std::vector<std::string> meant = channels_for(incident, AlertEvent::Resolved);
  for (const auto& [channel, settings] : policy_->channels) {
    const auto closed = groups_.take_off_page(incident, channel);
    if (has_name(incident.told_to, channel) || (incident.groups.empty() && has_name(meant, channel))) {
      send_alone(channel, ending, AlertEvent::Resolved);
    } else if (closed) {
      Alert alert = alert_in_group(ending, AlertEvent::Resolved, *closed);
      if (closed->is_shared) {
        alert.trouble.summary = fmt::format("group {}, with its last DAG: {}", closed->id, alert.trouble.summary);
        alert.trouble.steps = {{"List the group's failed runs that nothing has made good",
                                fmt::format("dagward retry --group {} --dry-run", closed->id)}};
      }
      post(channel, std::move(alert));
    }
  }
}

void AlertMessages::send_due_lists() {
  while (const auto list = groups_.take_due_list()) {
    for (const auto& [channel, member] : list->channels) {
      if (is_for_people(channel))
        post(channel, alert_for_page(*member, AlertEvent::Joined, groups_.summary(list->group, channel)));
    }
  }
}

}  // namespace dagward::engine
