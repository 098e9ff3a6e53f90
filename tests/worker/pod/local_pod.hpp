#pragma once

#include <limits>

#include "dagward/worker/pod_layout.hpp"
#include "dagward/worker/pod_session.hpp"
#include "support/process.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {

inline const os::Path kPodProgram = BINARY_DIR "/dagward-pod";
inline constexpr AttemptKey kPodAttempt{7, 2, 1};

/// A pod with no cluster: the real program as a local process, and a session that reaches it through a relay's pipes.
class LocalPod : public ::testing::Test {
 protected:
  LocalPod();

  /// Starts the container `task`.
  void start_worker(Variables env = {});
  /// Drops the session and all that it knows, as a kill of the daemon does.
  void restart_daemon();
  /// Starts a new stream, and leaves the old one open with nobody reading it.
  void connect();
  /// Carries bytes both ways for a moment. It gives the session the job if that needs one.
  void exchange();
  void exchange_until(const std::function<bool()>& condition);
  /// Sends bytes that the session has not just made.
  void send_bytes(std::string_view bytes) { unsent_ += bytes; }

  /// Starts whatever has not been started, and goes on until the session has given its outcome.
  Outcome finish();
  Outcome run(std::string script);
  /// Runs the script until it has printed `ready`.
  void begin(std::string script);

  /// Returns the home's log, as `dagward logs` shows it.
  [[nodiscard]] std::string log() const;

  Sandbox box;
  Reaper reaper;
  worker::PodLayout layout{box / "pod"};
  os::Path log_path = box / "home/logs/run/task.log";
  std::optional<os::Account> account;
  worker::PodJob pod_job;
  worker::Job& job = pod_job.job;

  std::optional<Child> container;
  std::optional<worker::PodSession> session;
  std::vector<pid_t> relays;
  /// The present stream breaks once it has carried this many more bytes, in both directions together.
  Bytes bytes_until_cut = std::numeric_limits<Bytes>::max();

  std::vector<Report> reports;
  std::string warnings;
  std::optional<Outcome> outcome;

 private:
  void write_some();
  void read_some();

  std::vector<os::Fd> inputs_;
  std::vector<os::Fd> outputs_;
  std::string unsent_;
};

}  // namespace dagward::test
