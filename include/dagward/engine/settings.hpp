#pragma once

// What the daemon's configuration and state allow the engine to do.

#include <map>
#include <string>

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

  bool operator==(const Limits&) const = default;
};

struct AlertPolicy {
  std::map<std::string, Severity> channels;  ///< Each channel's name, with the lowest severity that it takes.
  Duration remind_every = 12h;

  bool operator==(const AlertPolicy&) const = default;
};

/// The subject of the `broken` incident for a configuration that is invalid.
inline const std::string kConfiguration = "configuration";

}  // namespace dagward::engine
