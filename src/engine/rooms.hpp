#pragma once

#include "engine/calls/dag_calls.hpp"
#include "engine/catalog/dag_registry.hpp"
#include "engine/detectors/clock_step_detector.hpp"
#include "engine/detectors/dag_incident_reviewer.hpp"
#include "engine/detectors/failure_detector.hpp"
#include "engine/detectors/late_detector.hpp"
#include "engine/detectors/silent_pod_detector.hpp"
#include "engine/detectors/slow_detector.hpp"
#include "engine/detectors/suspect_detector.hpp"
#include "engine/explain/explainer.hpp"
#include "engine/retry/reopen.hpp"
#include "engine/scheduling/file_triggers.hpp"
#include "engine/scheduling/run_starter.hpp"

namespace dagward::engine {

/// The parts of the engine, from the lowest layer up. Each owns its state, and may call only the parts before it. It
/// informs the parts after it by emitting an event, which `handle_events` delivers.
struct Rooms {
  Rooms(Snapshot snapshot, Limits limits, std::string boot, std::uint64_t seed, Instant now);

  /// Sets the engine's time, makes a change, and hands on the events that follow from it. Every call to the engine that
  /// changes something goes through this, so no event is left over between calls.
  auto change(Instant now, const auto& make) {
    set_time(now);
    if constexpr (std::is_void_v<decltype(make(*this))>) {
      make(*this);
      handle_events();
    } else {
      auto result = make(*this);
      handle_events();
      return result;
    }
  }
  void set_time(Instant now);
  /// Hands each event to the parts that need it, and goes on until no event is left.
  void handle_events();
  /// Tells the coverage, the detectors, the followers and the caller of a run that has been removed with its final
  /// state.
  void note_ended_run(const StoredRun& run);

  Context context;
  bool followed_schedules;  ///< Whether schedules were on at the last decision.
  DagRegistry dags;

  CursorStore cursors;
  TaskBaselines baselines;
  SinceTracker since;

  DagGraph graph;
  Coverage coverage;

  ActiveRuns runs;
  RunReopener reopener;

  SlotScheduler slots;
  BackfillScheduler backfills;
  UpstreamCheck upstreams;
  UpstreamWaits waits;
  AfterTriggers followers;
  RunStarter starter;
  FileTriggers files;

  DagCalls calls;

  IncidentTracker incidents;

  FailureDetector failures;
  SilentPodDetector pods;
  SlowDetector slow;
  SuspectDetector suspects;
  StaleDetector stale;
  LateDetector late;
  FrozenValueDetector frozen;
  ClockStepDetector clock;
  DagIncidentReviewer reviewer;

  Explainer explainer;
};

}  // namespace dagward::engine
