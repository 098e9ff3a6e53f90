#pragma once

#include "daemon/service/service_parts.hpp"
#include "dagward/api/bulk_retry_service.hpp"

namespace dagward::daemon {

std::unique_ptr<api::BulkRetryService> make_bulk_retry_service(const ServiceParts& parts, api::RunQueries& runs,
                                                               api::RunCommands& commands);

}  // namespace dagward::daemon
