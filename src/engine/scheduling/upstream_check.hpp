#pragma once

#include "engine/coverage/coverage.hpp"
#include "engine/scheduling/backfills.hpp"

namespace dagward::engine {

/// What a run for a slot still lacks of one of the DAGs in its `after`.
struct Lack {
  std::string upstream;
  /// From the first to the last moment that the upstream has yet to cover. An upstream without slots has to succeed
  /// once, and then this is the run's own interval.
  Interval stretch;
  bool is_of_slots = false;
};

/// Tells whether a DAG's upstreams have done the work that a run for an interval builds on. It changes nothing.
class UpstreamCheck {
 public:
  UpstreamCheck(const DagRegistry& dags, const DagGraph& graph, const Coverage& coverage, const ActiveRuns& runs,
                const BackfillScheduler& backfills)
      : dags_(dags), graph_(graph), coverage_(coverage), runs_(runs), backfills_(backfills) {}

  /// Returns what a run for the interval lacks of its first upstream that is not ready, or nothing if it may start.
  [[nodiscard]] std::optional<Lack> lack_of(const DagEntry& dag, Interval interval) const;
  /// The same for a run that exists, with the definition that it has. A plain trigger lacks nothing, as it never waits.
  [[nodiscard]] std::optional<Lack> lack_of(const RunRecord& run, const Dag& definition) const;
  /// Returns every upstream that is not ready for the interval. The DAG must have a definition.
  [[nodiscard]] std::set<std::string> lacking_upstreams(const DagEntry& dag, Interval interval) const;
  /// Whether a backfill with `--downstream` is running, or has yet to start, a slot that the run would build on.
  [[nodiscard]] bool is_being_redone(const DagEntry& dag, Interval interval) const;

  /// Words the lack, as in `orders has not covered its slot of ... (failed)`.
  [[nodiscard]] std::string describe(const Lack& lack) const;
  /// Returns the command that makes up for the lack. It starts at the DAG furthest upstream that has work to do.
  /// The text is empty if that DAG does not exist.
  [[nodiscard]] std::string command_for(const Lack& lack) const;

 private:
  /// What decides how much of an upstream's work a run builds on.
  struct Need {
    const Dag* definition = nullptr;
    Interval interval;
    Time since;                      ///< From where the run may pick up what earlier runs have left.
    bool is_of_ended_slots = false;  ///< Whether it needs the slots that end in its interval, and not that interval.
  };

  [[nodiscard]] static Need need_of(const DagEntry& dag, Interval interval);
  [[nodiscard]] Interval needed(const Need& need, const DagEntry& upstream) const;
  [[nodiscard]] std::optional<Lack> lack_for(const Need& need, const std::string& upstream) const;
  [[nodiscard]] std::optional<Lack> lack_of_called(const RunRecord& run, const Dag& definition) const;

  const DagRegistry& dags_;
  const DagGraph& graph_;
  const Coverage& coverage_;
  const ActiveRuns& runs_;
  const BackfillScheduler& backfills_;
};

inline Interval interval_of(const RunRecord& run) { return {run.interval_start, run.interval_end}; }

}  // namespace dagward::engine
