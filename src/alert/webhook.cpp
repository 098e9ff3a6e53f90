// The JSON for programs: webhooks, commands and PagerDuty.

#include <fmt/core.h>

#include "alert/wording.hpp"
#include "dagward/alert/formats.hpp"
#include "dagward/model/json.hpp"
#include "dagward/model/text.hpp"

namespace dagward::alert {
namespace {

/// The key has the opening time too, since a restored database gives out the same ids again.
std::string pagerduty_key(const Alert& alert, const Origin& origin) {
  if (!alert.group)
    return fmt::format("dagward-{}-{}-{}", origin.id, alert.id, alert.opened_at.time_since_epoch() / 1s);
  return fmt::format("dagward-{}-group-{}-{}", origin.id, alert.group->id,
                     alert.group->opened_at.time_since_epoch() / 1s);
}

}  // namespace

// These names are an interface: add to them, and change none.
std::string webhook_body(const Alert& alert, const Origin& origin) {
  const IncidentDetails& trouble = alert.trouble;
  const Wording wording = word(alert, origin);
  Json json{{"event", alert.event},
            {"id", alert.id},
            {"kind", alert.kind},
            {"severity", severity_of(alert.kind, alert.trouble)},
            {"group", alert.group ? Json(alert.group->id) : Json()},
            {"dag", or_null(alert.dag)},
            {"run", trouble.run},
            {"summary", trouble.summary},
            {"cause", or_null(trouble.cause)},
            {"reason", trouble.reason},
            {"failed_tasks", trouble.failed_tasks},
            {"failed_task_count", trouble.failed_count},
            {"blocked_tasks", trouble.blocked},
            {"blocked_task_count", trouble.blocked_count},
            {"log", or_null(trouble.log)},
            {"count", alert.count},
            {"name", or_null(alert.name)},
            {"owner", or_null(alert.owner)},
            {"runbook", or_null(alert.runbook)},
            {"last_success", alert.last_success},
            {"file_changed", alert.file_changed},
            {"revision", or_null(trouble.revision)},
            {"commit_count", trouble.commit_count},
            {"commits", Json::array()},
            {"opened_at", alert.opened_at},
            {"at", alert.at},
            {"host", origin.host},
            {"url", or_null(wording.url)},
            {"text", plain_text(alert, origin)},
            {"failures", Json::array()},
            {"failed_runs", Json::array()},
            {"commands", Json::array()}};
  for (const TaskFailure& each : trouble.failures)
    json["failures"].push_back({{"task", each.task},
                                {"reason", each.reason},
                                {"cause", each.cause},
                                {"attempts", each.attempts},
                                {"exit_code", each.exit_code}});
  for (const Commit& each : trouble.commits)
    json["commits"].push_back({{"id", each.id}, {"author", each.author}, {"subject", each.subject}});
  for (const FailedRun& each : alert.failed_runs)
    json["failed_runs"].push_back(
        {{"run", each.run}, {"interval_start", each.interval_start}, {"interval_end", each.interval_end}});
  for (const Step& step : wording.steps) json["commands"].push_back(step.command);
  return json_text(json);
}

std::string pagerduty_body(const Alert& alert, const Origin& origin, const std::string& routing_key) {
  constexpr std::size_t kLongestSummary = 1024;
  Json json{{"routing_key", routing_key},
            {"event_action", alert.event == AlertEvent::Resolved ? "resolve" : "trigger"},
            {"dedup_key", pagerduty_key(alert, origin)}};
  if (alert.event == AlertEvent::Resolved) return json_text(json);

  const Wording wording = word(alert, origin);
  Json details = Json::object();
  // The details are numbered, so that they keep their order when they are sorted by name.
  const auto add = [&](std::string_view label, const auto& value) {
    const std::string name = fmt::format("{:02} {}", details.size() + 1, label);
    if (!value.empty()) details[name] = value;
  };
  add("Cause", wording.cause);
  add("Notes", wording.notes);
  for (const Step& step : wording.steps) add(step.purpose, step.command);
  add("DAGs", wording.listing);
  add("Failed tasks", wording.failures);
  add("Around the cause", wording.log);
  add(kCommitsLabel, wording.commits);
  for (const auto& [label, value] : wording.facts) add(label, value);
  add("From", wording.footer);
  // A service may be set to wake nobody for a warning, and a test is to show that somebody would be woken.
  const Severity severity =
      alert.kind == IncidentKind::Test ? Severity::Critical : severity_of(alert.kind, alert.trouble);
  json["payload"] = {{"summary", one_line(wording.headline(), kLongestSummary)},
                     {"source", origin.host},
                     {"severity", severity},
                     {"timestamp", alert.at},
                     {"class", alert.kind},
                     {"custom_details", details}};
  if (!alert.dag.empty()) json["payload"]["component"] = alert.dag;
  if (!wording.url.empty()) json["links"].push_back({{"href", wording.url}, {"text", "Open in Dagward"}});
  if (alert.runbook.starts_with("https://") || alert.runbook.starts_with("http://"))
    json["links"].push_back({{"href", alert.runbook}, {"text", "Runbook"}});
  return json_text(json);
}

}  // namespace dagward::alert
