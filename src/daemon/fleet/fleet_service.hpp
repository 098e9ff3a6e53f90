#pragma once

#include "daemon/service/service_parts.hpp"
#include "dagward/api/fleet_service.hpp"

namespace dagward::daemon {

std::unique_ptr<api::FleetService> make_fleet_service(const ServiceParts& parts, api::DagService& dags);

}  // namespace dagward::daemon
