#pragma once

#include "daemon/service/service_parts.hpp"
#include "dagward/api/forecast_service.hpp"

namespace dagward::daemon {

std::unique_ptr<api::ForecastService> make_forecast_service(const ServiceParts& parts);

}  // namespace dagward::daemon
