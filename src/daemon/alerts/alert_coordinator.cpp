#include "daemon/alerts/alert_coordinator.hpp"

#include <fmt/core.h>

#include "daemon/host/log.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::daemon {
namespace {

/// A restart of PostgreSQL, or a hiccup of a channel, is over by then and is worth waking nobody.
constexpr Duration kTolerance = 30s;
/// Nothing tells of a disk that fills.
constexpr Duration kDiskInterval = 15s;

const Topic kDatabase{"", IncidentKind::Database};
const Topic kFsyncOff{"", IncidentKind::Database, "fsync"};
const Topic kLostCommits{"", IncidentKind::Database, "lost commits"};
const Topic kDisk{"", IncidentKind::Disk};
const Topic kBrokenConfiguration{"", IncidentKind::Broken, engine::kConfiguration};
const std::string kDatabaseIsBack = "the database is back, and the daemon has caught up";
const std::string kDiskHasRoom = "the disk has room again";
const Step kDoctor{"Check everything", "dagward doctor"};

Trouble disk_trouble(const std::string& shortage) {
  return {.summary = "the disk is nearly full, so no new task starts",
          .cause = shortage,
          .notes = {"Running tasks go on, and old logs are removed if that makes room. "
                    "Work resumes by itself once there is room."},
          .steps = {{"Find what fills it", "df -h; df -i"}, kDoctor}};
}

Trouble fsync_trouble() {
  return {.summary = "the database does not flush commits to disk",
          .cause = "its setting 'fsync' is off",
          .notes = {"After a power cut, tasks that are done may run again, and the database may be damaged. Set "
                    "'fsync = on' in postgresql.conf, and reload PostgreSQL."}};
}

Trouble lost_commits_trouble(std::int64_t count) {
  return {.summary = "the database has lost commits that it had confirmed",
          .cause = fmt::format("it came back without the last {}, as after a failover to a replica that lagged",
                               count_of(count, "commit")),
          .notes = {"Runs and cursors have gone back to where they stood before, so tasks that were done may run "
                    "again, and what was triggered, cancelled or paused in that time is undone."},
          .steps = {{"See how things stand", "dagward runs"}, {"Then close this incident", "dagward reload"}}};
}

Alert alert_of(const Incident& incident, AlertEvent event, Time now) {
  return {event, incident.id, incident.kind, now, incident.opened_at, 1, incident.trouble};
}

Trouble configuration_trouble(const ConfigProblem& problem) {
  if (problem.takes_restart) {
    return {.summary = "the new configuration waits for a restart",
            .cause = problem.text,
            .notes = {"All else in it is in force. Restart the daemon, or undo that change and reload."}};
  }
  return {.summary = "the new configuration cannot be used",
          .cause = one_line(split(problem.text, '\n').at(1)),
          .notes = {"The earlier one stays in force. Mend it before the daemon restarts."},
          .steps = {{"Once it is mended", "dagward reload"}}};
}

}  // namespace

AlertCoordinator::AlertCoordinator(os::Loop& loop, const Home& home, const Config& config, Surroundings surroundings)
    : home_(home),
      config_(config),
      surroundings_(std::move(surroundings)),
      origin_{os::host_name(), home.identity().home.substr(0, 12), home.flag(), surroundings_.link_base()},
      channels_(config.channels),
      told_channels_(read_told_channels(home)),
      last_incident_(home.identity().database.empty() ? 0 : read_last_incident(home)),
      unstored_(read_outage_note(home.outage_note())),
      look_timer_(loop, [this] { look_around(); }),
      heartbeat_timer_(loop, [this] { beat(); }),
      sender_(loop, origin_,
              {.done =
                   [this](const std::vector<std::int64_t>& messages) {
                     delivered_.insert(delivered_.end(), messages.begin(), messages.end());
                     surroundings_.decide_soon();
                   },
               .tried = [this](const auto&... result) { on_tried(result...); }}) {
  sender_.configure(channels_);
  for (const auto& [topic, incident] : unstored_) {
    if (incident.id != 0) last_incident_ = std::max(last_incident_.value_or(0), incident.id);
  }
}

void AlertCoordinator::reconfigure(std::optional<ConfigProblem> problem) {
  configuration_problem_ = std::move(problem);
  const ChannelChecksums earlier = checksums_of(channels_);
  sender_.set_url(origin_.url = surroundings_.link_base());
  sender_.configure(channels_ = config_.channels);
  // No engine knows of these incidents yet, so none would tell a new channel of them.
  for (const auto& channel : checksums_of(channels_)) {
    if (std::ranges::count(earlier, channel) > 0) continue;
    for (const auto& [topic, incident] : unstored_)
      sender_.post({0, channel.first, alert_of(incident, AlertEvent::Reminder, os::now().wall)});
  }
  has_news_for_engine_ = true;
  if (channels_.empty()) log::warning("no alert channel is configured, so nobody will be told of a failure");
  look_around();
  beat();
}

void AlertCoordinator::reload_requested() {
  news_.try_emplace(kLostCommits, "an operator has looked into the lost commits");
}

