#pragma once

#include <map>
#include <variant>

#include "daemon/alerts/daemon_troubles.hpp"
#include "daemon/alerts/outage_alerts.hpp"
#include "daemon/alerts/told_channels.hpp"
#include "daemon/housekeeping/hindrance.hpp"
#include "dagward/alert/alert_sender.hpp"
#include "dagward/daemon/config.hpp"
#include "dagward/engine/engine.hpp"
#include "dagward/store/writer.hpp"

namespace dagward::daemon {

/// Carries the engine's messages to the channels, tells the engine of the daemon's own troubles, and sends the
/// heartbeat. The engine opens the incidents and reminds of them, except for what `OutageAlerts` does while the
/// database is away. It lives on the loop.
class AlertCoordinator {
 public:
  struct Hooks {
    std::function<void()> decide_soon;
    std::function<Hindrance()> disk_shortage;
    std::function<std::optional<std::string>()> task_service_outage;
    std::function<Hindrance()> cluster_outage;
    /// Makes a commit, and calls back if it worked and tasks may start.
    std::function<void(std::function<void()>)> prove_health;
    std::function<std::string()> link_base;
  };

  /// `config` must outlive it.
  AlertCoordinator(os::Loop& loop, const Home& home, const Config& config, Hooks hooks);

  /// Puts the configuration's channels in force. It is called once the daemon is ready, and after each reload.
  void reconfigure(std::optional<ConfigProblem> problem);

  /// The operator has asked for a reload, which is also how an alert about lost commits is closed.
  void reload_requested();

  [[nodiscard]] engine::AlertPolicy policy() const;
  /// Raises the last incident's id past those that were given out without the database.
  void before_engine_starts(Counters& counters);
  /// Tells the engine of new settings, of the daemon's troubles, and of the messages that have been delivered.
  void before_decision(engine::Engine& engine, Instant now);
  /// Sends the messages of a batch that is stored.
  void committed(const std::vector<Message>& messages, IncidentId last_incident);
  void database_lost(const std::string& reason, SteadyTime since, IncidentId last_incident);
  void database_checked(const store::Writer::Condition& condition);

  /// The channel has passed a test, so its waiting alerts are tried at once and its incidents are resolved.
  void channel_works(const std::string& channel);

  [[nodiscard]] const alert::Origin& origin() const { return origin_; }
  [[nodiscard]] const UnstoredIncidents& unstored_incidents() const { return outage_alerts_.unstored(); }
  [[nodiscard]] bool is_idle() const { return sender_.is_idle() && delivered_.empty(); }

 private:
  /// A trouble to raise, or else the words that resolve it.
  using TroubleNews = std::map<IncidentKey, std::variant<IncidentDetails, std::string>>;

  /// What the engine was told for the batch in flight. It is told to the next engine too, unless that batch lands.
  struct ToldToEngine {
    TroubleNews news;
    std::optional<ChannelChecksums> told_channels;
    bool has_disk_shortage = false;
  };

  void note_delivery(const std::string& subject);
  void on_tried(const std::string& subject, const alert::DeliveryResult& result, Duration failing_for,
                const std::vector<Alert>& dropped);
  void tell_settings(engine::Engine& engine, Instant now);
  void tell_new_channels(engine::Engine& engine, Instant now);
  void check_disk_and_outage();
  [[nodiscard]] std::vector<std::string> channels_for_daemon() const;
  void send_unstored(const std::vector<Alert>& alerts);
  void send_heartbeat();

  Home home_;
  const Config& config_;
  Hooks hooks_;
  alert::Origin origin_;
  std::optional<ConfigProblem> configuration_problem_;
  std::vector<alert::Channel> channels_;
  bool engine_lacks_settings_ = true;
  bool has_told_channels_ = false;  ///< This daemon has told its channels of the open incidents at least once.

  std::vector<std::int64_t> delivered_;
  ChannelChecksums told_channels_;
  TroubleNews news_;
  ToldToEngine in_flight_;
  std::map<std::string, std::int64_t> dropped_;
  std::int64_t lost_commits_ = 0;

  bool disk_is_stored_ = false;  ///< The database has an open incident about the disk.
  OutageAlerts outage_alerts_;
  std::string heartbeat_error_;

  os::Timer<SteadyTime> look_timer_;
  os::Timer<SteadyTime> heartbeat_timer_;
  alert::AlertSender sender_;
};

}  // namespace dagward::daemon
