#pragma once

// How a task's habits follow its successes, and which of a success's symptoms are suspect.

#include <set>

#include "dagward/model/baseline.hpp"
#include "dagward/model/definition/dag.hpp"
#include "dagward/model/logged_error.hpp"

namespace dagward::engine {

/// What makes a success suspect: an error, or else an output.
struct Suspicion {
  std::string kind;  ///< The kind of its symptom.
  const LoggedError* error = nullptr;
  bool is_new = false;  ///< Whether it was not suspect before this success.
  int earlier = 0;      ///< How many successes in a row have had it before this one without being suspect.
};

/// Returns the errors that are suspect, and adds the symptom of each error to `seen`.
std::vector<Suspicion> judge_errors(Habits& habits, std::span<const LoggedError> errors, std::set<std::string>& seen);
/// Judges the errors of a run for an old interval, which can be suspect but make nothing usual.
std::vector<Suspicion> judge_errors_of_history(Habits& habits, std::span<const LoggedError> errors);
/// Counts one success of the task, in whose logs the symptoms in `seen` were the only ones.
void count_success(Habits& habits, const std::set<std::string>& seen, Time now);

/// Returns the outputs that are suspect, and counts the success.
std::vector<Suspicion> judge_outputs(Habits& habits, const Task& spec, const Variables& outputs, Time now);

void accept_suspect_symptoms(Habits& habits);

}  // namespace dagward::engine
