#pragma once

#include <map>
#include <set>
#include <variant>

#include "daemon/alerts/told_channels.hpp"
#include "daemon/home/outage_note.hpp"
#include "dagward/alert/alert_sender.hpp"
#include "dagward/daemon/config.hpp"
#include "dagward/engine/engine.hpp"
#include "dagward/store/writer.hpp"

namespace dagward::daemon {

/// Why a reload did not apply the whole configuration.
struct ConfigProblem {
  std::string text;
  bool takes_restart = false;  ///< It is valid, and all else in it holds.
};

/// Stands between the engine and the channels, and raises the daemon's own troubles. While the database is away it
/// alerts by itself, and hands those incidents to the engine afterwards. It lives on the loop.
class AlertCoordinator {
 public:
  struct Surroundings {
    std::function<void()> decide_soon;
    std::function<std::optional<std::string>()> disk_shortage;
    /// Makes a commit, and calls back if it worked and tasks may start.
    std::function<void(std::function<void()>)> prove_health;
    std::function<std::string()> link_base;
  };

  /// `config` must outlive it.
  AlertCoordinator(os::Loop& loop, const Home& home, const Config& config, Surroundings surroundings);

  /// Once the daemon is ready, and after each reload.
  void reconfigure(std::optional<ConfigProblem> problem);

  /// The operator has asked for a reload, which is also how an alert about lost commits is closed.
  void reload_requested();

  /// Before each new engine. It raises the last incident's id past those that were given out without the database.
  void opened(Counters& counters);
  /// Before each decision.
  void brief(engine::Engine& engine, Instant now);
  /// After each commit.
  void committed(std::vector<Message> messages, IncidentId last_incident);
  void database_lost(const std::string& reason, SteadyTime since, IncidentId last_incident);
  void database_checked(const store::Writer::Condition& condition);

  /// As after a delivery: the channel works.
  void channel_works(const std::string& channel);

  [[nodiscard]] const alert::Origin& origin() const { return origin_; }
  [[nodiscard]] bool is_idle() const { return sender_.is_idle() && delivered_.empty(); }

 private:
  struct Outage {
    std::string reason;
    SteadyTime since;
  };

  /// A trouble to raise, or else the words that resolve it.
  using TroubleNews = std::map<Topic, std::variant<Trouble, std::string>>;

  /// What the engine was told for the batch in flight. It is told to the next engine too, unless that batch lands.
  struct Briefing {
    TroubleNews news;
    std::optional<ChannelChecksums> told_channels;
    std::vector<Topic> unstored;
    std::vector<Alert> endings;  ///< Of the unstored incidents that the engine could not take over.
    bool ends_outage = false;
    bool has_disk_shortage = false;
  };

  void on_tried(const std::string& channel, const alert::DeliveryResult& result, Duration failing_for,
                const std::vector<Alert>& dropped);
  void brief_on_settings(engine::Engine& engine, Instant now);
  void hand_over_unstored(engine::Engine& engine, Instant now);
  void tell_new_channels(engine::Engine& engine, Instant now);
  void look_around();
  void alert_without_database(const Topic& topic, const Trouble& trouble);
  void beat();

  Home home_;
  const Config& config_;
  Surroundings surroundings_;
  alert::Origin origin_;
  std::optional<ConfigProblem> configuration_problem_;
  std::vector<alert::Channel> channels_;
  bool has_news_for_engine_ = true;

  std::vector<std::int64_t> delivered_;
  ChannelChecksums told_channels_;
  TroubleNews news_;
  Briefing in_flight_;
  std::map<std::string, std::int64_t> dropped_;
  std::int64_t lost_commits_ = 0;

  std::optional<Outage> outage_;
  std::optional<IncidentId> last_incident_;  ///< Unknown only if neither the home nor the database has told it.
  bool disk_is_stored_ = false;
  UnstoredIncidents unstored_;
  std::set<IncidentId> reserved_ids_;  ///< Those of unstored incidents that the present engine will not give out.
  std::string heartbeat_error_;

  os::Timer<SteadyTime> look_timer_;
  os::Timer<SteadyTime> heartbeat_timer_;
  alert::AlertSender sender_;
};

}  // namespace dagward::daemon
