#include "daemon/history/log_search_service.hpp"

namespace dagward::daemon {

std::unique_ptr<api::LogSearchService> make_log_search_service(const ServiceParts&) {
  return std::make_unique<api::LogSearchService>();
}

}  // namespace dagward::daemon
