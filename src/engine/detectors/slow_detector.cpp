#include "engine/detectors/slow_detector.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "engine/graph/progress_rate.hpp"
#include "engine/incidents/time_in_words.hpp"

namespace dagward::engine {
namespace {

/// An attempt is slow once it has taken three times as long as usual, and this much more.
constexpr Duration kSlowLeeway = 5min;

std::string per_minute(double rate) {
  return rate * 60 >= 10 ? fmt::format("{:.0f}", rate * 60) : fmt::format("{:.2g}", rate * 60);
}

IncidentKey slow_incident(const Run& run, TaskIndex task) {
  return {run.record.dag, IncidentKind::Slow, run.tasks[task].record.id};
}

}  // namespace

bool SlowDetector::is_open_for(const IncidentKey& incident_key, RunId run) const {
  const Incident* incident = incidents_.find(incident_key);
  return incident != nullptr && incident->trouble.run == run;
}

void SlowDetector::report(const Run& run, TaskIndex task, std::string cause, const char* signature) {
  if (incidents_.find(slow_incident(run, task)) != nullptr && !is_open_for(slow_incident(run, task), run.record.id))
    return;
  const std::string& id = run.tasks[task].record.id;
  IncidentDetails trouble{
      .summary = fmt::format("{} is slow at {}", run.record.dag, id),
      .cause = std::move(cause),
      .run = run.record.id,
      .notes = {fmt::format("It goes on, until its timeout of {}.", format_duration(run.spec(task).timeout))},
      .steps = {{"Watch it", fmt::format("dagward logs {} {} --follow", run.record.id, shell_word(id))},
                {"Stop it", fmt::format("dagward cancel {}", run.record.id)}},
      .task = id};
  incidents_.raise(slow_incident(run, task), std::move(trouble), {signature});
}

void SlowDetector::check(const Run& run, TaskIndex task) {
  const Task& spec = run.spec(task);
  const ActiveTask& active = run.tasks[task];
  const SteadyTime now = context_.now.steady;
  const std::optional<ProgressRate>& pace = active.attempt->pace;
  if (const auto overdue = pace ? overdue_at(*pace) : std::nullopt; overdue && *overdue <= now)
    runs_.note_standstill(run.key(task));

  const auto usual = baselines_.usual_duration(run.record, active.record.id);
  const Duration allowed = spec.extras->slow_after.value_or((3 * usual.value_or(0s)) + kSlowLeeway);
  const bool has_measure = spec.extras->slow_after || usual;
  const bool is_long = has_measure && now >= active.began + allowed;

  if (pace && pace->fallen_to) {
    report(run, task,
           fmt::format("its progress has fallen from {} to {} a minute", per_minute(pace->best_rate),
                       per_minute(*pace->fallen_to)),
           "rate");
  } else if (is_long) {
    const std::string measure = spec.extras->slow_after
                                    ? "its slow_after is " + format_duration(*spec.extras->slow_after)
                                    : "it usually takes " + brief(usual.value_or(0s));
    const std::string since = time_in_words(active.attempt->started_at, *run.definition);
    const std::string& obstacle = active.attempt->obstacle;
    report(run, task,
           spec.extras->kubernetes && !active.attempt->pod
               ? fmt::format("it has waited for its pod to start since {}{}{}", since, obstacle.empty() ? "" : ": ",
                             obstacle)
               : fmt::format("it has run since {}, and {}", since, measure),
           "time");
  } else if (is_open_for(slow_incident(run, task), run.record.id)) {
    incidents_.resolve(slow_incident(run, task),
                       fmt::format("{} has picked up speed at {}", run.record.dag, active.record.id));
  }

  std::optional<SteadyTime> next = pace ? overdue_at(*pace) : std::nullopt;
  if (has_measure && !is_long) next = std::min(active.began + allowed, next.value_or(SteadyTime::max()));
  checks_.set(run.key(task), next);
}

void SlowDetector::check_due() {
  while (const auto task = checks_.take_due(context_.now.steady)) check(runs_.at(task->run), task->task);
}

void SlowDetector::note_end(const AttemptEnded& attempt) {
  checks_.clear(attempt.task);
  const IncidentKey incident_key{attempt.dag, IncidentKind::Slow, attempt.name};
  if (!is_open_for(incident_key, attempt.task.run)) return;
  incidents_.resolve(incident_key, fmt::format("{}: the slow attempt of {} has ended ({}) after {}", attempt.dag,
                                               attempt.name, name_of(attempt.state), brief(attempt.took)));
}

}  // namespace dagward::engine
