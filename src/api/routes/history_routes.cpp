#include "api/routes/route.hpp"

namespace dagward::api {

std::span<const Route> history_routes() { return {}; }

}  // namespace dagward::api
