#pragma once

#include "daemon/fleet/bulk_retry_service.hpp"
#include "daemon/fleet/fleet_service.hpp"
#include "daemon/forecast/forecast_service.hpp"
#include "daemon/history/log_search_service.hpp"
#include "daemon/history/report_service.hpp"

namespace dagward::daemon {

/// Owns the daemon's side of each of the API's services. It is made and called on the loop.
class ApiServices {
 public:
  ApiServices(os::Loop& loop, Daemon& daemon, WebPageBackend& web, Home home, store::Reader& reader,
              std::string database_url)
      : access_(loop, daemon),
        end_waiters_(loop, daemon.driver()),
        parts_{access_,         end_waiters_,           daemon, reader, web.page_queries(), web.connection(),
               std::move(home), std::move(database_url)},
        all_{*daemon_,    *dags_,    *run_commands_, *runs_,  *backfills_,    *incidents_,   *cursors_,
             *forecasts_, *reports_, *log_search_,   *fleet_, *bulk_retries_, web.keyring(), web.feed()} {}

  [[nodiscard]] const api::Services& all() const { return all_; }
  DaemonProxy& proxy() { return access_; }

  /// A run or a backfill has ended, or the database has been lost.
  void note_run_ended() { end_waiters_.check_all(); }
  /// Refuses every handler that waits for the loop. It is called once the loop has stopped.
  void close() { access_.close(); }

 private:
  DaemonProxy access_;
  WaitingClients end_waiters_;
  ServiceParts parts_;
  std::unique_ptr<api::DaemonService> daemon_ = make_daemon_service(parts_);
  std::unique_ptr<api::DagService> dags_ = make_dag_service(parts_);
  std::unique_ptr<api::BackfillService> backfills_ = make_backfill_service(parts_);
  std::unique_ptr<api::RunCommands> run_commands_ = make_run_commands(parts_);
  std::unique_ptr<api::RunQueries> runs_ = make_run_queries(parts_, *backfills_);
  std::unique_ptr<api::IncidentService> incidents_ = make_incident_service(parts_);
  std::unique_ptr<api::CursorService> cursors_ = make_cursor_service(parts_);
  std::unique_ptr<api::ForecastService> forecasts_ = make_forecast_service(parts_);
  std::unique_ptr<api::ReportService> reports_ = make_report_service(parts_);
  std::unique_ptr<api::LogSearchService> log_search_ = make_log_search_service(parts_);
  std::unique_ptr<api::FleetService> fleet_ = make_fleet_service(parts_, *dags_);
  std::unique_ptr<api::BulkRetryService> bulk_retries_ = make_bulk_retry_service(parts_, *runs_, *run_commands_);
  api::Services all_;
};

}  // namespace dagward::daemon
