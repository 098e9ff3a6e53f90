#include "daemon/alerts/alert_coordinator.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/host/log.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::daemon {
namespace {

/// No event tells of a disk that fills, so it is looked at this often.
constexpr Duration kDiskInterval = 15s;
/// Without an engine there is no decision, so nothing else would notice that the housekeeper has found the cause.
constexpr Duration kEarlyDiskInterval = 100ms;

/// Returns the subjects that the channel's `delivery` incidents can have.
std::set<std::string> subjects_of(const alert::Channel& channel) {
  std::set<std::string> subjects{channel.name};
  for (const std::string& recipient : channel.to) subjects.insert(alert::recipient_name(channel, recipient));
  return subjects;
}

engine::Audience audience_of(alert::ChannelType type) {
  using enum alert::ChannelType;
  if (type == PagerDuty) return engine::Audience::Pager;
  return type == Slack || type == Email ? engine::Audience::Reader : engine::Audience::Program;
}

/// Returns as much of each alert that a pager may have open as it takes to resolve it.
std::vector<Alert> open_pages(const std::vector<Incident>& open) {
  std::vector<Alert> pages;
  std::set<GroupId> groups;
  for (const Incident& incident : open) {
    bool is_on_page = false;
    for (const Membership& each : incident.groups) {
      if (each.channels.empty()) continue;
      is_on_page = true;
      if (groups.insert(each.group).second)
        pages.push_back({.id = incident.id, .group = GroupSummary{each.group, each.opened_at}});
    }
    if (incident.told && !is_on_page) pages.push_back({.id = incident.id, .opened_at = incident.opened_at});
  }
  return pages;
}

}  // namespace

AlertCoordinator::AlertCoordinator(os::Loop& loop, const Home& home, const Config& config, Hooks hooks)
    : home_(home),
      config_(config),
      hooks_(std::move(hooks)),
      origin_{os::host_name(), home.identity().home.substr(0, 12), home.flag(), hooks_.link_base()},
      channels_(config.channels),
      told_channels_(read_told_channels(home)),
      outage_alerts_(home),
      look_timer_(loop, [this] { check_disk_and_outage(); }),
      heartbeat_timer_(loop, [this] { send_heartbeat(); }),
      sender_(loop, origin_,
              {.done =
                   [this](const std::vector<std::int64_t>& messages) {
                     delivered_.insert(delivered_.end(), messages.begin(), messages.end());
                     hooks_.decide_soon();
                   },
               .tried = [this](const auto&... result) { on_tried(result...); }}) {
  sender_.configure(channels_);
}

void AlertCoordinator::reconfigure(std::optional<ConfigProblem> problem) {
  configuration_problem_ = std::move(problem);
  const ChannelChecksums earlier = checksums_of(channels_);
  const std::vector<std::string> earlier_takers = channels_for_daemon();
  sender_.set_url(origin_.url = hooks_.link_base());
  sender_.configure(channels_ = config_.channels);
  // No engine knows of these incidents yet, so none would tell a new channel of them.
  const ChannelChecksums present = checksums_of(channels_);
  for (const std::string& channel : channels_for_daemon()) {
    if (std::ranges::count(earlier_takers, channel) > 0 && earlier.at(channel) == present.at(channel)) continue;
    for (Alert& alert : outage_alerts_.reminders(os::now().wall)) sender_.post({0, channel, std::move(alert)});
  }
  engine_lacks_settings_ = true;
  if (channels_.empty()) log::warning("no alert channel is configured, so nobody will be told of a failure");
  check_disk_and_outage();
  send_heartbeat();
}

void AlertCoordinator::reload_requested() {
  news_.try_emplace(kLostCommitsIncident, "an operator has looked into the lost commits");
}

void AlertCoordinator::before_engine_starts(Counters& counters) {
  engine_lacks_settings_ = true;
  news_.merge(std::exchange(in_flight_, {}).news);
  outage_alerts_.reserve_ids(counters);
}

engine::AlertPolicy AlertCoordinator::policy() const {
  engine::AlertPolicy policy{.remind_every = config_.remind_every};
  for (const alert::Channel& channel : channels_)
    policy.channels[channel.name] = {channel.min_severity, audience_of(channel.type), channel.owners, channel.tags};
  return policy;
}

