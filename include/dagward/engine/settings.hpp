#pragma once

// What the daemon's configuration and state allow the engine to do.

#include <map>
#include <string>

#include "dagward/model/definition/dag.hpp"
#include "dagward/model/incident.hpp"
#include "dagward/model/units.hpp"

namespace dagward::engine {

struct Limits {
  int workers = 1;
  Bytes memory_budget = 0;
  bool start_runs = true;
  bool start_tasks = true;
  bool start_cleanups = false;  ///< Whether `when: always` tasks may start even while `start_tasks` is false.
  std::string hold;             ///< Why runs or tasks may not start, in words for `dagward why`.
  std::map<std::string, int> pools;
  /// The configuration's `schedules`. Without it, no run starts unless a person has asked for it.
  bool follows_schedules = true;
  int max_pods = 0;             ///< It is 0 if the configuration has no `kubernetes`.
  bool has_run_volume = false;  ///< Whether pods get a `DAGWARD_RUN_DIR`.
  bool is_trial = false;        ///< Whether this is `dagward try`, whose tasks have no daemon to ask.

  bool operator==(const Limits&) const = default;
};

/// Who is at the other end of a channel. A program gets each incident of a group, and people get one for all.
enum class Audience : std::uint8_t { Program, Reader, Pager };

struct ChannelPolicy {
  Severity min_severity = Severity::Warning;
  Audience audience = Audience::Program;
  std::vector<std::string> owners;
  std::vector<std::string> tags;

  bool operator==(const ChannelPolicy&) const = default;
};

struct AlertPolicy {
  std::map<std::string, ChannelPolicy> channels;
  Duration remind_every = 12h;

  /// Returns the channels that take an alert about this DAG, or about the daemon if `dag` is null. The channel
  /// `failing` is left out, and others take its place.
  [[nodiscard]] std::vector<std::string> channels_for(Severity severity, const Dag* dag,
                                                      std::string_view failing = "") const;

  bool operator==(const AlertPolicy&) const = default;
};

/// The subject of the `broken` incident for a configuration that is invalid.
inline const std::string kConfiguration = "configuration";

}  // namespace dagward::engine
