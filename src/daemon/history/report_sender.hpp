#pragma once

#include "daemon/service/daemon_proxy.hpp"
#include "dagward/api/report_service.hpp"
#include "dagward/os/serial_thread.hpp"

namespace dagward::daemon {

/// Sends `dagward report` to each channel that has a `report` schedule. The home has a note of how far each channel's
/// reports go, so a report that fell due while no daemon ran is sent late. It lives on the loop.
class ReportSender {
 public:
  ReportSender(os::Loop& loop, Daemon& daemon, DaemonProxy& access, api::ReportService& reports, const Home& home);

  /// Sends the next report that is due, or waits for it. Call it once the daemon is ready, and after each reload.
  void look();

 private:
  /// It blocks, and so runs on the thread.
  Answer<> send(const std::string& channel, const engine::ChannelPolicy& scope, Time since,
                const std::string& timezone);
  void conclude(const std::string& channel, Time until, const Answer<>& sent);
  void write_note() const;

  os::Loop& loop_;
  Daemon& daemon_;
  DaemonProxy& access_;
  api::ReportService& reports_;
  os::Path note_;
  std::map<std::string, Time> reported_until_;
  bool is_sending_ = false;
  os::Timer<Time> timer_;
  std::optional<os::SerialThread> thread_;
};

}  // namespace dagward::daemon
