#include "alert/wording.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "dagward/alert/formats.hpp"
#include "dagward/model/answers/commit_lines.hpp"
#include "dagward/model/text.hpp"
#include "dagward/schedule/zone.hpp"

namespace dagward::alert {
namespace {

std::string local(Time time, const Alert& alert) {
  const auto zone = schedule::find_zone(alert.timezone.empty() ? "UTC" : alert.timezone).value_or(schedule::Zone());
  return cctz::format("%Y-%m-%d %H:%M %Z", time, zone);
}

std::string title_of(const Alert& alert) {
  const std::string& summary = alert.trouble.summary;
  switch (alert.event) {
    case AlertEvent::Updated: return "New cause: " + summary;
    case AlertEvent::Reminder:
      return fmt::format("Still open after {}: {}", brief(alert.at - alert.opened_at), summary);
    case AlertEvent::Resolved: return "Resolved: " + summary;
    case AlertEvent::Opened:
    case AlertEvent::Joined: break;
  }
  return summary;
}

std::string page_of(const Alert& alert) {
  const IncidentDetails& trouble = alert.trouble;
  if (trouble.run && !trouble.task_to_show().empty())
    return fmt::format("/runs/{}/tasks/{}", *trouble.run, percent_encoded(trouble.task_to_show()));
  if (trouble.run) return fmt::format("/runs/{}", *trouble.run);
  if (alert.kind == IncidentKind::Report) return "/";
  return alert.dag.empty() ? "/incidents" : "/dags/" + percent_encoded(alert.dag);
}

std::string describe(const TaskFailure& failure) {
  return failure.attempts > 0 ? fmt::format("{}, {}", failure.how(), count_of(failure.attempts, "attempt"))
                              : failure.how();
}

void list_runs_never_made_good(const Alert& alert, Wording& wording) {
  constexpr std::size_t kMostListed = 10;
  const auto& runs = alert.failed_runs;
  if (runs.empty()) return;
  wording.notes.emplace_back(
      "These failed runs were never made good. If the DAG reads from a cursor or DAGWARD_SINCE, a later run has done "
      "their work. Otherwise retry them:");
  for (const FailedRun& run : std::span(runs).last(std::min(runs.size(), kMostListed))) {
    const std::string end = local(run.interval_end, alert);
    wording.steps.push_back(
        {run.interval_start == run.interval_end ? end : fmt::format("{} to {}", local(run.interval_start, alert), end),
         fmt::format("dagward retry {}", run.run)});
  }
  if (runs.size() > kMostListed)
    wording.steps.push_back(
        {"Earlier ones", fmt::format("dagward runs {} --state failed --limit {}", alert.dag, alert.count)});
}

void list_facts(const Alert& alert, Wording& wording) {
  const IncidentDetails& trouble = alert.trouble;
  const auto add = [&](const char* label, std::string value) {
    if (!value.empty()) wording.facts.emplace_back(label, std::move(value));
  };
  if (trouble.run)
    add("Run", fmt::format("{}{}", *trouble.run,
                           trouble.failures.size() == 1 ? " (" + describe(trouble.failures.front()) + ")" : ""));
  const bool counts_failures = alert.kind == IncidentKind::Failed || alert.kind == IncidentKind::Flapping;
  if (counts_failures && alert.count > 1 && !lists_dags(alert)) add("Failures", std::to_string(alert.count));
  const std::int64_t unnamed = trouble.blocked_count - std::ssize(trouble.blocked);
  add("Blocked",
      fmt::format("{}{}", fmt::join(trouble.blocked, ", "), unnamed > 0 ? fmt::format(" and {} more", unnamed) : ""));
  if (!alert.timezone.empty() && !alert.dag.empty() && alert.kind != IncidentKind::Suspect) {
    add("Last success", alert.last_success ? fmt::format("{} ago ({})", brief(alert.at - *alert.last_success),
                                                         local(*alert.last_success, alert))
                                           : "never");
  }
  if (alert.file_changed)
    add("DAG file", *alert.file_changed ? "changed since the last success" : "the same as at the last success");
  add("Commit", short_id(trouble.revision));
  add("DAG", alert.name);
  add("Owner", alert.owner);
  add("Runbook", alert.runbook);
}

std::vector<std::string> dag_lines(const GroupSummary& group) {
  constexpr std::size_t kLongestLine = 100;
  constexpr std::size_t kLongestList = 4000;
  std::vector<std::string> lines;
  std::int64_t named = 0;
  for (std::size_t size = 0; named < std::ssize(group.dags) && size < kLongestList; ++named) {
    const std::string& dag = group.dags[static_cast<std::size_t>(named)];
    if (lines.empty() || lines.back().size() + dag.size() > kLongestLine) lines.emplace_back();
    lines.back() += (lines.back().empty() ? "" : " ") + dag;
    size += dag.size() + 1;
  }
  if (named < group.dag_count) lines.push_back(fmt::format("and {} more", group.dag_count - named));
  return lines;
}

std::string subject_of(const Alert& alert) {
  if (!traits_of(alert.kind).is_stored) return fmt::format("a {}", name_of(alert.kind));
  return fmt::format("{} {} ({}, {})", lists_dags(alert) ? "group" : "incident",
                     lists_dags(alert) ? alert.group->id : alert.id, name_of(alert.kind),
                     name_of(severity_of(alert.kind, alert.trouble)));
}

}  // namespace

Wording word(const Alert& alert, const Origin& origin) {
  const IncidentDetails& trouble = alert.trouble;
  Wording wording{.title = title_of(alert), .notes = trouble.notes, .steps = trouble.steps, .log = trouble.log};
  if (!origin.url.empty()) wording.url = origin.url + page_of(alert);
  wording.footer = fmt::format("Dagward on {}, {}, {}", origin.host, subject_of(alert), local(alert.at, alert));
  if (lists_dags(alert)) wording.listing = dag_lines(*alert.group);
  if (alert.kind == IncidentKind::Report) wording.listing = std::exchange(wording.notes, {});
  if (alert.event == AlertEvent::Resolved) {
    list_runs_never_made_good(alert, wording);
  } else {
    wording.cause = trouble.cause;
    if (alert.kind == IncidentKind::Suspect)
      wording.notes.emplace_back("The task counts as a success, so its work may be missing from what follows it.");
    list_facts(alert, wording);
    wording.commits = commit_lines(trouble);
    if (alert.event == AlertEvent::Reminder && alert.kind != IncidentKind::Database && !lists_dags(alert))
      wording.steps.push_back({"No reminders for a day", fmt::format("dagward ack {}", alert.id)});
  }
  if (trouble.failures.size() > 1) {
    for (const TaskFailure& failure : trouble.failures)
      wording.failures.push_back(
          fmt::format("{} ({}): {}", failure.task, describe(failure), one_line(failure.cause, 160)));
    if (const auto more = trouble.failed_count - std::ssize(trouble.failures); more > 0)
      wording.failures.push_back(fmt::format("and {} more", more));
  }
  // A log excerpt that holds only the cause adds nothing.
  if (!wording.log.contains('\n') && wording.cause.contains(trim(wording.log))) wording.log.clear();
  for (Step& step : wording.steps) {
    if (step.command.starts_with("dagward ")) step.command += origin.home_flag;
  }
  return wording;
}

std::string digest_title(std::span<const Alert> alerts) {
  std::map<std::string_view, int> counts;
  for (const Alert& alert : alerts) ++counts[alert.event == AlertEvent::Resolved ? "resolved" : name_of(alert.kind)];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [what, count] : counts) parts.push_back(fmt::format("{} {}", count, what));
  return fmt::format("{} alerts: {}", alerts.size(), fmt::join(parts, ", "));
}

