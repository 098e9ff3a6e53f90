#pragma once

// The files that the home keeps so that alerts can be sent while the database is down.

#include <map>

#include "dagward/daemon/home.hpp"
#include "dagward/model/incident.hpp"

namespace dagward::daemon {

using UnstoredIncidents = std::map<IncidentKey, Incident>;

/// Writes down the incidents that were alerted during an outage. If the daemon dies before the database is back, the
/// next daemon reads them and announces their end. With no incident, the note is removed. A failure is only logged,
/// since a full disk may be what caused the outage.
void write_outage_note(const os::Path& path, const UnstoredIncidents& incidents);
UnstoredIncidents read_outage_note(const os::Path& path);

/// Records an id that no stored incident exceeds, so that a daemon that starts during an outage can number its own
/// incidents. If the id cannot be written, the file is removed rather than left out of date.
void write_last_incident(const Home& home, IncidentId id);
std::optional<IncidentId> read_last_incident(const Home& home);

}  // namespace dagward::daemon
