#pragma once

#include "daemon/service/daemon_proxy.hpp"
#include "daemon/service/waiting_clients.hpp"
#include "dagward/api/services.hpp"

namespace dagward::daemon {

/// What the API's services are made from. Each keeps the parts that it needs.
struct ServiceParts {
  DaemonProxy& access;
  WaitingClients& end_waiters;
  Daemon& daemon;
  store::Reader& reader;
  store::WebPageQueries& page_queries;
  store::SharedConnection& web_connection;
  Home home;
  std::string database_url;
};

// Each of these is in the file of its name.
std::unique_ptr<api::DaemonService> make_daemon_service(const ServiceParts& parts);
std::unique_ptr<api::DagService> make_dag_service(const ServiceParts& parts);
std::unique_ptr<api::RunCommands> make_run_commands(const ServiceParts& parts);
std::unique_ptr<api::RunQueries> make_run_queries(const ServiceParts& parts, api::BackfillService& backfills);
std::unique_ptr<api::BackfillService> make_backfill_service(const ServiceParts& parts);
std::unique_ptr<api::IncidentService> make_incident_service(const ServiceParts& parts);
std::unique_ptr<api::CursorService> make_cursor_service(const ServiceParts& parts);

}  // namespace dagward::daemon