std::string plain_text(const Alert& alert, const Origin& origin) {
  const Wording wording = word(alert, origin);
  std::vector<std::string> paragraphs{wording.title + (wording.cause.empty() ? "" : "\n" + wording.cause)};
  if (!wording.url.empty()) paragraphs.front() += "\n" + wording.url;
  std::vector<std::string> actions = wording.notes;
  for (const Step& step : wording.steps) actions.push_back(fmt::format("{}:  {}", step.purpose, step.command));
  if (!actions.empty()) paragraphs.push_back(fmt::to_string(fmt::join(actions, "\n")));
  if (!wording.listing.empty()) paragraphs.push_back(fmt::to_string(fmt::join(wording.listing, "\n")));
  if (!wording.failures.empty())
    paragraphs.push_back(fmt::format("Failed tasks:\n  {}", fmt::join(wording.failures, "\n  ")));
  if (!wording.log.empty())
    paragraphs.push_back(fmt::format("Around the cause:\n  {}", fmt::join(split(wording.log, '\n'), "\n  ")));
  if (!wording.commits.empty())
    paragraphs.push_back(fmt::format("{}:\n  {}", kCommitsLabel, fmt::join(wording.commits, "\n  ")));
  std::string facts;
  for (const auto& [label, value] : wording.facts) facts += fmt::format("{}: {}\n", label, value);
  return fmt::format("{}\n\n{}{}\n", fmt::join(paragraphs, "\n\n"), facts, wording.footer);
}

}  // namespace dagward::alert