void AlertCoordinator::before_decision(engine::Engine& engine, Instant now) {
  const bool has_settings = std::exchange(engine_lacks_settings_, false);
  if (has_settings) tell_settings(engine, now);
  const auto shortage = hooks_.disk_shortage();
  outage_alerts_.hand_over(engine, shortage.has_value(), now);
  if (shortage && !shortage.is_being_looked_into) engine.raise_incident(kDiskIncident, disk_trouble(*shortage), now);
  if (!shortage) engine.resolve_incident(kDiskIncident, kDiskHasRoom, now);
  in_flight_.has_disk_shortage = shortage.is_being_looked_into ? disk_is_stored_ : shortage.has_value();
  if (const auto outage = hooks_.task_service_outage()) {
    engine.raise_incident(kTaskServiceIncident, task_service_trouble(*outage), now);
  } else {
    engine.resolve_incident(kTaskServiceIncident, "the task service is back", now);
  }
  if (const Hindrance outage = hooks_.cluster_outage()) {
    engine.raise_incident(kClusterIncident, cluster_trouble(*outage), now);
  } else if (!outage.is_being_looked_into) {
    engine.resolve_incident(kClusterIncident, config_.kubernetes ? "the cluster is back" : "no cluster is configured",
                            now);
  }
  if (has_settings) tell_new_channels(engine, now);
  in_flight_.news = std::exchange(news_, {});
  for (const auto& [key, news] : in_flight_.news) {
    if (const auto* trouble = std::get_if<IncidentDetails>(&news)) {
      engine.raise_incident(key, *trouble, now);
    } else {
      engine.resolve_incident(key, std::get<std::string>(news), now);
    }
  }
  engine.forget_messages(std::exchange(delivered_, {}));
}

void AlertCoordinator::tell_settings(engine::Engine& engine, Instant now) {
  engine.set_policy(policy(), now);
  std::set<std::string> subjects;
  for (const alert::Channel& channel : channels_) subjects.merge(subjects_of(channel));
  std::vector<Alert> sent = outage_alerts_.reminders(now.wall);
  const std::vector<Incident> open = engine.open_incidents();
  std::ranges::move(open_pages(open), std::back_inserter(sent));
  for (const Incident& incident : open) {
    if (incident.kind == IncidentKind::Delivery && !subjects.contains(incident.subject))
      engine.resolve_incident(incident.key(), channel_in_words(incident.subject) + " has been removed", now);
  }
  sender_.resolve_under_former_keys(sent);
  if (configuration_problem_) {
    engine.raise_incident(kConfigurationIncident, configuration_trouble(*configuration_problem_), now);
  } else {
    engine.resolve_incident(kConfigurationIncident, "the configuration is valid again, and in force", now);
  }
}

void AlertCoordinator::tell_new_channels(engine::Engine& engine, Instant now) {
  in_flight_.told_channels = checksums_of(channels_);
  // With the first channel ever, each open incident is about to be sent anyway, and would arrive twice.
  const auto is_about_to_be_sent = [&](const Incident& incident) { return !incident.told && incident.due <= now.wall; };
  if (std::ranges::all_of(engine.open_incidents(), is_about_to_be_sent)) return;
  for (const auto& channel : *in_flight_.told_channels) {
    if (std::ranges::count(told_channels_, channel) == 0) engine.resend_open_incidents(channel.first, now);
  }
}

void AlertCoordinator::committed(const std::vector<Message>& messages, IncidentId last_incident) {
  const ToldToEngine stored = std::exchange(in_flight_, {});
  disk_is_stored_ = stored.has_disk_shortage;
  // A routing key is a secret and is not stored, so one that was replaced while no daemon ran cannot be used any more.
  const std::set<std::string> changed_pagers = stored.told_channels && !std::exchange(has_told_channels_, true)
                                                   ? pagers_changed_since(told_channels_, channels_)
                                                   : std::set<std::string>();
  if (stored.told_channels && std::exchange(told_channels_, *stored.told_channels) != *stored.told_channels)
    write_told_channels(home_, told_channels_);
  send_unstored(outage_alerts_.committed(last_incident));
  for (Message message : messages) {
    if (message.alert.event == AlertEvent::Reminder && changed_pagers.contains(message.channel))
      message.alert.trouble.notes.emplace_back(kFormerKeyNote);
    sender_.post(std::move(message));
  }
}

