#include "engine/detectors/late_detector.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/text.hpp"
#include "dagward/schedule/slot_name.hpp"
#include "engine/detectors/event_reports.hpp"

namespace dagward::engine {
namespace {

bool has_due(const DagEntry& dag) { return dag.definition && (dag.definition->due_after || dag.definition->due_at); }

/// Returns the moment at which the DAG's clock shows its `due`, so many days after the day of `time`.
Time due_on_day(const Dag& dag, Time time, int days_later) {
  const schedule::Zone zone = zone_of(dag);
  const cctz::civil_day day(cctz::convert(std::chrono::floor<std::chrono::seconds>(time), zone));
  return cctz::convert(cctz::civil_second(day + days_later) + dag.due_at.value() / 1s, zone);
}

Time due_of(const Dag& dag, Time slot) {
  if (dag.due_after) return slot + *dag.due_after;
  const Time same_day = due_on_day(dag, slot, 0);
  return same_day > slot ? same_day : due_on_day(dag, slot, 1);
}

/// Returns the latest slot that is due by this time.
Time last_due_by(const Dag& dag, const schedule::Schedule& slots, Time time) {
  if (dag.due_after) return slots.latest(time - *dag.due_after).value_or(time);
  const Time same_day = due_on_day(dag, time, 0);
  return slots.latest((same_day <= time ? same_day : due_on_day(dag, time, -1)) - 1us).value_or(time);
}

std::string signature_of_warning(Time due) { return "will miss " + format_time(due); }

}  // namespace

void LateDetector::note_change(const std::string& dag, Duration delay) {
  const Time time = context_.now.wall + delay;
  if (has_due(*graph_.find(dag)) || incidents_.find({dag, IncidentKind::Late}) != nullptr)
    checks_.bring_forward(dag, time);
  if (const auto dependents = dependents_.extract(dag)) {
    for (const std::string& id : dependents.mapped()) checks_.bring_forward(id, time);
  }
}

void LateDetector::check_due() {
  while (const auto dag = checks_.take_due(context_.now.wall)) check(*graph_.find(*dag));
}

std::optional<DueSlots> LateDetector::due_slots(const DagEntry& dag) const {
  const schedule::Schedule* slots = graph_.slots_of(dag);
  if (!has_due(dag) || dag.is_retired() || slots == nullptr) return std::nullopt;
  const Dag& definition = *dag.definition;
  const Time now = context_.now.wall;
  // A new DAG begins with its next slot, so the earlier ones are not late.
  const Time begun = slots->latest(dag.record.watched_since.value_or(now)).value_or(now);
  const Time last_slot = last_due_by(definition, *slots, now);
  const Time reached = std::max(begun, last_slot);
  const Time last_due = due_of(definition, last_slot);
  const Time next_due = due_of(definition, slots->next(reached).value_or(now));
  return DueSlots{{std::max(begun, last_due_by(definition, *slots, last_due - 1us)), last_slot},
                  last_due,
                  {reached, last_due_by(definition, *slots, next_due)},
                  next_due};
}

void LateDetector::check(const DagEntry& dag) {
  const IncidentKey key{dag.id(), IncidentKind::Late};
  const std::optional<DueSlots> due = due_slots(dag);
  if (!due) return incidents_.resolve(key, dag.id() + " is no longer due by any time");
  if (!context_.limits.follows_schedules) return incidents_.resolve(key, resolved_by_schedules_off(dag));
  const auto [overdue, was_due, coming, next_due] = *due;
  checks_.set(dag.id(), std::max(next_due, context_.now.wall + 1us));

  if (const auto uncovered = coverage_.uncovered(dag.id(), overdue)) {
    const std::string& timezone = dag.definition->timezone;
    IncidentDetails trouble = describe(dag, *uncovered);
    trouble.summary = fmt::format("{} is late: its slot of {} was due at {}", dag.id(),
                                  schedule::slot_name(first_slot_in(*graph_.slots_of(dag), *uncovered), timezone),
                                  schedule::slot_name(was_due, timezone));
    return incidents_.raise(key, std::move(trouble), {"missed " + format_time(was_due)});
  }
  // A warning stays until its slots are covered or due, so that a forecast near the limit does not come and go.
  const Incident* open = incidents_.find(key);
  const bool still_holds = open != nullptr && open->trouble.is_forecast && coverage_.uncovered(dag.id(), coming) &&
                           std::ranges::count(open->signatures, signature_of_warning(next_due)) > 0;
  if (still_holds) return;
  if (open != nullptr) {
    const std::int64_t left = coverage_.gap_count(dag) + std::ssize(runs_.of_dag(dag.id()).waiting);
    incidents_.resolve(
        key,
        fmt::format("{} is on time again{}", dag.id(),
                    left > 0 ? fmt::format(", but has not done the work of {}", count_of(left, "other slot")) : ""));
  }
  if (const auto next_look = warn_of_next(dag, coming, next_due)) checks_.bring_forward(dag.id(), *next_look);
}

// Opens the warning, or returns the time from which the forecast says so if nothing changes until then.
std::optional<Time> LateDetector::warn_of_next(const DagEntry& dag, Interval slots, Time due) {
  const Time now = context_.now.wall;
  SlotForecast forecast(context_, graph_, coverage_, runs_, baselines_);
  const ExpectedEnd end = forecast.end_of(dag, slots);
  for (const std::string& id : forecast.consulted()) dependents_[id].insert(dag.id());
  const auto uncovered = coverage_.uncovered(dag.id(), slots);
  if (!uncovered) return std::nullopt;
  if (forecast.first_work() > now) return forecast.first_work();
  if (end.as_of(now) <= due) return due - end.to_go + 1s;

  const std::string& timezone = dag.definition->timezone;
  IncidentDetails trouble = describe(dag, *uncovered);
  trouble.is_forecast = true;
  trouble.summary = fmt::format("{} will be late: its slot of {} is due at {}", dag.id(),
                                schedule::slot_name(first_slot_in(*graph_.slots_of(dag), *uncovered), timezone),
                                schedule::slot_name(due, timezone));
  trouble.notes.push_back(
      fmt::format("At the usual durations, it will be done at {}.",
                  schedule::slot_name(std::chrono::ceil<std::chrono::seconds>(end.as_of(now)), timezone)));
  incidents_.raise({dag.id(), IncidentKind::Late}, std::move(trouble), {signature_of_warning(due)});
  return std::nullopt;
}

IncidentDetails LateDetector::describe(const DagEntry& dag, Interval uncovered) const {
  const schedule::Schedule& slots = *graph_.slots_of(dag);
  const Time slot = first_slot_in(slots, uncovered);
  const auto state = coverage_.state_at(dag.id(), slot);
  IncidentDetails trouble{.steps = {{"See why", "dagward why " + dag.id()}}};
  if (const Run* run = running_run_of_slot(runs_, dag, slot)) {
    trouble.run = run->record.id;
    trouble.cause = fmt::format("run {} is still going", run->record.id);
    trouble.steps = {{"See what it is doing", fmt::format("dagward why {}", run->record.id)}};
  } else if (const auto lack = upstreams_.lack_of(dag, interval_of(slots, slot))) {
    trouble.cause = upstreams_.describe(*lack);
    trouble.steps = {{"See what holds that one", "dagward why " + lack->upstream}};
  } else if (dag.record.paused && state == SpanState::Missed) {
    trouble.cause = "it is paused";
    trouble.steps = {{"Resume it", "dagward resume " + dag.id()},
                     {"Fill the gap", upstreams_.command_for({dag.id(), uncovered, true})}};
  } else if (is_known_gap(state)) {
    trouble.cause = fmt::format("the slot is a gap ({})", name_of(*state));
    trouble.steps.push_back({"Fill it", upstreams_.command_for({dag.id(), uncovered, true})});
  } else if (dag.record.paused) {
    trouble.cause = "it is paused";
    trouble.steps = {{"Resume it", "dagward resume " + dag.id()}};
  } else if (const auto& running = runs_.of_dag(dag.id()).running; !running.empty()) {
    trouble.cause = fmt::format("its run has not started, as run {} is still going", *running.begin());
  } else {
    trouble.cause = "its run has not started" + (context_.limits.start_runs ? "" : ": " + context_.limits.hold);
  }
  return trouble;
}

}  // namespace dagward::engine
