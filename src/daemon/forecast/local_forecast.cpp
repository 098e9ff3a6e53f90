#include "dagward/daemon/local_forecast.hpp"

#include "daemon/driver/configured_limits.hpp"
#include "daemon/forecast/daemon_state.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::daemon {

Result<Forecast> play(const LocalForecast& local, const ForecastOptions& options) {
  engine::ForecastInputs inputs{.now = os::now()};
  std::string timezone;
  if (local.daemon_state) {
    auto state = DaemonState::parse(*local.daemon_state);
    if (!state) return std::unexpected(state.error());
    timezone = state->timezone;
    inputs = std::move(*state).take_inputs();
  }
  if (local.config) {
    timezone = local.config->timezone;
    inputs.limits = configured_limits(*local.config);
  }
  if (local.read_dags) inputs.deploy = local.read_dags(timezone);

  auto forecast = engine::forecast(std::move(inputs), options);
  if (!forecast) return std::unexpected(forecast.error().message);
  if (!local.daemon_state) {
    forecast->assumptions.emplace(forecast->assumptions.begin(), Assumption::Kind::NoDaemon,
                                  "No daemon runs, so every DAG is played as a new one");
  }
  return std::move(*forecast);
}

}  // namespace dagward::daemon
