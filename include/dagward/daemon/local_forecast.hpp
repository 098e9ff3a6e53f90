#pragma once

#include <functional>

#include "dagward/daemon/config.hpp"
#include "dagward/model/answers/forecast.hpp"

namespace dagward::daemon {

/// A forecast that a command plays in its own process, because it is about the caller's files.
struct LocalForecast {
  /// The daemon's answer to `forecast/inputs`. Without it there is no history, and `config` must be set.
  std::optional<std::string> daemon_state;
  std::optional<Config> config;  ///< It takes the place of the daemon's configuration.
  /// If set, it reads the DAG files that take the place of the daemon's. It is given the zone of those that name none.
  std::function<Catalog(const std::string& timezone)> read_dags;
};

Result<Forecast> play(const LocalForecast& local, const ForecastOptions& options);

}  // namespace dagward::daemon
