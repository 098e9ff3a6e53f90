#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace dagward {

using namespace std::chrono_literals;

using Duration = std::chrono::microseconds;

/// Wall-clock time. That clock can jump, so only schedules and records use it.
using Time = std::chrono::sys_time<Duration>;

/// Monotonic time, which all processes share until the next reboot. Timeouts and delays use it.
using SteadyTime = std::chrono::time_point<std::chrono::steady_clock, Duration>;

/// One moment on both clocks. A stored deadline falls back on `wall` after a reboot.
struct Instant {
  Time wall;
  SteadyTime steady;

  Instant operator+(Duration span) const { return {wall + span, steady + span}; }
  bool operator==(const Instant&) const = default;
};

/// Reads RFC 3339 and what databases print for it: a space for the `T`, a short offset, or a bare date.
/// A time without an offset is UTC.
std::optional<Time> parse_time(std::string_view text);

/// Formats the time as RFC 3339 in UTC, with microseconds.
std::string format_time(Time time);

}  // namespace dagward