void AlertCoordinator::opened(Counters& counters) {
  has_news_for_engine_ = true;
  news_.merge(std::exchange(in_flight_, {}).news);
  reserved_ids_.clear();
  for (const auto& [topic, incident] : unstored_) {
    if (incident.id > counters.last_incident) reserved_ids_.insert(incident.id);
  }
  if (!reserved_ids_.empty()) counters.last_incident = *reserved_ids_.rbegin();
  last_incident_ = std::max(last_incident_.value_or(0), counters.last_incident);
}

void AlertCoordinator::brief(engine::Engine& engine, Instant now) {
  const bool has_settings = std::exchange(has_news_for_engine_, false);
  if (has_settings) brief_on_settings(engine, now);
  if (outage_ || !unstored_.empty()) {
    hand_over_unstored(engine, now);
    engine.resolve_trouble(kDatabase, kDatabaseIsBack, now);
    // An outage is over when a commit has worked, and not when a connection has.
    engine.insist_on_commit();
    in_flight_.ends_outage = true;
  }
  const auto shortage = surroundings_.disk_shortage();
  if (shortage) engine.raise_trouble(kDisk, disk_trouble(*shortage), now);
  if (!shortage) engine.resolve_trouble(kDisk, kDiskHasRoom, now);
  in_flight_.has_disk_shortage = shortage.has_value();
  if (has_settings) tell_new_channels(engine, now);
  in_flight_.news = std::exchange(news_, {});
  for (const auto& [topic, news] : in_flight_.news) {
    if (const auto* trouble = std::get_if<Trouble>(&news)) {
      engine.raise_trouble(topic, *trouble, now);
    } else {
      engine.resolve_trouble(topic, std::get<std::string>(news), now);
    }
  }
  engine.forget_messages(std::exchange(delivered_, {}));
}

void AlertCoordinator::brief_on_settings(engine::Engine& engine, Instant now) {
  engine::AlertPolicy policy{.remind_every = config_.remind_every};
  for (const alert::Channel& channel : channels_) policy.channels.emplace(channel.name, channel.min_severity);
  engine.set_policy(std::move(policy), now);
  for (const Incident& incident : engine.open_incidents()) {
    const bool is_gone = incident.kind == IncidentKind::Delivery &&
                         std::ranges::find(channels_, incident.subject, &alert::Channel::name) == channels_.end();
    if (is_gone)
      engine.resolve_trouble(incident.topic(), fmt::format("the channel {} has been removed", incident.subject), now);
  }
  if (configuration_problem_) {
    engine.raise_trouble(kBrokenConfiguration, configuration_trouble(*configuration_problem_), now);
  } else {
    engine.resolve_trouble(kBrokenConfiguration, "the configuration is valid again, and in force", now);
  }
}

/// An incident keeps the id that it was told under, if no other has that id and none is open for its topic. Otherwise
/// its end is told from here, since storing it would overwrite the other.
void AlertCoordinator::hand_over_unstored(engine::Engine& engine, Instant now) {
  const IncidentId last = engine.last_incident();
  const std::vector<Incident> open = engine.open_incidents();
  std::optional<Incident> outage_for_history;
  for (const auto& [topic, incident] : unstored_) {
    in_flight_.unstored.push_back(topic);
    const auto stored = std::ranges::find(open, topic, &Incident::topic);
    if (stored != open.end() && stored->id == incident.id) continue;
    if (stored == open.end() && (incident.id > last || reserved_ids_.contains(incident.id))) {
      engine.adopt_incident(incident, now);
      continue;
    }
    Trouble& ending = in_flight_.endings.emplace_back(alert_of(incident, AlertEvent::Resolved, now.wall)).trouble;
    ending = {.summary = topic == kDatabase              ? kDatabaseIsBack
                         : surroundings_.disk_shortage() ? "the lack of disk space goes on as another incident"
                                                         : kDiskHasRoom,
              .cause = incident.trouble.cause};
    if (topic == kDatabase) outage_for_history = incident;
  }
  if (!outage_for_history) return;
  outage_for_history->id = engine.last_incident() + 1;
  outage_for_history->told = false;
  engine.adopt_incident(std::move(*outage_for_history), now);
}

void AlertCoordinator::tell_new_channels(engine::Engine& engine, Instant now) {
  in_flight_.told_channels = checksums_of(channels_);
  // With the first channel ever, each open incident is about to be sent anyway, and would arrive twice.
  const auto is_about_to_be_sent = [&](const Incident& incident) { return !incident.told && incident.due <= now.wall; };
  if (std::ranges::all_of(engine.open_incidents(), is_about_to_be_sent)) return;
  for (const auto& channel : *in_flight_.told_channels) {
    if (std::ranges::count(told_channels_, channel) == 0) engine.retell(channel.first, now);
  }
}

