// Plays the future through an engine that nothing else uses, and whose batches are only looked at.

#include "dagward/engine/forecast.hpp"

#include <fmt/core.h>

#include "dagward/engine/engine.hpp"
#include "dagward/model/definition/instances.hpp"
#include "dagward/model/text.hpp"
#include "engine/forecast/due_recorder.hpp"
#include "engine/forecast/playable.hpp"
#include "engine/forecast/played_attempts.hpp"
#include "engine/forecast/run_recorder.hpp"
#include "engine/forecast/task_recorder.hpp"
#include "engine/rooms.hpp"

namespace dagward::engine {
namespace {

constexpr Duration kLongestSpan = std::chrono::days(32);
/// The most attempts that are played. A missed slot and a check of `due` count as one each.
constexpr std::int64_t kMostWork = 500'000;
/// With this many, each point of a day's timeline is five minutes long.
constexpr std::int64_t kTimelinePoints = 288;

std::unexpected<Refusal> refuse_span(const std::string& why, Duration fitting) {
  return refuse(
      Refusal::Kind::Invalid,
      fmt::format("a forecast plays at most 500,000 attempts, and {}; ask for {} or less", why, brief(fitting)));
}

/// Refuses a span for which the schedules alone ask for too much, before any time is spent on it.
Answer<> check_schedules(const Rooms& rooms, Interval span) {
  if (!rooms.context.limits.follows_schedules) return {};
  std::int64_t total = 0;
  std::pair<std::int64_t, std::string> largest;
  for (const auto& [id, dag] : rooms.dags.all()) {
    const schedule::Schedule* slots = rooms.graph.slots_of(dag);
    if (slots == nullptr || dag.is_retired() || dag.record.paused) continue;
    const auto first = slots->next(span.start);
    if (!first || *first > span.end) continue;
    std::int64_t tasks = 0;
    for (const Task& task : dag.definition->tasks) tasks += count_instances(task);
    tasks *= slots->count(*first, slots->latest(span.end).value_or(*first)).value_or(0);
    total += tasks;
    largest = std::max(largest, {tasks, id});
  }
  if (total <= kMostWork) return {};
  const Duration length = span.end - span.start;
  return refuse_span(fmt::format("the schedules have {} in {}, {} of them in {}", total, format_duration(length),
                                 largest.first, in_quotes(largest.second)),
                     length / total * kMostWork);
}

/// What holds the daemon up now, such as a full disk, is taken to end at once.
Limits without_hold(Limits limits) {
  limits.start_runs = limits.start_tasks = true;
  return limits;
}

void note_dag(const Rooms& rooms, const DagEntry& dag, Assumptions& assumptions) {
  using enum Assumption::Kind;
  const DagRecord& record = dag.record;
  if (record.retired_at == rooms.context.started_at && record.renamed_to.empty()) assumptions.note(Retired, dag.id());
  if (dag.is_retired()) return;
  if (!record.error.empty()) assumptions.note(Broken, dag.id(), "", dag.definition ? "its last good version runs" : "");
  if (!dag.definition) return;
  if (const auto problem = rooms.graph.problem_of(dag)) assumptions.note(Broken, dag.id(), "", *problem);
  if (rooms.cursors.shard_conflict(dag)) assumptions.note(Broken, dag.id(), "", "its shards have changed");
  if (record.paused) {
    assumptions.note(
        Paused, dag.id(), "",
        record.likely_renamed_from.empty() ? "" : "it looks renamed from " + record.likely_renamed_from[0]);
  } else if (!dag.definition->watch.empty()) {
    assumptions.note(Watch, dag.id());
  }
}

/// The engine's words name runs by number, and a played run's number will go to some other run.
void hide_played_runs(std::string& text, RunId last_real) {
  for (const auto& [word, replacement] :
       {std::pair<std::string_view, std::string_view>("run ", "a run"), {"retry ", "retry RUN"}}) {
    for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
      const std::size_t digits = at + word.size();
      const std::size_t end = std::min(text.find_first_not_of("0123456789", digits), text.size());
      if (parse_integer(text.substr(digits, end - digits)) > last_real) text.replace(at, end - at, replacement);
    }
  }
}

Duration step_of(Duration span) {
  return std::max<Duration>(std::chrono::ceil<std::chrono::seconds>(span / kTimelinePoints), 1s);
}

}  // namespace

class Forecaster {
 public:
  Forecaster(Engine& engine, const std::vector<LastRunTask>& last_runs, const ForecastOptions& options)
      : engine_(engine),
        rooms_(*engine.rooms_),
        options_(options),
        span_{rooms_.context.now.wall, rooms_.context.now.wall + options.span},
        waits_(span_.end),
        attempts_(rooms_.context, UsualAttempts(rooms_.baselines, last_runs), options.assumed, assumptions_),
        tasks_(rooms_.context, rooms_.runs, span_, step_of(options.span), waits_),
        runs_(rooms_.context, rooms_.dags, rooms_.graph, rooms_.upstreams, rooms_.runs, waits_),
        due_(rooms_.context, rooms_.dags, rooms_.graph, rooms_.coverage, rooms_.late) {}

  Answer<Forecast> play(const WaitingOrder& order) {
    if (const auto fits = check_schedules(rooms_, span_); !fits) return std::unexpected(fits.error());
    take_over(order);
    while (now().wall < span_.end) {
      step();
      if (started_ + other_work_ > kMostWork) {
        const Duration played = now().wall - span_.start;
        return refuse_span("has reached that after " + brief(played), played);
      }
      rooms_.set_time(now() + (next_step() - now().wall));
    }
    return report();
  }

