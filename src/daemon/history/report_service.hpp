#pragma once

#include "daemon/service/service_parts.hpp"
#include "dagward/api/report_service.hpp"

namespace dagward::daemon {

std::unique_ptr<api::ReportService> make_report_service(const ServiceParts& parts);

/// Words the report for a channel: plain lines of at most 6,000 bytes in all, the first of which is a summary. It
/// blocks, so it must not be called on the loop.
Answer<std::vector<std::string>> report_lines_for(api::ReportService& reports, Time since, const ChosenDags& dags);

}  // namespace dagward::daemon
