#include "engine/scheduling/backfill_planner.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "engine/graph/references.hpp"

namespace dagward::engine {
namespace {

using enum Refusal::Kind;

constexpr std::size_t kMostSlots = 100'000;

/// Sorts the stretches, and makes one of those that overlap or touch.
std::vector<Interval> joined(std::vector<Interval> stretches) {
  std::ranges::sort(stretches, {}, &Interval::start);
  std::vector<Interval> all;
  for (const Interval each : stretches) {
    if (all.empty() || all.back().end < each.start) all.push_back(each);
    all.back().end = std::max(all.back().end, each.end);
  }
  return all;
}

/// Lists the slots whose intervals overlap the stretches, up to the slot `until`.
Answer<std::vector<Interval>> slots_in(const DagEntry& dag, const schedule::Schedule& slots,
                                       const std::vector<Interval>& stretches, Time until) {
  std::vector<Interval> found;
  for (const Interval stretch : stretches) {
    Time start = slots.latest(stretch.start).value_or(stretch.start);
    if (!found.empty()) start = std::max(start, found.back().end);
    for (auto slot = slots.next(start); start < stretch.end && slot && *slot <= until; slot = slots.next(start)) {
      if (found.size() == kMostSlots) {
        return refuse(Invalid,
                      fmt::format("that is over the limit of 100,000 slots for a backfill; those of {} end at {}",
                                  dag.id(), schedule::format_in_zone(start, zone_of(*dag.definition))));
      }
      found.push_back({std::exchange(start, *slot), *slot});
    }
  }
  return found;
}

std::unexpected<Refusal> refuse_cursors(const DagEntry& dag, const BackfillRequest& request) {
  const std::string otherwise = dag.id() != request.dag ? "leave out --downstream"
                                : request.missing
                                    ? fmt::format("let 'dagward trigger {}' pick up what is missing", dag.id())
                                    : "use 'dagward cursor set'";
  return refuse(Conflict, fmt::format("{} has cursors, and a backfill run gets no DAGWARD_CURSOR and moves none; add "
                                      "--ignore-cursors if its tasks work from the interval without one, or else {}",
                                      in_quotes(dag.id()), otherwise));
}

}  // namespace

// Returns the intervals of the slots that the operator's dates name.
Answer<Interval> BackfillPlanner::range_of(const DagEntry& dag) const {
  const schedule::Schedule& slots = *graph_.slots_of(dag);
  const auto typed = parse_range({request_.from, request_.to}, zone_of(*dag.definition));
  if (!typed) return typed;
  if (typed->start + 1us < kEarliestSlot) return refuse(Invalid, "a backfill cannot start before the year 1800");
  const Interval range = intervals_of_slots_in(slots, {typed->start, std::min(typed->end, now_)});
  if (!is_empty(range) || !has_both_ends()) return range;
  return refuse(Invalid,
                fmt::format("{} has no slot from {} to {}{}", dag.id(), one_line(request_.from), one_line(request_.to),
                            slots.next(typed->start) <= typed->end ? " that is due yet" : ""));
}

BackfillPlanner::Scope BackfillPlanner::scope_after(const DagEntry& dag,
                                                    const std::map<std::string, Scope>& upstreams) const {
  Scope scope{{kAllTime.end, kAllTime.start}};
  for (const std::string& id : dag.definition->after) {
    const auto upstream = upstreams.find(id);
    if (upstream == upstreams.end() || is_empty(upstream->second.range)) continue;
    const auto passed_on = [&](Interval stretch) {
      return slots_that_need(dag, *graph_.slots_of(dag), *graph_.slots_of(*graph_.find(id)), stretch);
    };
    const Interval range = passed_on(upstream->second.range);
    scope.range = {std::min(scope.range.start, range.start), std::max(scope.range.end, range.end)};
    std::ranges::transform(upstream->second.redone, std::back_inserter(scope.redone), passed_on);
  }
  return scope;
}

// A run that has yet to start will see the upstreams' new work. A run that is going has seen the old work, so it stands
// in only for a slot that is merely missing.
Answer<> BackfillPlanner::leave_out_under_way(const DagEntry& dag, PlannedBackfill& plan) const {
  std::set<Time> taken;
  for (const RunId id : runs_.of_dag(dag.id()).all()) {
    const RunRecord& run = runs_.at(id).record;
    const bool does_the_work = run.is_for_slot || (run.backfill && run.params == request_.params);
    if (!does_the_work || !std::ranges::binary_search(plan.slots, run.interval_end, {}, &Interval::end)) continue;
    if (run.state == RunState::Running && dag.id() != request_.dag) {
      return refuse(Conflict, fmt::format("run {0} of {1} is at one of these slots, which would then run twice; "
                                          "'dagward wait {0}' returns when it has ended",
                                          id, dag.id()));
    }
    taken.insert(run.interval_end);
    plan.runs_under_way.push_back(id);
  }
  const auto is_under_way = [&](Interval slot) {
    const bool is_left_to_schedule =
        follows_schedules_ && dag.schedule && !dag.record.paused && slot.end > dag.record.slot_mark;
    return taken.contains(slot.end) || is_left_to_schedule ||
           backfills_.to_come(dag, slot, BackfillScheduler::Which::Covering);
  };
  plan.under_way = static_cast<std::int64_t>(std::erase_if(plan.slots, is_under_way));
  return {};
}

// Returns the earlier backfills that a request with `--missing` and an overridden param goes on from.
std::vector<const EarlierBackfill*> BackfillPlanner::resumed_backfills(const DagEntry& dag) const {
  const Dag& definition = *dag.definition;
  if (!request_.missing || dag.id() != request_.dag || !overrides_param(request_.params, definition)) return {};
  const Variables params = with_default_params(request_.params, definition);
  std::vector<const EarlierBackfill*> resumed;
  for (const EarlierBackfill& each : earlier_) {
    if (with_default_params(each.record.params, definition) == params) resumed.push_back(&each);
  }
  return resumed;
}

Answer<std::vector<Interval>> BackfillPlanner::wanted_slots(const DagEntry& dag, const Scope& scope) const {
  const schedule::Schedule& slots = *graph_.slots_of(dag);
  // Between two dates, time that never had a run is missing too. Without them, that would be all of the past.
  const auto is_wanted = !request_.missing ? is_anything : has_both_ends() ? is_uncovered : is_known_gap;
  std::vector<Interval> wanted = coverage_.find(dag.id(), scope.range, is_wanted);
  wanted.insert(wanted.end(), scope.redone.begin(), scope.redone.end());
  std::set<Time> done;
  for (const EarlierBackfill* earlier : resumed_backfills(dag)) {
    const BackfillRecord& record = earlier->record;
    const Interval stretch = overlap(scope.range, {interval_of(slots, record.first).start, record.last});
    if (is_empty(stretch)) continue;
    if (!record.ended_at) return refuse_overlap(record.id);
    // One that was asked for a whole range still owes the slots in it that runs with other params have covered.
    if (has_both_ends() && slots.count(record.first, record.last) == record.total) wanted.push_back(stretch);
    for (const Interval slot : earlier->succeeded) done.insert(slot.end);
  }
  auto found = slots_in(dag, slots, joined(std::move(wanted)), now_);
  if (found) std::erase_if(*found, [&](Interval slot) { return done.contains(slot.end); });
  return found;
}

Answer<PlannedBackfill> BackfillPlanner::plan_one(const DagEntry& dag, Scope& scope) const {
  const schedule::Schedule& slots = *graph_.slots_of(dag);
  const Dag& definition = *dag.definition;
  const bool is_named = dag.id() == request_.dag;
  auto found = wanted_slots(dag, scope);
  if (!found) return std::unexpected(found.error());
  scope.redone = joined(*found);

  PlannedBackfill plan{.slots = std::move(*found), .timezone = definition.timezone};
  if (is_named && has_both_ends()) {
    const auto all = slots.count(first_slot_in(slots, scope.range), scope.range.end);
    plan.left_out = all.value_or(std::ssize(plan.slots)) - std::ssize(plan.slots);
    plan.cut_at_now = slots.next(scope.range.end) <= parse_range({"", request_.to}, zone_of(definition)).value().end;
  }
  if (const auto fits = is_named && !request_.missing ? Answer<>() : leave_out_under_way(dag, plan); !fits)
    return std::unexpected(fits.error());
  if (!plan.slots.empty() && !request_.ignore_cursors && has_cursors(definition)) return refuse_cursors(dag, request_);
  plan.backfill.record = {.dag = dag.id(),
                          .first = plan.slots.empty() ? now_ : plan.slots.front().end,
                          .last = plan.slots.empty() ? now_ : plan.slots.back().end,
                          .total = std::ssize(plan.slots),
                          .parallel = request_.parallel,
                          .params = is_named ? request_.params : with_default_params({}, definition),
                          .created_at = now_,
                          .ignores_cursors = request_.ignore_cursors};
  return plan;
}

Answer<BackfillPlans> BackfillPlanner::plan(const DagEntry& dag) const {
  if (graph_.slots_of(dag) == nullptr)
    return refuse(Conflict, in_quotes(dag.id()) + " has no schedule, so it has no slots to backfill");
  if (!request_.missing && !has_both_ends())
    return refuse(Invalid, "give both ends, as in --from 2026-01-01 --to 2026-01-31, or --missing to fill the gaps");
  if (request_.downstream && overrides_param(request_.params, *dag.definition)) {
    return refuse(Conflict,
                  "runs that override a param cover no slot, so --downstream would have nothing new to build on; leave "
                  "it out, and backfill the DAGs downstream afterwards if they should run again");
  }
  const auto range = range_of(dag);
  if (!range) return std::unexpected(range.error());

  BackfillPlans plans;
  std::map<std::string, Scope> scopes;
  for (const DagEntry* each : request_.downstream ? graph_.with_downstream({dag.id()}) : std::vector{&dag}) {
    if (const auto problem = request_.downstream ? graph_.problem_of(*each) : std::nullopt)
      return refuse(Conflict, fmt::format("{} is broken: {}", in_quotes(each->id()), *problem));
    if (graph_.slots_of(*each) == nullptr)
      return refuse(Conflict, fmt::format("{} is broken: {}", in_quotes(each->id()), each->record.error));
    Scope scope = each == &dag ? Scope{*range} : scope_after(*each, scopes);
    auto plan = plan_one(*each, scope);
    if (!plan) return std::unexpected(plan.error());
    plans.push_back(std::move(*plan));
    scopes.emplace(each->id(), std::move(scope));
  }
  return plans;
}

}  // namespace dagward::engine
