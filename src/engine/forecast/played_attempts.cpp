#include "engine/forecast/played_attempts.hpp"

#include <fmt/core.h>

namespace dagward::engine {

void PlayedAttempts::end_at(Time time, Outcome outcome) {
  ends_.set(outcome.key, time);
  outcomes_[outcome.key] = std::move(outcome);
}

void PlayedAttempts::start(const Run& run, const Launch& launch) {
  using enum Assumption::Kind;
  const Time now = context_.now.wall;
  const ActiveTask& task = run.tasks[launch.key.task];
  const Task& spec = run.spec(launch.key.task);
  const Time started_at = task.attempt->started_at;
  // A change of the limits does not stop an attempt that runs already.
  if (!launch.refusal.empty() && launch.ready_at)
    return end_at(now, {.key = launch.key, .reason = Reason::StartError, .cause = launch.refusal});

  const std::string& dag = run.record.dag;
  const UsualAttempt& usual = usual_.of(run, launch.key.task);
  // A guess must not make a task fail, as it would with a duration beyond the task's timeout.
  const Duration guess = std::min(assumed_, spec.timeout);
  if (!usual.took)
    assumptions_.note(UnknownDuration, dag, spec.id, guess < assumed_ ? "only its timeout of " + brief(guess) : "");
  if (spec.extras->kubernetes) assumptions_.note(Pod, dag, spec.id);
  if (spec.poll)
    assumptions_.note(Poll, dag, spec.id, usual.polls > 0 ? fmt::format("{} tries", usual.polls + 1) : "1 try");

  const Time end = started_at + usual.took.value_or(guess);
  if (end < now)
    assumptions_.note(Overdue, dag, task.record.id,
                      fmt::format("{} in run {}", brief(now - started_at), run.record.id));
  const Time timeout =
      launch.poll_deadline ? now + (*launch.poll_deadline - context_.now.steady) : started_at + spec.timeout;
  if (end > timeout) {
    return end_at(timeout, {.key = launch.key,
                            .reason = Reason::Timeout,
                            .cause = fmt::format("it takes {}, and its timeout is {}", brief(end - started_at),
                                                 format_duration(spec.timeout))});
  }
  if (spec.poll && task.record.polls < usual.polls)
    return end_at(end, {.key = launch.key, .reason = Reason::Exit, .cause = "not yet"});
  end_at(end, {.key = launch.key, .exit_code = 0, .run_dir_is_empty = true});
}

void PlayedAttempts::stop(AttemptKey key) {
  if (outcomes_.contains(key)) end_at(context_.now.wall, {.key = key, .stopped = true});
}

std::optional<Outcome> PlayedAttempts::take_ended() {
  const auto key = ends_.take_due(context_.now.wall);
  if (!key) return std::nullopt;
  return std::move(outcomes_.extract(*key).mapped());
}

}  // namespace dagward::engine
