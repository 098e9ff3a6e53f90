#pragma once

#include "engine/scheduling/upstream_check.hpp"

namespace dagward::engine {

/// A DAG has at most this many runs that wait for its upstreams. Further slots wait without a run.
inline constexpr std::size_t kMostWaitingRuns = 10'000;

/// Holds back the runs whose upstreams have not covered their slots, and lets each go as soon as they have. Each run is
/// filed under the last moment that it lacks, so a change in coverage concerns only the runs that it may set free.
class UpstreamWaits {
 public:
  UpstreamWaits(Context& context, const DagRegistry& dags, const UpstreamCheck& check, ActiveRuns& runs)
      : context_(context), dags_(dags), check_(check), runs_(runs) {}

  /// Holds a queued run if it has to wait, and tells whether it has to.
  bool hold_if_lacking(const Run& run);
  void note_coverage(const CoverageChanged& change);
  /// Notes that the DAG has succeeded, which is all that is asked of an upstream without slots.
  void note_success(const std::string& dag);
  /// Looks anew at each run that waits and is of this DAG or waits for it. Call it at the start, and when the DAG or
  /// its upstreams have changed.
  void check_all(const DagEntry& dag);
  void forget(RunId run);

  /// Fails one run that has waited for as long as its DAG's `timeout`, and gives it. It gives nothing if none has.
  std::optional<StoredRun> time_out_one();
  /// Says what a run that has waited in vain lacks, and how to mend that. The text is empty if it lacks nothing.
  [[nodiscard]] std::string explain_giving_up(const RunRecord& run, const Dag& definition) const;
  [[nodiscard]] std::optional<SteadyTime> next_due() const { return deadlines_.next(); }

 private:
  /// The upstream, and the last moment that the run lacks of it.
  using Place = std::pair<std::string, Time>;

  void file(const RunRecord& run, const Lack& lack);
  void check(RunId id);
  void check_between(const Place& first, const Place& last);

  Context& context_;
  const DagRegistry& dags_;
  const UpstreamCheck& check_;
  ActiveRuns& runs_;
  std::set<std::pair<Place, RunId>> by_place_;
  std::map<RunId, Place> places_;
  DueTimes<SteadyTime, RunId> deadlines_;
};

}  // namespace dagward::engine
