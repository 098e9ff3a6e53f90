// The engine's answers about all DAGs at once: the states of their slots, and which upstreams they wait for.

#include "dagward/engine/coverage_days.hpp"
#include "dagward/engine/engine.hpp"
#include "engine/rooms.hpp"

namespace dagward::engine {
namespace {

using StatedStretches = std::vector<std::pair<Interval, DayState>>;

DayState day_state_of(std::optional<SpanState> state) {
  if (!state) return DayState::NotRun;
  // clang-format off
  switch (*state) {
    case SpanState::Done:      return DayState::Done;
    case SpanState::Accepted:  return DayState::Accepted;
    case SpanState::Awaited:   return DayState::Waiting;
    case SpanState::Failed:    return DayState::Failed;
    case SpanState::Cancelled: return DayState::Cancelled;
    case SpanState::Skipped:   return DayState::Skipped;
    case SpanState::Missed:    return DayState::Missed;
    case SpanState::Upstream:  return DayState::Upstream;
  }
  // clang-format on
  std::unreachable();
}

/// Returns the slots that have a run, or that a backfill will give one, oldest first.
StatedStretches slots_with_runs(const Rooms& rooms, const DagEntry& dag, Interval stretch) {
  StatedStretches found;
  for (const RunId id : rooms.runs.of_dag(dag.id()).all()) {
    const RunRecord& run = rooms.runs.at(id).record;
    if (run.is_for_slot)
      found.emplace_back(interval_of(run), run.awaits_upstreams() ? DayState::Waiting : DayState::UnderWay);
  }
  for (const Interval slots : rooms.backfills.stretches_to_come(dag, stretch))
    found.emplace_back(slots, DayState::UnderWay);
  std::ranges::sort(found, {}, [](const auto& each) { return each.first.start; });
  return found;
}

// A slot that has a run coming shows as that, whatever the coverage says, since it needs no backfill.
StatedStretches stated_stretches(const Rooms& rooms, const DagEntry& dag, Interval whole) {
  StatedStretches found;
  Time reached = whole.start;
  const auto extend_to = [&](Time end, DayState state) {
    if (end <= reached) return;
    if (found.empty() || found.back().second != state) found.emplace_back(Interval{reached, end}, state);
    found.back().first.end = end;
    reached = end;
  };
  const auto add_coverage_until = [&](Time end) {
    rooms.coverage.each_piece(dag.id(), {reached, std::min(end, whole.end)}, [&](const Coverage::Piece& piece) {
      extend_to(piece.stretch.end, day_state_of(piece.state));
      return true;
    });
  };
  for (const auto& [slots, state] : slots_with_runs(rooms, dag, whole)) {
    add_coverage_until(slots.start);
    extend_to(std::min(slots.end, whole.end), state);
  }
  add_coverage_until(whole.end);
  return found;
}

/// Returns stretches for which the DAG owes a run. Of very many, the oldest and the newest stand for the others.
std::vector<Interval> owed_stretches(const Rooms& rooms, const DagEntry& dag, const schedule::Schedule& slots,
                                     Time now) {
  constexpr std::size_t kMostSpans = 10;
  std::vector<Interval> owed = rooms.coverage.find(dag.id(), kAllTime, is_owed, kMostSpans);
  if (const auto& waiting = rooms.runs.of_dag(dag.id()).waiting; !waiting.empty()) {
    for (const RunId run : {waiting.begin()->second, waiting.rbegin()->second})
      owed.push_back(interval_of(rooms.runs.at(run).record));
  }
  const auto due = rooms.late.due_slots(dag);
  if (const auto overdue = due ? rooms.coverage.uncovered(dag.id(), due->last) : std::nullopt) owed.push_back(*overdue);
  const Time latest = slots.latest(now).value_or(now);
  if (latest > dag.record.watched_since && is_uncovered(rooms.coverage.state_at(dag.id(), latest)))
    owed.push_back(interval_of(slots, latest));
  return owed;
}

}  // namespace

Answer<std::vector<SlotStates>> Engine::slot_states(const std::optional<std::string>& id, Interval stretch,
                                                    Instant now) const {
  const auto named = id ? rooms_->dags.find(*id) : nullptr;
  if (!named) return std::unexpected(named.error());
  std::vector<SlotStates> found;
  for (const auto& [each, dag] : rooms_->dags.all()) {
    if (id ? &dag != *named : dag.is_retired()) continue;
    const schedule::Schedule* slots = rooms_->graph.slots_of(dag);
    if (slots == nullptr) continue;
    found.push_back({dag.definition, *slots, now.wall, rooms_->coverage.gap_count(dag),
                     stated_stretches(*rooms_, dag, {stretch.start, std::min(stretch.end, now.wall)})});
  }
  return found;
}

std::map<std::string, std::set<std::string>> Engine::awaited_upstreams(Instant now) {
  rooms_->set_time(now);
  std::map<std::string, std::set<std::string>> awaited;
  for (const auto& [id, dag] : rooms_->dags.all()) {
    if (!dag.definition || dag.is_retired() || dag.definition->after.empty()) continue;
    std::set<std::string>& upstreams = awaited[id];
    if (const schedule::Schedule* slots = rooms_->graph.slots_of(dag)) {
      for (const Interval owed : owed_stretches(*rooms_, dag, *slots, now.wall))
        upstreams.merge(rooms_->upstreams.lacking_upstreams(dag, owed));
    } else {
      std::ranges::move(awaited_dags(dag), std::inserter(upstreams, upstreams.end()));
    }
  }
  return awaited;
}

}  // namespace dagward::engine
