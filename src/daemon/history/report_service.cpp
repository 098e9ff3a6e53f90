#include "daemon/history/report_service.hpp"

namespace dagward::daemon {

std::unique_ptr<api::ReportService> make_report_service(const ServiceParts&) {
  return std::make_unique<api::ReportService>();
}

}  // namespace dagward::daemon
