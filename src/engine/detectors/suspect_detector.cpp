#include "engine/detectors/suspect_detector.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/text.hpp"
#include "engine/detectors/symptoms.hpp"

namespace dagward::engine {
namespace {

constexpr std::size_t kMostOthersShown = 5;

IncidentKey incident_of(const Run& run, TaskIndex task) {
  return {run.record.dag, IncidentKind::Suspect, run.spec(task).id};
}

/// A task that runs after a failure or a cancel often repeats the cause, and finds little to do.
bool follows_trouble(const Run& run, TaskIndex task) { return run.follows(task).failure || run.record.halt; }

std::string in_words(const Suspicion& suspicion, const Variables& outputs) {
  if (const LoggedError* error = suspicion.error)
    return error->count > 1 ? fmt::format("{} (and {} more of its kind)", error->line, error->count - 1) : error->line;
  const auto output = outputs.find(suspicion.kind);
  if (output == outputs.end()) return fmt::format("the output {} is missing", suspicion.kind);
  if (parse_number(output->second)) return fmt::format("the output {} is 0", suspicion.kind);
  return fmt::format("the output {} is {}, which is not a number", suspicion.kind, in_quotes(output->second));
}

/// A success moves the task's cursor, so a retry alone would go on after the data that has been left out. While the
/// incident is open, the place to go back to stays that of its first run.
std::optional<Step> step_for_cursor(const Run& run, const TaskRecord& task, const Incident* open) {
  constexpr std::string_view kPurpose = "Once it is mended, first go back to before run";
  constexpr std::size_t kLongestValue = 200;
  for (const Step& step : open == nullptr ? std::span<const Step>() : open->trouble.steps) {
    if (step.purpose.starts_with(kPurpose)) return step;
  }
  if (task.cursor_name.empty()) return std::nullopt;
  const std::string& value = task.cursor_read;
  const std::string which = fmt::format("{} {}", run.record.dag, shell_word(task.cursor_name));
  Step step{fmt::format("{} {}", kPurpose, run.record.id), "dagward cursor reset " + which};
  if (task.part_of || value.starts_with('-') || one_line(value, kLongestValue) != value) {
    step.purpose += " with 'cursor set', to the values in";
    step.command = "dagward cursor history " + run.record.dag;
  } else if (!value.empty()) {
    step.command = fmt::format("dagward cursor set {} {}", which, shell_word(value));
  }
  return step;
}

IncidentDetails describe(const Run& run, const TaskRecord& task, std::span<const Suspicion> suspicions,
                         const Incident* open) {
  const Suspicion& first = suspicions.front();
  const std::string what = first.error == nullptr      ? "without its usual " + first.kind
                           : first.error->is_traceback ? "with a new traceback"
                                                       : "with a new error";
  IncidentDetails trouble{.summary = fmt::format("{} succeeded at {}, but {}", run.record.dag, task.id, what),
                          .cause = in_words(first, task.outputs),
                          .run = run.record.id,
                          .task = task.id};
  const auto logged = std::ranges::find_if(suspicions, [](const Suspicion& each) { return each.error != nullptr; });
  if (logged != suspicions.end()) trouble.log = logged->error->excerpt;
  for (const Suspicion& other : suspicions.first(std::min(suspicions.size(), kMostOthersShown + 1)).subspan(1))
    trouble.notes.push_back("Also: " + one_line(in_words(other, task.outputs), 200));
  if (suspicions.size() > kMostOthersShown + 1)
    trouble.notes.push_back(fmt::format("And {} more.", suspicions.size() - kMostOthersShown - 1));
  if (first.earlier > 0)
    trouble.notes.push_back(fmt::format("It has been so in {} successes in a row.", first.earlier + 1));
  trouble.steps = {{"Read the log", fmt::format("dagward logs {} {}", run.record.id, shell_word(task.id))}};
  const std::optional<Step> go_back = step_for_cursor(run, task, open);
  if (go_back) trouble.steps.push_back(*go_back);
  trouble.steps.push_back({go_back ? "Then" : "Once it is mended",
                           fmt::format("dagward retry {} --from {}", run.record.id, run.spec(task.index).id)});
  return trouble;
}

/// An incident is sent again for only so many signatures, and one bad night may bring many kinds of error at once.
std::vector<std::string> signatures_of(std::span<const Suspicion> suspicions) {
  std::vector<std::string> signatures;
  for (const Suspicion& each : suspicions) {
    if (each.is_new && (each.error == nullptr || signatures.empty())) signatures.push_back(each.kind);
  }
  return signatures;
}

void report(IncidentTracker& incidents, const Run& run, TaskIndex task, std::vector<Suspicion> suspicions) {
  // What is new comes first, then tracebacks, then other errors in the order of the log, and then outputs.
  std::ranges::sort(suspicions, {}, [](const Suspicion& each) {
    const bool is_output = each.error == nullptr;
    return std::tuple(!each.is_new, is_output || !each.error->is_traceback, is_output, each.error, each.kind);
  });
  const IncidentKey key = incident_of(run, task);
  const std::vector<std::string> signatures = signatures_of(suspicions);
  const Incident* open = incidents.find(key);
  const bool is_later_run = open != nullptr && open->trouble.run < run.record.id;
  const bool has_news = open == nullptr || std::ranges::any_of(signatures, [&](const std::string& signature) {
                          return is_new_cause(*open, signature);
                        });
  if (!has_news && !is_later_run) return;
  incidents.raise(key, describe(run, run.tasks[task].record, suspicions, open), signatures);
  incidents.update(key, [&](Incident& incident) {
    incident.trouble.steps.push_back({"If it is normal", fmt::format("dagward ack {}", incident.id)});
    if (is_later_run) ++incident.count;
  });
}

}  // namespace

void SuspectDetector::note_success(const AttemptSucceeded& success) {
  const Run& run = runs_.at(success.task.run);
  const TaskIndex task = success.task.task;
  const TaskRecord& record = run.tasks[task].record;
  const Task& spec = run.spec(task);
  if (follows_trouble(run, task) || run.dag->is_retired()) return;
  Tally alone;
  Tally& tally = record.part_of ? tallies_[run.key(*record.part_of)] : alone;
  std::vector<Suspicion> suspicions;
  if (!success.errors.empty()) {
    baselines_.change_habits(run.record.dag, spec.id, [&](Habits& habits) {
      suspicions = loads_history(run.record) ? judge_errors_of_history(habits, success.errors)
                                             : judge_errors(habits, success.errors, tally.kinds);
    });
  }
  if (!loads_history(run.record)) {
    baselines_.change_habits(run.record.dag, record.id, [&](Habits& habits) {
      std::ranges::move(judge_outputs(habits, spec, record.outputs, context_.now.wall), std::back_inserter(suspicions));
    });
  }
  if (success.has_all_errors) ++tally.read;
  if (!suspicions.empty()) {
    if (tally.suspect++ == 0) tally.first_suspect = record.id;
    report(incidents_, run, task, std::move(suspicions));
  }
  if (!record.part_of) conclude(run, task, tally);
}

void SuspectDetector::note_ended_instances(TaskKey task) {
  if (const auto tally = tallies_.extract(task)) conclude(runs_.at(task.run), task.task, tally.mapped());
}

void SuspectDetector::conclude(const Run& run, TaskIndex task, const Tally& tally) {
  const IncidentKey key = incident_of(run, task);
  const Incident* open = incidents_.find(key);
  if (open != nullptr && tally.suspect > 1 && open->trouble.run == run.record.id) {
    incidents_.update(key, [&](Incident& incident) {
      std::erase_if(incident.trouble.notes, [](const std::string& note) { return note.ends_with(" was the first."); });
      incident.trouble.notes.push_back(
          fmt::format("{} instances are suspect, of which {} was the first.", tally.suspect, tally.first_suspect));
    });
  }
  // A run shows that something is gone only if it is the latest, and the whole log of each success has been read.
  if (loads_history(run.record) || (open != nullptr && open->trouble.run > run.record.id)) return;
  const auto group = run.groups.find(task);
  std::int64_t successes = 0;
  for (const TaskIndex each :
       group == run.groups.end() ? std::span<const TaskIndex>(&task, 1) : std::span(group->second.instances)) {
    const TaskRecord& record = run.tasks[each].record;
    if (record.state == TaskState::Success) {
      ++successes;
    } else if (open != nullptr && open->trouble.task == record.id) {
      return;
    }
  }
  if (tally.read < successes) return;
  baselines_.change_habits(key.dag, key.subject,
                           [&](Habits& habits) { count_success(habits, tally.kinds, context_.now.wall); });
  if (open != nullptr && tally.suspect == 0)
    incidents_.resolve(key,
                       fmt::format("{} has had a clean success at {}, in run {}", key.dag, key.subject, run.record.id));
}

void SuspectDetector::forget(RunId run) {
  tallies_.erase(tallies_.lower_bound({run}), tallies_.lower_bound({run + 1}));
}

void SuspectDetector::accept(const IncidentKey& key) {
  baselines_.change_all_habits(key.dag, key.subject, accept_suspect_symptoms);
  incidents_.resolve(key, fmt::format("{}: what was suspect at {} is accepted as normal", key.dag, key.subject));
}

}  // namespace dagward::engine
