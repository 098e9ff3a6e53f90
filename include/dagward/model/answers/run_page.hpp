#pragma once

// What a run's page shows besides the counts of its tasks.

#include "dagward/model/answers/time_taken.hpp"

namespace dagward {

/// Why a task deserves a look, from the strongest reason to the weakest. Those from `Skipped` on hold only once the run
/// has ended.
enum class Attention : std::uint8_t { Failed, Approval, Running, Waiting, Skipped, Cancelled, AllowedFailure };
constexpr auto names_of(Attention) {
  return names("failed", "approval", "running", "waiting", "skipped", "cancelled", "allowed_failure");
}

/// The task or instance to look at first. If none has a reason, it is the first that has run, or else the first of all.
struct NotableTask {
  std::string id;
  std::optional<Attention> why;
};

struct NodeDetails {
  NotableTask notable;
  std::int64_t allowed_failures = 0;
  TimeTaken taken;  ///< That of the notable task.
};

/// A run that has called another, or that another has called.
struct LinkedRun {
  RunId id = 0;
  std::string dag;
  RunState state = RunState::Queued;
  std::string task;  ///< The caller's `dag` task.
};

inline constexpr std::int64_t kMostChildrenListed = 20;

struct RunPageDetails {
  std::string timezone;
  NotableTask notable;
  std::vector<NodeDetails> nodes;   ///< One for each task of the outline.
  std::optional<LinkedRun> caller;  ///< It is unset too once retention has removed the caller.
  std::int64_t child_count = 0;
  std::vector<LinkedRun> children;  ///< The first `kMostChildrenListed`, with those that have failed ahead.
};

}  // namespace dagward
