#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "dagward/os/process.hpp"
#include "dagward/os/signals.hpp"
#include "dagward/store/embedded.hpp"

namespace dagward::test {

/// Copies an empty cluster to where an embedded server would create one, which takes a tenth of the time.
void copy_cluster(const os::Path& folder);

/// Runs a statement. For a SELECT, it returns the first column of each row, one row to a line.
std::string sql(const std::string& url, const std::string& statement);

/// Returns the main process of the server in this folder, followed by its children.
std::vector<os::Process> server_processes(const os::Path& folder);

/// A real PostgreSQL server that the test controls. To the daemon it is an external database.
class Postgres {
 public:
  explicit Postgres(const os::Path& folder);

  void start();
  void stop() { server_.stop(); }
  void signal_all(int signal) const;

  [[nodiscard]] std::string url() const { return server_.url(); }
  [[nodiscard]] const os::Path& folder() const { return folder_; }
  std::string sql(const std::string& statement) const { return test::sql(url(), statement); }

 private:
  os::Path folder_;
  store::EmbeddedServer server_;
};

/// A proxy between a client and the server, which can cut a connection at a chosen request.
class Wiretap {
 public:
  Wiretap(const os::Path& folder, const Postgres& server);
  ~Wiretap() { stopping_.raise(); }

  [[nodiscard]] const std::string& url() const { return url_; }

  enum class Loss : std::uint8_t { Request, Answer };
  /// Cuts the connection at the next request that holds this text. Either the request is lost, or it is carried out and
  /// its answer is lost.
  void cut_at(std::string text, Loss loss);
  [[nodiscard]] bool has_cut() const { return !armed_; }

 private:
  struct Line;
  void relay();
  bool pass_on(Line& line, bool from_client);

  std::string url_;
  os::Path server_socket_;
  os::Fd listener_;
  std::mutex mutex_;  ///< Guards `text_` and `loss_`.
  std::string text_;
  Loss loss_ = Loss::Request;
  std::atomic<bool> armed_ = false;
  os::Wakeup stopping_;
  std::jthread thread_;
};

}  // namespace dagward::test
