#include "api/routes/route.hpp"

namespace dagward::api {

std::span<const Route> forecast_routes() { return {}; }

}  // namespace dagward::api
