#pragma once

// The keys and the words of the incidents that are about the daemon itself, and not about a DAG.

#include "dagward/engine/settings.hpp"
#include "dagward/model/incident.hpp"

namespace dagward::daemon {

/// Why a reload did not apply the whole configuration.
struct ConfigProblem {
  std::string
      text;  ///< If `takes_restart` is false, the second line of this text is the configuration's first mistake.
  bool takes_restart = false;  ///< The configuration is valid, and all else in it is in force.
};

/// A failure of the database or of a channel must last this long before it is reported, so that a restart wakes nobody.
inline constexpr Duration kHiccupLength = 30s;

inline const IncidentKey kDatabaseIncident{"", IncidentKind::Database};
inline const IncidentKey kFsyncIncident{"", IncidentKind::Database, "fsync"};
inline const IncidentKey kLostCommitsIncident{"", IncidentKind::Database, "lost commits"};
inline const IncidentKey kDiskIncident{"", IncidentKind::Disk};
inline const IncidentKey kTaskServiceIncident{"", IncidentKind::Broken, "task service"};
inline const IncidentKey kClusterIncident{"", IncidentKind::Cluster};
inline const IncidentKey kConfigurationIncident{"", IncidentKind::Broken, engine::kConfiguration};

inline const std::string kDatabaseIsBack = "the database is back, and the daemon has caught up";
inline const std::string kDiskHasRoom = "the disk has room again";
inline constexpr std::string_view kFormerKeyNote =
    "This channel was changed while the daemon was stopped. If its routing key is new, resolve by hand the alert that "
    "this incident has under the former key.";

/// Names the subject of a `delivery` incident, which is a channel or one of its recipients.
std::string channel_in_words(const std::string& subject);

IncidentDetails outage_trouble(const std::string& reason, Duration length);
IncidentDetails disk_trouble(const std::string& shortage);
IncidentDetails task_service_trouble(const std::string& outage);
IncidentDetails cluster_trouble(const std::string& outage);
IncidentDetails delivery_trouble(const std::string& subject, const std::string& error);
IncidentDetails fsync_trouble();
IncidentDetails lost_commits_trouble(std::int64_t count);
IncidentDetails configuration_trouble(const ConfigProblem& problem);

}  // namespace dagward::daemon
