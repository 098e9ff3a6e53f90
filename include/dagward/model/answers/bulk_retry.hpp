#pragma once

#include "dagward/model/answers/views.hpp"

namespace dagward {

struct BulkRetryRequest {
  /// Each run, with its end as the caller has seen it. A run that has another end now is left alone.
  std::map<RunId, std::optional<Time>> runs;
  std::optional<std::string> from;
  bool without_files = false;
  bool dry_run = false;
};

/// What a bulk retry does with one run.
struct RetryOutcome {
  enum class Result : std::uint8_t { Planned, Retried, Unchanged, Refused };
  /// The first four leave a run unchanged, and the others refuse it.
  enum class Why : std::uint8_t { Changed, NotFailed, MadeGood, LaterRun, Unfinished, NotAllowed, Unavailable };

  RunId run = 0;
  std::string dag;  ///< It is empty if there is no such run.
  std::optional<Time> ended_at;
  Result result = Result::Planned;
  std::optional<Why> why;
  std::string detail;
};
constexpr auto names_of(RetryOutcome::Result) { return names("planned", "retried", "unchanged", "refused"); }
constexpr auto names_of(RetryOutcome::Why) {
  return names("changed", "not_failed", "made_good", "later_run", "unfinished", "not_allowed", "unavailable");
}

}  // namespace dagward
