#include "daemon/history/report_sender.hpp"

#include <system_error>

#include "daemon/history/report_service.hpp"
#include "daemon/host/log.hpp"
#include "dagward/engine/routing.hpp"
#include "dagward/model/json.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/schedule/schedule.hpp"

namespace dagward::daemon {
namespace {

constexpr Duration kPauseAfterFailedReport = 1min;

std::map<std::string, Time> read_report_note(const os::Path& path) try {
  return Json::parse(os::try_read_file(path, kMiB).value_or("{}")).get<std::map<std::string, Time>>();
} catch (const std::exception&) {
  return {};
}

}  // namespace

ReportSender::ReportSender(os::Loop& loop, Daemon& daemon, DaemonProxy& access, api::ReportService& reports,
                           const Home& home)
    : loop_(loop),
      daemon_(daemon),
      access_(access),
      reports_(reports),
      note_(home.root() / "reports_sent"),
      reported_until_(read_report_note(note_)),
      timer_(loop, [this] { look(); }) {}

void ReportSender::look() try {
  if (is_sending_) return;
  const Config& config = daemon_.config();
  const schedule::Zone zone = schedule::find_zone(config.timezone).value_or(schedule::Zone());
  const Time now = os::now().wall;
  std::map<std::string, Time> marks;
  std::optional<Time> next;
  for (const alert::Channel& channel : config.channels) {
    if (channel.report.empty()) continue;
    const schedule::Schedule slots = schedule::Schedule::parse({&channel.report, 1}, zone).value();
    const auto noted = reported_until_.find(channel.name);
    // A time that lies ahead was noted by a wrong clock, and would hold every report back.
    const Time mark = marks[channel.name] = noted == reported_until_.end() ? now : std::min(noted->second, now);
    const std::optional<Time> due = slots.next(mark);
    if (!due) continue;
    next = std::min(next.value_or(*due), *due);
    if (*due > now || is_sending_) continue;
    if (!thread_) thread_.emplace();
    is_sending_ = true;
    thread_->post([this, now, name = channel.name, since = std::min(mark, slots.previous(*due).value_or(mark)),
                   scope = engine::ChannelPolicy{.owners = channel.owners, .tags = channel.tags},
                   timezone = config.timezone] {
      loop_.post([this, name, now, sent = send(name, scope, since, timezone)] { conclude(name, now, sent); });
    });
  }
  if (std::exchange(reported_until_, marks) != marks) write_note();
  timer_.set(is_sending_ ? std::nullopt : next);
} catch (const std::system_error& error) {
  log::warning(fmt::format("cannot begin a report: {}", error.what()));
  timer_.set(os::now().wall + kPauseAfterFailedReport);
}

Answer<> ReportSender::send(const std::string& channel, const engine::ChannelPolicy& scope, Time since,
                            const std::string& timezone) {
  const auto dags = access_.ask([&](engine::Engine& engine, Instant now) -> Answer<ChosenDags> {
    if (!is_selective(scope)) return ChosenDags();
    std::vector<std::string> ids;
    for (const DagView& view : engine.dags(now)) {
      if (view.definition && lists_dag(scope, *view.definition)) ids.push_back(view.record.id);
    }
    return ids;
  });
  if (!dags) return std::unexpected(dags.error());
  const auto lines = report_lines_for(reports_, since, *dags);
  if (!lines) return std::unexpected(lines.error());
  return access_.ask([&](engine::Engine& engine, Instant now) {
    engine.send_message(channel, {.kind = IncidentKind::Report,
                                  .at = now.wall,
                                  .opened_at = now.wall,
                                  .count = 1,
                                  .trouble = {.summary = lines->front(), .notes = {lines->begin() + 1, lines->end()}},
                                  .timezone = timezone});
    engine.force_commit();
    return Answer<>();
  });
}

void ReportSender::conclude(const std::string& channel, Time until, const Answer<>& sent) {
  is_sending_ = false;
  if (!sent) {
    log::warning(fmt::format("the report for the channel {} is tried again later: {}", channel, sent.error().message));
    return timer_.set(os::now().wall + kPauseAfterFailedReport);
  }
  reported_until_[channel] = until;
  write_note();
  look();
}

// A failure is only logged, since all that it costs is a report that comes twice.
void ReportSender::write_note() const try {
  os::replace_file(note_, json_text(Json(reported_until_)));
} catch (const std::system_error& error) {
  log::warning(error.what());
}

}  // namespace dagward::daemon
