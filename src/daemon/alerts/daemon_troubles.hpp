#pragma once

// The topics and the words of the incidents that are about the daemon itself, and not about a DAG.

#include "dagward/engine/settings.hpp"
#include "dagward/model/incident.hpp"

namespace dagward::daemon {

/// Why a reload did not apply the whole configuration.
struct ConfigProblem {
  std::string text;            ///< Unless it takes a restart, its second line is the first mistake.
  bool takes_restart = false;  ///< The configuration is valid, and all else in it is in force.
};

/// A restart of PostgreSQL, or a hiccup of a channel, is over by then and is worth waking nobody.
inline constexpr Duration kHiccupLength = 30s;

inline const IncidentKey kDatabaseTopic{"", IncidentKind::Database};
inline const IncidentKey kFsyncTopic{"", IncidentKind::Database, "fsync"};
inline const IncidentKey kLostCommitsTopic{"", IncidentKind::Database, "lost commits"};
inline const IncidentKey kDiskTopic{"", IncidentKind::Disk};
inline const IncidentKey kConfigurationTopic{"", IncidentKind::Broken, engine::kConfiguration};

inline const std::string kDatabaseIsBack = "the database is back, and the daemon has caught up";
inline const std::string kDiskHasRoom = "the disk has room again";

IncidentDetails outage_trouble(const std::string& reason, Duration length);
IncidentDetails disk_trouble(const std::string& shortage);
IncidentDetails fsync_trouble();
IncidentDetails lost_commits_trouble(std::int64_t count);
IncidentDetails configuration_trouble(const ConfigProblem& problem);

}  // namespace dagward::daemon
