#pragma once

#include "engine/incidents/incident_tracker.hpp"
#include "engine/run/active_runs.hpp"

namespace dagward::engine {

/// Keeps a `cluster` incident open for each task that has a pod which can be neither reached nor proved gone. All of
/// a task's instances share one.
class SilentPodDetector {
 public:
  SilentPodDetector(const ActiveRuns& runs, IncidentTracker& incidents) : runs_(runs), incidents_(incidents) {}

  void note_placement(const PodPlaced& placement);
  void note_end(const AttemptEnded& attempt);

 private:
  void note_proof(const IncidentKey& key, TaskKey task, std::string_view news);

  const ActiveRuns& runs_;
  IncidentTracker& incidents_;
  /// The attempts behind each open incident, by its subject. The runner tells a new engine of them again.
  std::map<std::string, std::set<TaskIndex>> unproved_;
};

}  // namespace dagward::engine
