#pragma once

#include "engine/scheduling/upstream_check.hpp"

namespace dagward::engine {

/// A DAG has at most this many runs that wait for its upstreams. Further slots wait without a run.
inline constexpr std::size_t kMostWaitingRuns = 10'000;

/// Holds back the runs whose upstreams have not covered their slots, and lets each go as soon as they have. Each run is
/// filed under the last moment that it lacks, so a change in coverage concerns only the runs that it may set free.
class UpstreamWaits {
 public:
  UpstreamWaits(Context& context, const UpstreamCheck& check, ActiveRuns& runs)
      : context_(context), check_(check), runs_(runs) {}

  /// Holds a queued run if it has to wait, and tells whether it has to.
  bool hold_if_lacking(const Run& run);
  void note_coverage(const CoverageChanged& change);
  /// Notes that the DAG has succeeded, which is all that is asked of an upstream without slots.
  void note_success(const std::string& dag);
  /// Looks at each of the DAG's waiting runs anew. Call it at the start, and when the DAG or its upstreams have
  /// changed.
  void check_all(const DagEntry& dag);
  void forget(RunId run);

  /// Fails one run that has waited for as long as its DAG's `timeout`, and gives it. It gives nothing if none has.
  std::optional<StoredRun> time_out_one();
  [[nodiscard]] std::optional<SteadyTime> next_due() const { return deadlines_.next(); }

 private:
  /// The upstream, and the last moment that the run lacks of it.
  using Place = std::pair<std::string, Time>;

  void file(const RunRecord& run, const Lack& lack);
  void check(RunId id);
  void take_present_file(const Run& run);
  void check_between(const Place& first, const Place& last);

  Context& context_;
  const UpstreamCheck& check_;
  ActiveRuns& runs_;
  std::set<std::pair<Place, RunId>> by_place_;
  std::map<RunId, Place> places_;
  DueTimes<SteadyTime, RunId> deadlines_;
};

}  // namespace dagward::engine
