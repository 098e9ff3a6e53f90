#include "engine/scheduling/backfills.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/definition/params.hpp"
#include "dagward/model/text.hpp"
#include "engine/graph/references.hpp"

namespace dagward::engine {
namespace {

constexpr std::size_t kMostBackfills = 100;

/// A deploy that removes a file and writes it again is over within this time.
constexpr Duration kAbsenceUntilGivenUp = 5s;

std::optional<std::string> why_unfit(const DagEntry& dag, const BackfillRecord& backfill) {
  if (dag.record.retired_at) return fmt::format("{} is gone, or has another id now", one_line(dag.record.path));
  if (!dag.definition) return dag.id() + " has no valid file";
  if (const auto params = resolve_params(*dag.definition, backfill.params); !params)
    return "its params no longer fit the file: " + one_line(params.error(), 2000);
  if (!backfill.ignores_cursors && has_cursors(*dag.definition))
    return "the DAG has gained a cursor, and the backfill was started without --ignore-cursors";
  if (backfill.chain && overrides_param(backfill.params, *dag.definition))
    return "a param has another default now, so its runs would cover no slot for the DAGs downstream";
  return std::nullopt;
}

std::span<const Interval> slots_to_come(const StoredBackfill& backfill) {
  if (!has_slots_left(backfill.record)) return {};
  return std::span(backfill.slots).subspan(static_cast<std::size_t>(backfill.record.started));
}

/// Returns the slots to come that overlap the stretch. A backfill that overrides a param covers none.
std::span<const Interval> covering_slots_in(const DagEntry& dag, const StoredBackfill& backfill, Interval stretch) {
  if (dag.definition && overrides_param(backfill.record.params, *dag.definition)) return {};
  const std::span<const Interval> slots = slots_to_come(backfill);
  const auto first = std::ranges::upper_bound(slots, stretch.start, {}, &Interval::end);
  const auto past_last = std::ranges::lower_bound(slots, stretch.end, {}, &Interval::start);
  return {first, std::max(first, past_last)};
}

}  // namespace

std::unexpected<Refusal> refuse_overlap(BackfillId other) {
  return refuse(Refusal::Kind::Conflict,
                fmt::format("backfill {0} is still at some of these slots, which would then run twice; wait for "
                            "it, or first run 'dagward cancel --backfill {0} --wait'",
                            other));
}

BackfillScheduler::BackfillScheduler(Context& context, Coverage& coverage, ActiveRuns& runs, TaskBaselines& baselines,
                                     std::vector<StoredBackfill> stored)
    : context_(context), coverage_(coverage), runs_(runs), baselines_(baselines) {
  for (StoredBackfill& backfill : stored) by_dag_[backfill.record.dag].emplace(backfill.record.id, std::move(backfill));
}

const BackfillScheduler::OfDag& BackfillScheduler::of_dag(const std::string& dag) const {
  static const OfDag none;
  const auto found = by_dag_.find(dag);
  return found == by_dag_.end() ? none : found->second;
}

const BackfillRecord* BackfillScheduler::find(BackfillId id) const {
  for (const auto& [dag, backfills] : by_dag_) {
    if (const auto found = backfills.find(id); found != backfills.end()) return &found->second.record;
  }
  return nullptr;
}

std::vector<const BackfillRecord*> BackfillScheduler::with_its_chain(BackfillId id) const {
  std::vector<const BackfillRecord*> found;
  for (const auto& [dag, backfills] : by_dag_) {
    for (const auto& [each, backfill] : backfills) {
      if (each == id || backfill.record.chain == id) found.push_back(&backfill.record);
    }
  }
  return found;
}

std::optional<Interval> BackfillScheduler::to_come(const DagEntry& dag, Interval stretch, Which which) const {
  std::optional<Interval> found;
  for (const auto& [id, backfill] : of_dag(dag.id())) {
    if (which == Which::OfChains && !backfill.record.chain) continue;
    const std::span<const Interval> slots = covering_slots_in(dag, backfill, stretch);
    if (slots.empty()) continue;
    const Interval own = overlap(stretch, {slots.front().start, slots.back().end});
    found = found ? Interval{std::min(found->start, own.start), std::max(found->end, own.end)} : own;
  }
  return found;
}

std::vector<Interval> BackfillScheduler::stretches_to_come(const DagEntry& dag, Interval stretch) const {
  std::vector<Interval> found;
  for (const auto& [id, backfill] : of_dag(dag.id())) {
    for (const Interval slot : covering_slots_in(dag, backfill, stretch)) {
      if (found.empty() || found.back().end != slot.start) found.push_back(slot);
      found.back().end = slot.end;
    }
  }
  return found;
}

// Finds a backfill with the same params that is running, or has yet to run, one of these slots.
std::optional<BackfillId> BackfillScheduler::overlapping(const PlannedBackfill& plan) const {
  const auto is_wanted = [&](Time slot) { return std::ranges::binary_search(plan.slots, slot, {}, &Interval::end); };
  const auto slot_of = [&](RunId run) { return runs_.at(run).record.interval_end; };
  for (const auto& [id, other] : of_dag(plan.backfill.record.dag)) {
    if (other.record.params == plan.backfill.record.params &&
        (std::ranges::any_of(slots_to_come(other), is_wanted, &Interval::end) ||
         std::ranges::any_of(runs_.of_backfill(other.record), is_wanted, slot_of)))
      return id;
  }
  return std::nullopt;
}

Answer<> BackfillScheduler::check(const PlannedBackfill& plan) const {
  const std::string& dag = plan.backfill.record.dag;
  if (of_dag(dag).size() >= kMostBackfills) {
    return refuse(Refusal::Kind::Conflict,
                  fmt::format("{} is at the limit of {} backfills at once", in_quotes(dag), kMostBackfills));
  }
  if (const auto other = overlapping(plan)) return refuse_overlap(*other);
  return {};
}

void BackfillScheduler::add(BackfillPlans& plans, bool is_chain) {
  std::optional<BackfillId> chain;
  for (PlannedBackfill& plan : plans) {
    if (plan.slots.empty()) continue;
    BackfillRecord& record = plan.backfill.record;
    if (of_dag(record.dag).empty()) baselines_.forget_backfills(record.dag);
    record.id = context_.batch.next_serial();
    if (is_chain && !chain) chain = record.id;
    record.chain = chain;
    context_.batch.save(record);
    context_.batch.add(BackfillPlan{record.id, plan.slots});
    by_dag_[record.dag][record.id] = {record, plan.slots};
    context_.emit(DagChanged{record.dag});
  }
}

Interval BackfillScheduler::take_slot(const DagEntry& dag, const BackfillRecord& backfill) {
  auto& [record, slots] = by_dag_.at(backfill.dag).at(backfill.id);
  const Interval slot = slots.at(static_cast<std::size_t>(record.started++));
  context_.batch.save(record);
  if (!record.chain) return slot;
  coverage_.set(dag, slot, std::nullopt, [](auto old) { return is_covered(old) || old == SpanState::Awaited; });
  context_.emit(CoverageChanged{dag.id(), slot});
  return slot;
}

void BackfillScheduler::drop_slots_to_come(StoredBackfill& backfill) {
  if (const auto slots = slots_to_come(backfill); !slots.empty())
    context_.emit(CoverageChanged{backfill.record.dag, {slots.front().start, slots.back().end}});
  backfill.record.cancelled = true;
  context_.batch.save(backfill.record);
}

void BackfillScheduler::cancel(const BackfillRecord& backfill) {
  drop_slots_to_come(by_dag_.at(backfill.dag).at(backfill.id));
  context_.emit(DagChanged{backfill.dag});
  for (const RunId id : runs_.of_backfill(backfill)) runs_.halt(id, Halt::Cancel);
}

std::optional<Time> BackfillScheduler::give_up_unfit(const DagEntry& dag) {
  const auto backfills = by_dag_.find(dag.id());
  if (backfills == by_dag_.end()) return std::nullopt;
  for (auto& [id, backfill] : backfills->second) {
    BackfillRecord& record = backfill.record;
    if (!has_slots_left(record)) continue;
    if (const auto retired_at = dag.record.retired_at;
        retired_at && std::chrono::abs(context_.now.wall - *retired_at) < kAbsenceUntilGivenUp)
      return *retired_at + kAbsenceUntilGivenUp;
    auto cause = why_unfit(dag, record);
    if (!cause) continue;
    record.cause = std::move(*cause);
    drop_slots_to_come(backfill);
    context_.emit(BackfillGivenUp{record});
  }
  return std::nullopt;
}

void BackfillScheduler::end_finished(const std::string& dag) {
  const auto backfills = by_dag_.find(dag);
  if (backfills == by_dag_.end()) return;
  std::erase_if(backfills->second, [&](const auto& entry) {
    BackfillRecord record = entry.second.record;
    if (has_slots_left(record) || !runs_.of_backfill(record).empty()) return false;
    record.ended_at = context_.now.wall;
    context_.batch.save(record);
    context_.batch.log(Notice::Level::Info, fmt::format("backfill {} of {} has ended, after {} of {}{}{}", record.id,
                                                        record.dag, record.started, count_of(record.total, "slot"),
                                                        record.cause.empty() ? "" : ": ", record.cause));
    return true;
  });
  if (backfills->second.empty()) by_dag_.erase(backfills);
}

void BackfillScheduler::drop_unused_params(const DagEntry& dag, const Dag& earlier) {
  const auto backfills = by_dag_.find(dag.id());
  if (backfills == by_dag_.end()) return;
  for (auto& [id, backfill] : backfills->second) {
    backfill.record.params = without_dropped_defaults(backfill.record.params, earlier, *dag.definition);
    context_.batch.save(backfill.record);
  }
}

void BackfillScheduler::rename(const DagRenamed& rename) {
  auto moved = by_dag_.extract(rename.from);
  if (!moved) return;
  for (auto& [id, backfill] : moved.mapped()) {
    backfill.record.dag = rename.to;
    context_.batch.save(backfill.record);
  }
  by_dag_[rename.to].merge(moved.mapped());
}

}  // namespace dagward::engine
