#pragma once

#include "daemon/service/service_parts.hpp"
#include "dagward/api/log_search_service.hpp"

namespace dagward::daemon {

std::unique_ptr<api::LogSearchService> make_log_search_service(const ServiceParts& parts);

}  // namespace dagward::daemon
