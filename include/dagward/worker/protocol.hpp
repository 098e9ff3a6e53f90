#pragma once

// What a daemon and its workers tell each other, and what a worker keeps on disk.
//
// Both are sent or stored as frames, each with a length, a checksum and a body in CBOR. Readers ignore fields that they
// do not know, and a daemon gives new work only to workers of its own build. So only `Status`, `stop` and `forget` have
// to stay compatible across an upgrade.

#include <optional>
#include <string>
#include <string_view>

#include "dagward/worker/job.hpp"

namespace dagward::worker {

inline constexpr int kProtocolVersion = 1;

/// A message from the daemon to a worker. Exactly one field is set.
struct Order {
  std::optional<AttemptKey> stop;
  std::optional<AttemptKey> forget;  ///< The attempt's outcome is committed, so the worker may drop it.
  std::optional<Job> run;
  std::optional<Outcome> fail;  ///< The attempt with this key is to be stopped, and to fail with this reason and cause.
  /// Like `run`, for an attempt whose commit is still in flight. The worker makes its process, which runs the task only
  /// if the next order is `go`, and comes soon. Otherwise the worker ends with no trace of the attempt.
  std::optional<Job> prepare;
  std::optional<AttemptKey> go;
};

/// A worker's whole state. The worker sends it on each new connection and after each change, so only the latest
/// matters.
struct Status {
  int version = 0;
  std::optional<AttemptKey> attempt;  ///< It is unset while the worker is idle.
  std::string run_folder;
  std::optional<Report> report;
  std::optional<Outcome> outcome;
  std::string warning;
  bool keeps_scratch = false;  ///< The task has not used its scratch files, so the worker has not tried to remove them.

  // The rest lets the daemon find the task's processes if the worker dies.
  std::string boot;
  std::string scratch;
  std::uint64_t log_pipe = 0;  ///< The inode of the pipe that the task's output goes to.
  pid_t leader = 0;
  std::int64_t leader_start_time = 0;
  std::string cgroup;
  std::optional<ContainerHandle> container;
  std::string image_digest;
  std::string container_cgroup;  ///< The folder of the cgroup that counts the container's memory, once that is known.

  // These let another worker take the task over. The id is set only while the task may be left to run on.
  std::optional<SteadyTime> started_at;
  std::string runtime_id;
};

std::string encode(const Order& order);
std::string encode(const Status& status);

/// These remove one frame from the front of `bytes` and decode it. If the frame is incomplete or damaged, they return
/// nothing and leave `bytes` unchanged.
std::optional<Order> take_order(std::string_view& bytes);
std::optional<Status> take_status(std::string_view& bytes);

/// Reads a worker's record on disk. A record holds the status from before the task was started, followed by the latest
/// status, so a torn write can spoil only the second.
std::optional<Status> parse_record(std::string_view bytes);

}  // namespace dagward::worker