 private:
  [[nodiscard]] Instant now() const { return rooms_.context.now; }

  void take_over(const WaitingOrder& order) {
    rooms_.context.is_forecast = true;
    rooms_.runs.copy_order(order.tasks);
    rooms_.starter.set_slot_went_last(order.slot_went_last);
    for (const auto& [id, dag] : rooms_.dags.all()) note_dag(rooms_, dag, assumptions_);
    for (const LiveAttempt& live : engine_.live_attempts()) start(live.launch);
    for (const auto& [id, run] : rooms_.runs.all()) {
      for (const ActiveTask& task : run.tasks) {
        if (task.record.instances > 0) known_matrices_.insert(run.key(task.record.index));
        note_task(task.record);
      }
    }
  }

  void start(const Launch& launch) {
    const Run& run = rooms_.runs.at(launch.key.run);
    attempts_.start(run, launch);
    tasks_.note_start(run, launch.key.task, launch.ready_at);
    ++started_;
  }

  void note_task(const TaskRecord& task) {
    const bool asks = task.waits_for == Wait::Approval;
    const Run* run = asks || task.instances > 0 ? rooms_.runs.find(task.run) : nullptr;
    if (run == nullptr) return;
    const Task& spec = run->spec(task.index);
    if (asks) {
      assumptions_.note(Assumption::Kind::Approval, run->record.dag, spec.id);
      questions_.emplace_back(task.run, task.id);
    } else if (has_assumed_matrix(spec) && !spec.each && !known_matrices_.contains(run->key(task.index))) {
      assumptions_.note(Assumption::Kind::Matrix, run->record.dag, spec.id, count_of(task.instances, "instance"));
    }
  }

  /// Does what the daemon's driver does at one moment: it tells the engine what has happened, and acts on its decision.
  void step() {
    while (const auto outcome = attempts_.take_ended()) {
      tasks_.note_end({outcome->key.run, outcome->key.task});
      engine_.finish(*outcome, now());
    }
    // The engine refuses an answer that has become needless, as when the run has timed out meanwhile.
    for (const auto& [run, task] : std::exchange(questions_, {}))
      std::ignore = engine_.answer(run, task, true, "the forecast", now());
    const Batch batch = engine_.decide(now());
    for (const Launch& launch : batch.effects.launches) start(launch);
    for (const AttemptKey key : batch.effects.stops) attempts_.stop(key);
    tasks_.note_decision();
    if (batch.changes) {
      for (const TaskRecord& task : batch.changes->tasks) note_task(task);
      runs_.note_changes(*batch.changes);
      due_.note_changes(*batch.changes);
      other_work_ += std::ssize(batch.changes->missed);
    }
    other_work_ += due_.check_due();
  }

  [[nodiscard]] Time next_step() const {
    if (!questions_.empty()) return now().wall;
    const Wakeups wakeups = engine_.wakeups();
    const auto timer = wakeups.steady.transform([&](SteadyTime due) { return now().wall + (due - now().steady); });
    return std::max(now().wall,
                    *earliest<Time>({span_.end, wakeups.wall, timer, attempts_.next_end(), due_.next_due()}));
  }

  Forecast report() {
    Forecast forecast{.from = span_.start, .to = span_.end, .step = step_of(options_.span), .attempts = started_};
    tasks_.report(forecast);
    runs_.report(forecast);
    due_.report(forecast);
    waits_.report(forecast);
    const Limits& limits = rooms_.context.limits;
    if (!limits.hold.empty())
      forecast.assumptions.emplace_back(Assumption::Kind::Hold,
                                        "Tasks start again at once, although now " + limits.hold);
    if (!limits.follows_schedules)
      forecast.assumptions.emplace_back(Assumption::Kind::SchedulesOff, "Schedules stay off, so no slot gets a run");
    assumptions_.report(options_.assumed, forecast);
    for (const auto& [id, dag] : rooms_.dags.all())
      forecast.timezones[id] = dag.definition ? dag.definition->timezone : "UTC";
    return forecast;
  }

  Engine& engine_;
  Rooms& rooms_;
  ForecastOptions options_;
  Interval span_;
  Assumptions assumptions_;
  WaitTotals waits_;
  PlayedAttempts attempts_;
  TaskRecorder tasks_;
  RunRecorder runs_;
  DueRecorder due_;
  std::set<TaskKey> known_matrices_;  ///< The tasks that had their instances before the forecast.
  std::vector<std::pair<RunId, std::string>> questions_;
  std::int64_t started_ = 0;
  std::int64_t other_work_ = 0;
};

Answer<Forecast> forecast(ForecastInputs inputs, const ForecastOptions& options) {
  if (options.span < 1s || options.span > kLongestSpan)
    return refuse(Refusal::Kind::Invalid, "a forecast's span must be from 1s to " + format_duration(kLongestSpan));
  make_playable(inputs);
  // With the stored boot, the engine keeps the stored deadlines. With a fixed seed, one state gives one forecast.
  const Counters counters = inputs.snapshot.counters;
  Engine engine(std::move(inputs.snapshot), without_hold(std::move(inputs.limits)), counters.boot, 1, inputs.now);
  if (inputs.deploy) engine.load(*inputs.deploy, inputs.now);
  auto found = Forecaster(engine, inputs.last_runs, options).play(inputs.order);
  if (!found) return found;
  for (LateForecast& late : found->late) hide_played_runs(late.cause, counters.last_run);
  for (FailureForecast& failure : found->failures) hide_played_runs(failure.cause, counters.last_run);
  return found;
}

}  // namespace dagward::engine
