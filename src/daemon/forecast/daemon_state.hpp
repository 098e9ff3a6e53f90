#pragma once

#include "dagward/engine/forecast.hpp"
#include "dagward/store/forecast_rows.hpp"

namespace dagward::daemon {

/// All that a forecast takes from a running daemon.
struct DaemonState {
  Instant now;
  engine::Limits limits;
  engine::WaitingOrder order;
  std::string timezone;  ///< The zone of a DAG file that names none.
  store::ForecastRows rows;

  [[nodiscard]] std::string serialised() const;
  /// It fails if the text comes from a build that stores other rows.
  static Result<DaemonState> parse(std::string_view text);

  /// It consumes the state, so that the rows' memory is free for the forecast.
  engine::ForecastInputs take_inputs() &&;
};

}  // namespace dagward::daemon
