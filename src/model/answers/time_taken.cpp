#include "dagward/model/answers/time_taken.hpp"

#include <algorithm>

namespace dagward {

TimeTaken time_taken(const Round& round) {
  if (!round.ended_at) return {.running_since = round.started_at};
  // The clock may have been set back meanwhile.
  return {.ended = std::max(*round.ended_at - round.started_at, Duration())};
}

std::vector<Round> rounds_of(const RunRecord& run) {
  std::vector<Round> rounds;
  rounds.reserve(run.earlier_rounds.size() + 1);
  for (const Interval& earlier : run.earlier_rounds) rounds.push_back({earlier.start, earlier.end});
  if (run.has_started_round()) rounds.push_back({*run.started_at, run.ended_at});
  return rounds;
}

TimeTaken time_taken(const RunRecord& run) {
  TimeTaken sum;
  for (const Round& round : rounds_of(run)) {
    const TimeTaken taken = time_taken(round);
    if (taken.ended) sum.ended = sum.ended.value_or(Duration()) + *taken.ended;
    sum.running_since = taken.running_since;
  }
  return sum;
}

TimeTaken time_taken(const TaskRecord& task, std::span<const AttemptRecord> attempts) {
  if (!task.has_run() || attempts.empty()) return {};
  return time_taken(Round{attempts.back().started_at, attempts.back().ended_at});
}

}  // namespace dagward
