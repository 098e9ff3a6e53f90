// The operators' commands on past slots: listing gaps, giving them up, and backfilling.

#include <fmt/core.h>

#include "dagward/engine/engine.hpp"
#include "dagward/model/text.hpp"
#include "engine/core/record_action.hpp"
#include "engine/rooms.hpp"
#include "engine/scheduling/backfill_planner.hpp"

namespace dagward::engine {
namespace {

/// Returns the intervals of the DAG's slots in the range. The stretch is empty if the DAG has no slots.
Answer<Interval> stretch_of(const DagGraph& graph, const DagEntry& dag, const SlotRange& range) {
  const schedule::Schedule* slots = graph.slots_of(dag);
  if (slots == nullptr) return Interval();
  if (range.from.empty() && range.to.empty()) return kAllTime;
  const auto typed = parse_range(range, zone_of(*dag.definition));
  if (!typed) return typed;
  const Interval stretch = intervals_of_slots_in(*slots, *typed);
  return range.to.empty() ? Interval{stretch.start, kAllTime.end} : stretch;
}

std::string describe_slots(std::int64_t count, Time first, Time last, const Dag& dag) {
  return fmt::format("{} from {} to {}", count_of(count, "slot"), schedule::format_in_zone(first, zone_of(dag)),
                     schedule::format_in_zone(last, zone_of(dag)));
}

}  // namespace

Answer<std::vector<Gap>> Engine::gaps(const std::optional<std::string>& id, const SlotRange& range) const {
  const auto named = id ? rooms_->dags.find(*id) : nullptr;
  if (!named) return std::unexpected(named.error());
  std::vector<Gap> gaps;
  for (const auto& [each, dag] : rooms_->dags.all()) {
    if (id ? &dag != *named : dag.is_retired()) continue;
    const auto stretch = stretch_of(rooms_->graph, dag, range);
    if (!stretch) return std::unexpected(stretch.error());
    std::ranges::move(rooms_->coverage.gaps(dag, *stretch), std::back_inserter(gaps));
  }
  return gaps;
}

Answer<std::vector<Gap>> Engine::accept_gaps(const std::string& id, const SlotRange& range, const std::string& actor,
                                             Instant now) {
  auto accepted = gaps(id, range);
  if (!accepted || accepted->empty()) return accepted;
  std::int64_t count = 0;
  for (const Gap& gap : *accepted) count += gap.slots.value_or(1);
  rooms_->change(now, [&](Rooms& rooms) {
    const DagEntry& dag = rooms.dags.at(id);
    rooms.coverage.set(dag, stretch_of(rooms.graph, dag, range).value(), SpanState::Accepted, is_known_gap);
    record_action(rooms.context, actor, "accept gaps", id, {},
                  describe_slots(count, accepted->front().first, accepted->back().last, *dag.definition));
  });
  return accepted;
}

// Either every DAG of a chain gets its backfill or none does.
Answer<BackfillPlans> Engine::backfill(const BackfillRequest& request, const std::string& actor, Instant now,
                                       std::span<const EarlierBackfill> earlier) {
  if (const auto definition = runnable(request.dag); !definition) return std::unexpected(definition.error());
  return rooms_->change(now, [&](Rooms& rooms) -> Answer<BackfillPlans> {
    auto plans =
        BackfillPlanner(request, earlier, rooms.context, rooms.graph, rooms.coverage, rooms.runs, rooms.backfills)
            .plan(rooms.dags.at(request.dag));
    if (!plans || request.dry_run) return plans;
    for (const PlannedBackfill& plan : *plans) {
      if (plan.slots.empty()) continue;
      if (const auto fit = runnable(plan.backfill.record.dag); !fit) return std::unexpected(fit.error());
      if (const auto fit = rooms.backfills.check(plan); !fit) return std::unexpected(fit.error());
    }
    rooms.backfills.add(*plans, request.downstream);
    for (const PlannedBackfill& plan : *plans) {
      if (plan.slots.empty()) continue;
      const BackfillRecord& record = plan.backfill.record;
      const Dag& definition = *rooms.dags.at(record.dag).definition;
      record_action(
          rooms.context, actor, "backfill", record.dag, {},
          fmt::format("{}: {}", record.id, describe_slots(record.total, record.first, record.last, definition)));
    }
    return plans;
  });
}

Answer<> Engine::cancel_backfill(BackfillId id, const std::string& actor, Instant now) {
  const std::vector<const BackfillRecord*> chain = rooms_->backfills.with_its_chain(id);
  if (chain.empty()) return refuse(Refusal::Kind::Conflict, fmt::format("backfill {} has already ended", id));
  rooms_->change(now, [&](Rooms& rooms) {
    for (const BackfillRecord* backfill : chain) {
      const std::string detail = fmt::format("--backfill {}", backfill->id);
      record_action(rooms.context, actor, "cancel", backfill->dag, {}, detail);
      for (const RunId run : rooms.runs.of_backfill(*backfill))
        record_action(rooms.context, actor, "cancel", backfill->dag, run, detail);
      rooms.backfills.cancel(*backfill);
    }
  });
  return {};
}

}  // namespace dagward::engine
