#pragma once

#include "engine/calls/dag_calls.hpp"
#include "engine/detectors/frozen_value_detector.hpp"
#include "engine/detectors/stale_detector.hpp"

namespace dagward::engine {

/// Reviews a DAG's incidents after anything about the DAG has changed. It opens and resolves `broken`, calls the
/// detectors of `stale` and `frozen`, and resolves `missed` and `orphaned` once they no longer apply. Each of those is
/// open exactly while its condition holds, so a review is safe to repeat.
class DagIncidentReviewer {
 public:
  DagIncidentReviewer(const Context& context, const DagRegistry& dags, const CursorStore& cursors,
                      const TaskBaselines& baselines, const DagGraph& graph, const DagCalls& calls,
                      IncidentTracker& incidents, StaleDetector& stale, FrozenValueDetector& frozen)
      : context_(context),
        dags_(dags),
        cursors_(cursors),
        baselines_(baselines),
        graph_(graph),
        calls_(calls),
        incidents_(incidents),
        stale_(stale),
        frozen_(frozen) {}

  void note_change(const std::string& dag) { changed_.insert(dag); }
  void review_changed();

 private:
  void review(const DagEntry& dag);
  void resolve_for_retired(const DagEntry& dag);
  void check_broken(const DagEntry& dag);
  [[nodiscard]] std::optional<std::string> unknown_channel(const DagEntry& dag) const;

  const Context& context_;
  const DagRegistry& dags_;
  const CursorStore& cursors_;
  const TaskBaselines& baselines_;
  const DagGraph& graph_;
  const DagCalls& calls_;
  IncidentTracker& incidents_;
  StaleDetector& stale_;
  FrozenValueDetector& frozen_;
  std::set<std::string> changed_;
};

}  // namespace dagward::engine
