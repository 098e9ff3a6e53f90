#pragma once

#include "daemon/service/service_parts.hpp"
#include "dagward/api/report_service.hpp"

namespace dagward::daemon {

std::unique_ptr<api::ReportService> make_report_service(const ServiceParts& parts);

}  // namespace dagward::daemon
