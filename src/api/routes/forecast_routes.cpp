#include "api/routes/route.hpp"
#include "dagward/api/forecast_service.hpp"
#include "dagward/api/render_forecast.hpp"

namespace dagward::api {
namespace {

Response forecast(const Services& services, const RequestArguments& call) {
  const std::int64_t limit = call.number("limit", 1, kLargestForecastLimit).value_or(kUsualForecastLimit);
  ForecastOptions options;
  options.span = call.duration("for").value_or(options.span);
  options.assumed = call.duration("assume").value_or(options.assumed);
  return {.body = granted(services.forecasts.forecast(options, limit))};
}

Response forecast_inputs(const Services& services, const RequestArguments&) {
  return {.body = granted(services.forecasts.forecast_inputs())};
}

// clang-format off
constexpr auto kForecastRoutes = std::to_array<Route>({
    {"GET", "forecast",        "for assume limit", forecast},
    {"GET", "forecast/inputs", "", forecast_inputs, Access::Socket},
});
// clang-format on

}  // namespace

std::span<const Route> forecast_routes() { return kForecastRoutes; }

}  // namespace dagward::api
