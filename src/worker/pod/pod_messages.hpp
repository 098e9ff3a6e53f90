#pragma once

// What a daemon and the worker in a pod tell each other, in the frames of `worker/protocol/frame.hpp`.
//
// On each stream the worker speaks first, with its status. A pod may have the worker of an earlier version, so all of
// these must stay compatible: a name never changes, and a reader ignores fields that it does not know.

#include <optional>
#include <string>
#include <string_view>

#include "dagward/logscan/log_file.hpp"
#include "dagward/worker/job.hpp"

namespace dagward::worker {

struct PodStart {
  Job job;
  /// The `encoded_size` of the job. A worker that finds another has passed over a field, and does not run the job.
  std::uint64_t job_size = 0;
  /// The task must have ended `time_left` after the worker's own clock showed `clock`. The worker read that clock
  /// before the daemon worked out what was left, so no delay on the way can make the end later.
  SteadyTime clock;
  Duration time_left{};
  std::optional<Duration> run_time_left;  ///< It stands for the job's `run_deadline`, and counts from the arrival.
  bool has_run_volume = false;

  bool operator==(const PodStart&) const = default;
};

/// Any part of an order may be repeated.
struct PodOrder {
  AttemptKey key;
  std::optional<Bytes> log_from;  ///< The worker sends no log on a stream until it has been told where to begin.
  std::optional<PodStart> start;
  bool stop = false;
  bool forget = false;

  bool operator==(const PodOrder&) const = default;
};

/// The worker's whole state, of which only the latest matters.
struct PodStatus {
  std::string pod_uid;
  SteadyTime clock;
  std::optional<AttemptKey> attempt;  ///< It is set once the worker has had a job or a stop, and will take no other.
  std::optional<Report> report;
  std::string warning;
  /// The outcome has no times, since the node's clock may be wrong. These two say how long ago they were.
  std::optional<Outcome> outcome;
  std::optional<Duration> since_start;
  Duration since_end{};

  bool operator==(const PodStatus&) const = default;
};

/// One field is set. A chunk that begins after the end of the one before tells of a gap, even if it is empty.
struct PodMessage {
  std::optional<PodStatus> status;
  std::optional<logscan::LogChunk> log;

  bool operator==(const PodMessage&) const = default;
};

/// How long before the end of its `time_left` a worker sends the last SIGKILL. It allows for processes that are slow to
/// die, and for a clock that runs slower than the daemon's by twice as much as NTP ever slews one.
constexpr Duration safety_margin(Duration time_left) { return 5s + time_left / 1000; }

/// How long a worker whose pod is being deleted waits for a daemon to fetch the result.
inline constexpr Duration kTimeToFetchResult = 10s;

std::uint64_t encoded_size(const Job& job);
std::string encode(const PodOrder& order);
std::string encode(const PodMessage& message);

/// Works like `take_order`.
std::optional<PodOrder> take_pod_order(std::string_view& bytes);
/// Removes one frame from the front of `bytes` and decodes it, or returns nothing if it is incomplete. The error is for
/// a frame that is damaged, or larger than a worker ever sends.
Result<std::optional<PodMessage>> take_pod_message(std::string_view& bytes);

}  // namespace dagward::worker
