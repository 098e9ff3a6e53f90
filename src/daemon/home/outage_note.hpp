#pragma once

// What the home keeps so that alerts can be sent while the database is away.

#include <map>

#include "dagward/daemon/home.hpp"
#include "dagward/model/incident.hpp"

namespace dagward::daemon {

using UnstoredIncidents = std::map<Topic, Incident>;

/// The note has the incidents that were told during an outage. If the daemon dies before the database is back, the next
/// one tells their end. With no incident, the note is removed. A failure is only logged, as the disk may be the
/// trouble.
void write_outage_note(const os::Path& path, const UnstoredIncidents& incidents);
UnstoredIncidents read_outage_note(const os::Path& path);

/// No stored incident has a higher id than this, so a daemon that starts during an outage can number its own. If the
/// id cannot be written, the home forgets it.
void write_last_incident(const Home& home, IncidentId id);
std::optional<IncidentId> read_last_incident(const Home& home);

}  // namespace dagward::daemon