void AlertCoordinator::committed(std::vector<Message> messages, IncidentId last_incident) {
  last_incident_ = std::max(last_incident_.value_or(0), last_incident);
  const Briefing stored = std::exchange(in_flight_, {});
  disk_is_stored_ = stored.has_disk_shortage;
  if (stored.told_channels && std::exchange(told_channels_, *stored.told_channels) != *stored.told_channels)
    write_told_channels(home_, told_channels_);
  for (const Topic& topic : stored.unstored) unstored_.erase(topic);
  if (!stored.unstored.empty()) write_outage_note(home_.outage_note(), unstored_);
  if (stored.ends_outage && unstored_.empty()) outage_.reset();
  for (const Alert& ending : stored.endings) {
    for (const alert::Channel& channel : channels_) sender_.post({0, channel.name, ending});
  }
  for (Message& message : messages) sender_.post(std::move(message));
}

void AlertCoordinator::database_lost(const std::string& reason, SteadyTime since, IncidentId last_incident) {
  if (last_incident_) last_incident_ = std::max(*last_incident_, last_incident);
  outage_ = Outage{reason, outage_ ? outage_->since : since};
  look_around();
}

void AlertCoordinator::database_checked(const store::Writer::Condition& condition) {
  if (condition.flushes_to_disk) {
    news_[kFsyncOff] = "the database flushes commits to disk again";
  } else {
    news_[kFsyncOff] = fsync_trouble();
  }
  if (const std::int64_t lost = condition.lost_commits - std::exchange(lost_commits_, condition.lost_commits); lost > 0)
    news_[kLostCommits] = lost_commits_trouble(lost);
  surroundings_.decide_soon();
}

void AlertCoordinator::channel_works(const std::string& channel) {
  sender_.try_now(channel);
  news_[{"", IncidentKind::Delivery, channel}] = fmt::format("the channel {} works again", channel);
  dropped_.erase(channel);
  surroundings_.decide_soon();
}

void AlertCoordinator::on_tried(const std::string& channel, const alert::DeliveryResult& result, Duration failing_for,
                                const std::vector<Alert>& dropped) {
  if (result.kind == alert::DeliveryResult::Kind::Delivered) return channel_works(channel);
  log::warning(fmt::format("the channel {} did not take a message: {}{}", channel, result.error,
                           dropped.empty() ? "; it is tried again" : "; it is dropped"));
  if (dropped.empty() && failing_for < kTolerance) return;
  Trouble trouble{
      .summary = fmt::format("the channel {} takes no alerts", channel),
      .cause = result.error,
      .notes = {"Its alerts wait, and are tried again."},
      .steps = {{"See what it has missed", "dagward incidents"}, {"Try it", "dagward alert test " + channel}}};
  if (!dropped.empty()) {
    trouble.notes = {fmt::format("It has refused {} for good. The last was: {}",
                                 count_of(dropped_[channel] += std::ssize(dropped), "alert"),
                                 dropped.back().trouble.summary)};
  }
  news_[{"", IncidentKind::Delivery, channel}] = std::move(trouble);
  surroundings_.decide_soon();
}

void AlertCoordinator::look_around() {
  const SteadyTime now = os::now().steady;
  std::optional<SteadyTime> next = channels_.empty() ? std::nullopt : std::optional(now + kDiskInterval);
  if (outage_) {
    if (const auto shortage = surroundings_.disk_shortage(); shortage && !disk_is_stored_)
      alert_without_database(kDisk, disk_trouble(*shortage));
    if (now >= outage_->since + kTolerance) {
      alert_without_database(kDatabase,
                             {.summary = fmt::format("the database has been away for {}, so nothing starts",
                                                     dagward::brief(now - outage_->since)),
                              .cause = outage_->reason,
                              .notes = {"Running tasks go on, and their results are kept. No other alert can be sent "
                                        "until it is back; the daemon then catches up by itself."},
                              .steps = {kDoctor}});
    }
    next = now < outage_->since + kTolerance ? std::min(outage_->since + kTolerance, now + kDiskInterval)
                                             : now + std::min(kDiskInterval, config_.remind_every);
  }
  look_timer_.set(next);
  surroundings_.decide_soon();
}

void AlertCoordinator::alert_without_database(const Topic& topic, const Trouble& trouble) {
  const Time now = os::now().wall;
  const auto [entry, opens] =
      unstored_.try_emplace(topic, Incident{.kind = topic.kind, .opened_at = now, .told = true});
  Incident& incident = entry->second;
  if (opens && last_incident_) incident.id = ++*last_incident_;
  if (!opens && now < incident.due) return;
  incident.trouble = trouble;
  incident.due = now + config_.remind_every;
  if (opens) write_outage_note(home_.outage_note(), unstored_);
  for (const alert::Channel& channel : channels_)
    sender_.post({0, channel.name, alert_of(incident, opens ? AlertEvent::Opened : AlertEvent::Reminder, now)});
}

void AlertCoordinator::beat() {
  heartbeat_timer_.set(config_.heartbeat_url.empty() ? std::nullopt
                                                     : std::optional(os::now().steady + config_.heartbeat_every));
  if (config_.heartbeat_url.empty()) return;
  surroundings_.prove_health([this] {
    if (config_.heartbeat_url.empty() || !sender_.is_healthy()) return;
    sender_.beat(config_.heartbeat_url, [this](const std::string& error) {
      if (std::exchange(heartbeat_error_, error) != error && !error.empty())
        log::warning("the heartbeat did not get through: " + error);
    });
  });
}

}  // namespace dagward::daemon
