#pragma once

#include "dagward/daemon/config.hpp"
#include "dagward/engine/settings.hpp"

namespace dagward::daemon {

/// Returns the engine's limits under this configuration, while nothing holds the daemon up.
inline engine::Limits configured_limits(const Config& config) {
  return {.workers = config.workers,
          .memory_budget = config.memory_budget,
          .pools = config.pools,
          .follows_schedules = config.schedules,
          .max_pods = config.kubernetes ? config.kubernetes->max_pods : 0,
          .has_run_volume = config.kubernetes && !config.kubernetes->run_volume.empty()};
}

}  // namespace dagward::daemon
