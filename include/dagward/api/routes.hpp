#pragma once

#include "dagward/api/http.hpp"
#include "dagward/api/service.hpp"

namespace dagward::api {

/// Answers a request under `/api/v1`.
Response route(Service& service, const Request& request);

}  // namespace dagward::api
