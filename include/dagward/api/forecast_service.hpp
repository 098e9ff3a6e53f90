#pragma once

#include "dagward/model/answers/forecast.hpp"
#include "dagward/model/answers/views.hpp"

namespace dagward::api {

class ForecastService {
 public:
  virtual ~ForecastService() = default;

  /// Gives the JSON as text, so that all other memory of a large forecast can be given back before the answer.
  virtual Answer<std::string> forecast(const ForecastOptions& options, std::int64_t limit) = 0;
  /// Gives all that a forecast starts from, as JSON that only the same build reads. With it, a command plays its
  /// caller's DAG files itself, and the daemon neither reads nor trusts them.
  virtual Answer<std::string> forecast_inputs() = 0;
};

}  // namespace dagward::api
