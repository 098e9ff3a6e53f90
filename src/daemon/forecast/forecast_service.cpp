#include "daemon/forecast/forecast_service.hpp"

namespace dagward::daemon {

std::unique_ptr<api::ForecastService> make_forecast_service(const ServiceParts&) {
  return std::make_unique<api::ForecastService>();
}

}  // namespace dagward::daemon
