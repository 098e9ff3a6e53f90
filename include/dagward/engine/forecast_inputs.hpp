#pragma once

#include "dagward/engine/settings.hpp"
#include "dagward/engine/waiting_order.hpp"
#include "dagward/model/answers/forecast.hpp"

namespace dagward::engine {

struct ForecastInputs {
  Snapshot snapshot;
  std::vector<LastRunTask> last_runs;  ///< A task's instances are in the order of their places.
  Limits limits;
  Instant now;
  WaitingOrder order;             ///< It may be a moment older than the snapshot.
  std::optional<Catalog> deploy;  ///< The DAG files that go live as the forecast begins.
};

}  // namespace dagward::engine
