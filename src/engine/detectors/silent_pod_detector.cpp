#include "engine/detectors/silent_pod_detector.hpp"

#include <fmt/core.h>

#include "dagward/model/definition/instances.hpp"
#include "dagward/model/text.hpp"

namespace dagward::engine {
namespace {

IncidentKey cluster_incident(const std::string& dag, const std::string& name, RunId run) {
  return {dag, IncidentKind::Cluster, fmt::format("{} in run {}", family_of(name), run)};
}

}  // namespace

void SilentPodDetector::note_placement(const PodPlaced& placement) {
  const Run& run = runs_.at(placement.task.run);
  const ActiveTask& task = run.tasks[placement.task.task];
  const IncidentKey key = cluster_incident(run.record.dag, task.record.id, run.record.id);
  if (!placement.is_unproved) return note_proof(key, placement.task, "can be reached again");
  unproved_[key.subject].insert(placement.task.task);
  incidents_.raise(
      key,
      {.summary = fmt::format("{} cannot reach the pod of {}", run.record.dag, task.record.id),
       .cause = task.attempt->obstacle,
       .run = run.record.id,
       .notes = {"The task may still be running, so it is not tried again until its pod is proved gone, or its own "
                 "timeout must have ended it."},
       .steps = {{"See what waits", fmt::format("dagward why {}", run.record.id)}},
       .task = task.record.id});
}

void SilentPodDetector::note_end(const AttemptEnded& attempt) {
  if (incidents_.all().empty()) return;
  note_proof(cluster_incident(attempt.dag, attempt.name, attempt.task.run), attempt.task, "has ended");
}

void SilentPodDetector::note_proof(const IncidentKey& key, TaskKey task, std::string_view news) {
  const Incident* open = incidents_.find(key);
  if (open == nullptr) return;
  if (const auto found = unproved_.find(key.subject); found != unproved_.end()) {
    found->second.erase(task.task);
    if (!found->second.empty()) return;
    unproved_.erase(found);
  } else if (const Run* run = runs_.find(task.run);
             run != nullptr && run->tasks[task.task].record.id != open->trouble.task) {
    // After a restart, the news of a healthy instance may come before that of the one that the incident names.
    return;
  }
  incidents_.resolve(key, fmt::format("{}: the pod of {} {}", key.dag, key.subject, news));
}

}  // namespace dagward::engine
