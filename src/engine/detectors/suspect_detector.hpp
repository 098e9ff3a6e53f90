#pragma once

#include <set>

#include "engine/incidents/incident_tracker.hpp"
#include "engine/run/active_runs.hpp"

namespace dagward::engine {

/// Opens the `suspect` incident of a task that has succeeded with a new kind of error in its log, or with a number that
/// has fallen to nothing. A task's instances share one incident, and count together as one success.
class SuspectDetector {
 public:
  SuspectDetector(const Context& context, const ActiveRuns& runs, TaskBaselines& baselines, IncidentTracker& incidents)
      : context_(context), runs_(runs), baselines_(baselines), incidents_(incidents) {}

  void note_success(const AttemptSucceeded& success);
  void note_ended_instances(TaskKey task);
  void forget(RunId run);
  /// Makes normal what the incident has reported, and closes it.
  void accept(const IncidentKey& key);

 private:
  /// What a task or its instances have shown so far in one run. A restart loses it, and the run then proves nothing.
  struct Tally {
    std::set<std::string> kinds;
    std::int64_t read = 0;  ///< How many successes have had their whole logs read.
    std::int64_t suspect = 0;
    std::string first_suspect;
  };

  void conclude(const Run& run, TaskIndex task, const Tally& tally);

  const Context& context_;
  const ActiveRuns& runs_;
  TaskBaselines& baselines_;
  IncidentTracker& incidents_;
  std::map<TaskKey, Tally> tallies_;
};

}  // namespace dagward::engine
