#pragma once

#include "engine/forecast/wait_totals.hpp"
#include "engine/scheduling/upstream_check.hpp"

namespace dagward::engine {

/// Records the played runs, what they wait for before they start, and the slots that get no run.
class RunRecorder {
 public:
  /// It begins with the runs that are active now.
  RunRecorder(const Context& context, const DagRegistry& dags, const DagGraph& graph, const UpstreamCheck& upstreams,
              const ActiveRuns& runs, WaitTotals& waits);

  void note_changes(const Changes& changes);

  /// The engine's time must be the forecast's end.
  void report(Forecast& forecast);

 private:
  struct OpenRun {
    std::size_t place = 0;  ///< Its position in `runs_`.
    Interval interval;
    std::optional<Constraint::Kind> waits_for;
    Time since;
  };

  void note_run(const RunRecord& run);
  void note_success(const RunRecord& run);
  [[nodiscard]] Time wanted_at(const RunRecord& run);
  void end_wait(const OpenRun& run);
  [[nodiscard]] std::vector<Constraint> awaited_upstreams(const DagEntry& dag, Interval interval) const;
  void report_missed(Forecast& forecast) const;

  const Context& context_;
  const DagRegistry& dags_;
  const DagGraph& graph_;
  const UpstreamCheck& upstreams_;
  WaitTotals& waits_;
  Time start_;
  std::vector<RunForecast> runs_;
  std::map<RunId, OpenRun> open_;
  std::map<std::string, Time> succeeded_at_;
  /// For each DAG that inherits its slots, when the upstreams had covered each slot that has no run yet.
  std::map<std::string, std::map<Time, Time>> ready_slots_;
  std::map<std::int64_t, MissedSlots> missed_;
  std::map<std::string, FailureForecast> failures_;
};

}  // namespace dagward::engine
