#include "worker/pool/frozen_worker_detector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "worker/pool/worker_process.hpp"

namespace dagward::worker {
namespace {

constexpr int kLooksUntilFrozen = 5;
/// A busy disk can hold a healthy worker in the kernel for many seconds.
constexpr int kLooksUntilFrozenInKernel = 30;
constexpr Duration kAnswerPatience = 2s;

}  // namespace

void FrozenWorkerDetector::look_at(const os::Process& worker) {
  const std::string status = os::try_read_file(os::proc_path(worker.pid, "status"), 64 * kKiB).value_or("");
  std::string switches;
  state_ = 'X';
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with("State:")) state_ = split_words(line).at(1).front();
    if (line.contains("voluntary_ctxt_switches:")) switches += line;
  }
  const bool has_run = std::exchange(switches_, switches) != switches;
  idle_looks_ = has_run || std::string_view("RZX").contains(state_) ? 0 : idle_looks_ + 1;
  // A worker of any build wakes for this signal, and finds that no child has ended.
  if (is_suspect()) os::signal_process(worker, SIGCHLD);
}

bool FrozenWorkerDetector::is_frozen() const {
  return idle_looks_ >= (state_ == 'D' ? kLooksUntilFrozenInKernel : kLooksUntilFrozen);
}

SteadyTime deadline_of(const Assignment& task, SteadyTime started) {
  return std::min(task.poll_deadline.value_or(started + task.timeout), task.run_deadline.value_or(SteadyTime::max()));
}

std::optional<Outcome> overdue_outcome(const Assignment& task, SteadyTime started, Duration standstill,
                                       SteadyTime now) {
  if (task.run_deadline && now >= *task.run_deadline) return Outcome{.reason = Reason::RunTimeout};
  if (now >= deadline_of(task, started)) {
    return Outcome{
        .reason = Reason::Timeout,
        .cause = fmt::format("it passed its timeout of {}, and its worker was frozen", format_duration(task.timeout))};
  }
  if (task.stall_timeout && standstill >= *task.stall_timeout) {
    return Outcome{.reason = Reason::Stalled,
                   .cause = fmt::format("it reported no progress for {}, and its worker was frozen",
                                        format_duration(*task.stall_timeout))};
  }
  return std::nullopt;
}

std::vector<pid_t> find_unresponsive_workers(const std::string& folder) {
  std::vector<pid_t> stopped;
  std::vector<std::pair<os::Process, FrozenWorkerDetector>> suspects;
  for (const WorkerProcess& worker : find_workers(folder)) {
    if (worker.origin != Origin::ThisHome) continue;
    FrozenWorkerDetector detector;
    detector.look_at(worker.process);
    if (detector.is_stopped()) {
      stopped.push_back(worker.process.pid);
    } else {
      suspects.emplace_back(worker.process, detector);
    }
  }
  const SteadyTime deadline = os::now().steady + kAnswerPatience;
  for (; !suspects.empty() && os::now().steady < deadline; std::this_thread::sleep_for(10ms)) {
    for (auto& [process, detector] : suspects) detector.look_at(process);
    std::erase_if(suspects, [](const auto& suspect) { return !suspect.second.is_suspect(); });
  }
  for (const auto& [process, detector] : suspects) stopped.push_back(process.pid);
  return stopped;
}

}  // namespace dagward::worker
