#pragma once

#include <cctz/time_zone.h>

#include <string>

#include "dagward/model/units.hpp"

namespace dagward::schedule {

using Zone = cctz::time_zone;

/// Finds the zone with this IANA name. Paths and `localtime` are refused, because they mean something else on another
/// machine.
Result<Zone> find_zone(const std::string& name);

/// `find_zone` reads a zone's file only once. This has it read again those that have changed, come or gone since, as in
/// an upgrade of tzdata, and returns how many it has found in all its calls. A zone with new rules is not equal to the
/// earlier one.
std::size_t refresh_zones();

/// Formats the time as RFC 3339 with the zone's offset, and with a fraction of a second only if the time has one.
std::string format_in_zone(Time time, const Zone& zone);

/// Like `parse_time`, but a time without an offset is the zone's wall time.
Result<Time> parse_in_zone(const std::string& text, const Zone& zone);

}  // namespace dagward::schedule
