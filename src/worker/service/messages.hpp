#pragma once

// What the daemon and the task service tell each other. The service is started for one connection and ends with it, so
// both sides are of the same build, and nothing here has to stay compatible.

#include "dagward/worker/assignment.hpp"

namespace dagward::worker {

/// It must rise whenever a message changes, since the programs may be replaced under a running daemon.
inline constexpr int kServiceVersion = 1;

struct PreparedJob {
  AttemptKey key;
  std::optional<Job> job;
  std::string refusal;  ///< Why there is no job.

  bool operator==(const PreparedJob&) const = default;
};

/// The service acts on the fields in this order. A connection carries either calls, or the orders for one pool.
struct ServiceOrder {
  int version = 0;
  std::string function;  ///< One of `kAccountFunctions`.
  std::string arguments;

  std::string pool_folder;  ///< It is set in the first order for a pool.
  std::optional<Bytes> memory_budget;
  std::optional<std::vector<Assignment>> reconcile;
  std::vector<AttemptKey> settle;
  /// The daemon prepares the job of each attempt that it starts, unasked. The job comes in this order or a later one.
  std::vector<Assignment> start;
  std::vector<PreparedJob> jobs;
  std::optional<AttemptKey> stop;
  bool wants_state = false;

  bool operator==(const ServiceOrder&) const = default;
};

/// The answers to the `const` methods of the service's pool.
struct PoolState {
  int reconciliations = 0;  ///< How many of those orders the state takes into account.
  bool is_adopting = false;
  bool has_strays = false;
  bool has_unfinished_attempts = false;
  std::string cgroup;

  bool operator==(const PoolState&) const = default;
};

struct ServiceNews {
  std::string error;   ///< Why a call has failed, or why the service cannot go on.
  std::string result;  ///< What a call has returned.

  std::optional<AttemptKey> wants_job;
  std::optional<Report> report;
  std::optional<Outcome> outcome;
  std::string warning;
  std::optional<PoolState> state;
};

std::string encode(const ServiceOrder& order);
std::string encode(const ServiceNews& news);
std::optional<ServiceOrder> take_service_order(std::string_view& bytes);
std::optional<ServiceNews> take_service_news(std::string_view& bytes);

}  // namespace dagward::worker
