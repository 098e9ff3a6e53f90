#include "daemon/alerts/daemon_troubles.hpp"

#include <fmt/core.h>

#include "dagward/alert/delivery.hpp"
#include "dagward/model/text.hpp"
#include "dagward/model/units.hpp"

namespace dagward::daemon {
namespace {

const Step kDoctor{"Check everything", "dagward doctor"};

}  // namespace

IncidentDetails outage_trouble(const std::string& reason, Duration length) {
  return {.summary = fmt::format("the database has been away for {}, so nothing starts", brief(length)),
          .cause = reason,
          .notes = {"Running tasks go on, and their results are kept. No other alert can be sent until it is back; the "
                    "daemon then catches up by itself."},
          .steps = {kDoctor}};
}

IncidentDetails disk_trouble(const std::string& shortage) {
  return {.summary = "the disk is nearly full, so no new task starts",
          .cause = shortage,
          .notes = {"Running tasks go on, and old logs are removed if that makes room. Work resumes by itself once "
                    "there is room."},
          .steps = {{"Find what fills it", "df -h; df -i"}, kDoctor}};
}

IncidentDetails task_service_trouble(const std::string& outage) {
  return {
      .summary = "the task service is away, so no task starts",
      .cause = outage,
      .notes = {"Running tasks go on, and their results are kept. Work resumes by itself once the service is back."},
      .steps = {{"Start it", "sudo systemctl restart dagward-tasks.socket"},
                {"See why it fails", "journalctl -u 'dagward-tasks*'"}}};
}

IncidentDetails cluster_trouble(const std::string& outage) {
  return {
      .summary = "the cluster is away, so no pod starts",
      .cause = outage,
      .notes = {"Running pods go on, and keep their results. Tasks on this machine are not held up. Work resumes by "
                "itself once the API server answers."},
      .steps = {kDoctor}};
}

std::string channel_in_words(const std::string& subject) {
  const std::string channel = alert::channel_of(subject);
  return channel == subject ? "the channel " + channel
                            : fmt::format("{} of the channel {}", subject.substr(channel.size() + 1), channel);
}

IncidentDetails delivery_trouble(const std::string& subject, const std::string& error) {
  return {.summary = channel_in_words(subject) + " takes no alerts",
          .cause = error,
          .notes = {"Its alerts wait, and are tried again."},
          .steps = {{"See what it has missed", "dagward incidents"},
                    {"Try it", "dagward alert test " + alert::channel_of(subject)}}};
}

IncidentDetails fsync_trouble() {
  return {.summary = "the database does not flush commits to disk",
          .cause = "its setting 'fsync' is off",
          .notes = {"After a power cut, tasks that are done may run again, and the database may be damaged. Set "
                    "'fsync = on' in postgresql.conf, and reload PostgreSQL."}};
}

IncidentDetails lost_commits_trouble(std::int64_t count) {
  return {.summary = "the database has lost commits that it had confirmed",
          .cause = fmt::format("it came back without the last {}, as after a failover to a replica that lagged",
                               count_of(count, "commit")),
          .notes = {"Runs and cursors have gone back to where they stood before, so tasks that were done may run "
                    "again, and what was triggered, cancelled or paused in that time is undone."},
          .steps = {{"See how things stand", "dagward runs"}, {"Then close this incident", "dagward reload"}}};
}

IncidentDetails configuration_trouble(const ConfigProblem& problem) {
  if (problem.takes_restart) {
    return {.summary = "the new configuration waits for a restart",
            .cause = problem.text,
            .notes = {
                "The rest of the configuration has been applied. Restart the daemon, or undo that change and reload."}};
  }
  return {.summary = "the new configuration cannot be used",
          .cause = one_line(split(problem.text, '\n').at(1)),
          .notes = {"The daemon keeps using the last good configuration. Mend it before the daemon restarts."},
          .steps = {{"Once it is mended", "dagward reload"}}};
}

}  // namespace dagward::daemon