void AlertCoordinator::database_lost(const std::string& reason, SteadyTime since, IncidentId last_incident) {
  outage_alerts_.database_lost(reason, since, last_incident);
  check_disk_and_outage();
}

void AlertCoordinator::database_checked(const store::Writer::Condition& condition) {
  if (condition.flushes_to_disk) {
    news_[kFsyncIncident] = "the database flushes commits to disk again";
  } else {
    news_[kFsyncIncident] = fsync_trouble();
  }
  if (const std::int64_t lost = condition.lost_commits - std::exchange(lost_commits_, condition.lost_commits); lost > 0)
    news_[kLostCommitsIncident] = lost_commits_trouble(lost);
  hooks_.decide_soon();
}

void AlertCoordinator::channel_works(const std::string& channel) {
  sender_.try_now(channel);
  if (const auto found = std::ranges::find(channels_, channel, &alert::Channel::name); found != channels_.end()) {
    for (const std::string& subject : subjects_of(*found)) note_delivery(subject);
  }
}

void AlertCoordinator::note_delivery(const std::string& subject) {
  news_[{"", IncidentKind::Delivery, subject}] = channel_in_words(subject) + " works again";
  dropped_.erase(subject);
  hooks_.decide_soon();
}

void AlertCoordinator::on_tried(const std::string& subject, const alert::DeliveryResult& result, Duration failing_for,
                                const std::vector<Alert>& dropped) {
  if (result.kind == alert::DeliveryResult::Kind::Delivered) return note_delivery(subject);
  // Nothing could resolve an incident about a key that is out of use.
  if (subject.ends_with(alert::kFormerKey)) {
    for (const Alert& alert : dropped) {
      log::warning(fmt::format("resolve incident {} in PagerDuty by hand, since the former key of {} did not work: {}",
                               alert.id, alert::channel_of(subject), result.error));
    }
    return;
  }
  log::warning(fmt::format("{} did not take a message: {}{}", channel_in_words(subject), result.error,
                           dropped.empty() ? "; it is tried again" : "; it is dropped"));
  if (dropped.empty() && failing_for < kHiccupLength) return;
  IncidentDetails trouble = delivery_trouble(subject, result.error);
  if (!dropped.empty()) {
    trouble.notes = {fmt::format("It has refused {} for good. The last was: {}",
                                 count_of(dropped_[subject] += std::ssize(dropped), "alert"),
                                 dropped.back().trouble.summary)};
  }
  news_[{"", IncidentKind::Delivery, subject}] = std::move(trouble);
  hooks_.decide_soon();
}

void AlertCoordinator::check_disk_and_outage() {
  const Instant now = os::now();
  const SteadyTime next_disk_look = now.steady + kDiskInterval;
  if (outage_alerts_.is_database_away()) {
    const Hindrance shortage = hooks_.disk_shortage();
    const bool is_to_tell = !disk_is_stored_ && !shortage.is_being_looked_into;
    send_unstored(outage_alerts_.take_due(is_to_tell ? shortage : Hindrance(), config_.remind_every, now));
    look_timer_.set(std::min(shortage.is_being_looked_into ? now.steady + kEarlyDiskInterval : next_disk_look,
                             outage_alerts_.next_due(config_.remind_every, now.steady)));
  } else {
    look_timer_.set(channels_.empty() ? std::nullopt : std::optional(next_disk_look));
  }
  hooks_.decide_soon();
}

std::vector<std::string> AlertCoordinator::channels_for_daemon() const {
  return policy().channels_for(Severity::Critical, nullptr);
}

void AlertCoordinator::send_unstored(const std::vector<Alert>& alerts) {
  for (const Alert& alert : alerts) {
    for (const std::string& channel : channels_for_daemon()) sender_.post({0, channel, alert});
  }
}

void AlertCoordinator::send_heartbeat() {
  heartbeat_timer_.set(config_.heartbeat_url.empty() ? std::nullopt
                                                     : std::optional(os::now().steady + config_.heartbeat_every));
  if (config_.heartbeat_url.empty()) return;
  hooks_.prove_health([this] {
    if (config_.heartbeat_url.empty() || !sender_.is_healthy()) return;
    sender_.beat(config_.heartbeat_url, [this](const std::string& error) {
      if (std::exchange(heartbeat_error_, error) != error && !error.empty())
        log::warning("the heartbeat did not get through: " + error);
    });
  });
}

}  // namespace dagward::daemon
