#pragma once

#include "engine/scheduling/after_triggers.hpp"

namespace dagward::engine {

/// The part of `dagward why` that is about upstreams and gaps. It changes nothing.
class SlotExplainer {
 public:
  SlotExplainer(const Context& context, const DagGraph& graph, const Coverage& coverage, const UpstreamCheck& upstreams,
                const AfterTriggers& followers)
      : context_(context), graph_(graph), coverage_(coverage), upstreams_(upstreams), followers_(followers) {}

  /// The run must be one that awaits its upstreams.
  [[nodiscard]] Explanation explain_waiting(const Run& run) const;
  /// The DAG must have `after` and no schedule.
  [[nodiscard]] Explanation explain_after(const DagEntry& dag) const;
  [[nodiscard]] std::optional<Explanation> explain_gaps(const DagEntry& dag) const;
  /// Says so if the backfill's next slot waits for a backfill upstream.
  [[nodiscard]] std::string explain_next_slot(const DagEntry& dag, const StoredBackfill& backfill) const;

 private:
  [[nodiscard]] std::vector<Step> steps_for(const Lack& lack) const;

  const Context& context_;
  const DagGraph& graph_;
  const Coverage& coverage_;
  const UpstreamCheck& upstreams_;
  const AfterTriggers& followers_;
};

}  // namespace dagward::engine
