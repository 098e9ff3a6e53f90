#include "engine/coverage/coverage.hpp"

#include <algorithm>

namespace dagward::engine {
namespace {

SpanState gap_left_by(const RunRecord& run) {
  if (run.state == RunState::Cancelled) return SpanState::Cancelled;
  if (run.state == RunState::Skipped) return SpanState::Skipped;
  return run.reason == Reason::Upstream ? SpanState::Upstream : SpanState::Failed;
}

/// A gap whose slots are too many to count still has to show in the total.
std::int64_t slots_in_total(SpanState state, std::optional<std::int64_t> slots) {
  return is_gap(state) ? slots.value_or(1) : 0;
}

}  // namespace

Coverage::Coverage(Context& context, const DagGraph& graph, std::vector<Span> stored)
    : context_(context), graph_(graph) {
  for (Span& span : stored) {
    Spans& spans = by_dag_[std::move(span.dag)];
    spans.by_start[span.start] = {span.end, span.state, span.slots};
    spans.gap_slots += slots_in_total(span.state, span.slots);
  }
}

const Coverage::Spans& Coverage::spans_of(const std::string& dag) const {
  static const Spans none;
  const auto found = by_dag_.find(dag);
  return found == by_dag_.end() ? none : found->second;
}

void Coverage::each_piece(const std::string& dag, Interval stretch,
                          const std::function<bool(const Piece&)>& goes_on) const {
  const auto& spans = spans_of(dag).by_start;
  auto next = spans.upper_bound(stretch.start);
  if (next != spans.begin() && std::prev(next)->second.end > stretch.start) --next;
  for (Time reached = stretch.start; reached < stretch.end;) {
    Piece piece{{reached, stretch.end}};
    if (next != spans.end() && next->first <= reached) {
      piece = {overlap(piece.stretch, {next->first, next->second.end}), next->second.state};
      ++next;
    } else if (next != spans.end()) {
      piece.stretch.end = std::min(stretch.end, next->first);
    }
    if (!goes_on(piece)) return;
    reached = piece.stretch.end;
  }
}

std::vector<Interval> Coverage::find(const std::string& dag, Interval stretch, const Filter& picks,
                                     std::size_t most) const {
  std::vector<Interval> found;
  each_piece(dag, stretch, [&](const Piece& piece) {
    if (picks(piece.state)) found.push_back(piece.stretch);
    return found.size() < most;
  });
  return found;
}

std::optional<Interval> Coverage::uncovered(const std::string& dag, Interval stretch) const {
  const std::vector<Interval> parts = find(dag, stretch, is_uncovered);
  return parts.empty() ? std::nullopt : std::optional(Interval{parts.front().start, parts.back().end});
}

std::optional<SpanState> Coverage::state_at(const std::string& dag, Time moment) const {
  const auto& spans = spans_of(dag).by_start;
  const auto next = spans.lower_bound(moment);
  if (next == spans.begin() || std::prev(next)->second.end < moment) return std::nullopt;
  return std::prev(next)->second.state;
}

std::optional<Time> Coverage::beginning_of(const std::string& dag) const {
  const auto& spans = spans_of(dag).by_start;
  return spans.empty() ? std::nullopt : std::optional(spans.begin()->first);
}

std::optional<std::int64_t> Coverage::count_slots(const DagEntry& dag, Interval stretch) const {
  const schedule::Schedule* slots = graph_.slots_of(dag);
  if (slots == nullptr) return std::nullopt;
  return slots->count(first_slot_in(*slots, stretch), last_slot_in(*slots, stretch));
}

void Coverage::insert(const DagEntry& dag, Interval stretch, SpanState state) {
  const auto slots = is_gap(state) ? count_slots(dag, stretch) : std::nullopt;
  Spans& spans = by_dag_[dag.id()];
  spans.by_start[stretch.start] = {stretch.end, state, slots};
  spans.gap_slots += slots_in_total(state, slots);
  context_.batch.save(Span{dag.id(), stretch.start, stretch.end, state, slots});
}

void Coverage::erase(const std::string& dag, Time start) {
  Spans& spans = by_dag_.at(dag);
  const Entry entry = spans.by_start.extract(start).mapped();
  spans.gap_slots -= slots_in_total(entry.state, entry.slots);
  context_.batch.save(Span{dag, start, start});
}

// The stretch must lie within one span, or between two. Each span that it overlaps or touches either joins the new one,
// if it has the same state, or keeps what it has outside the stretch.
void Coverage::overwrite(const DagEntry& dag, Interval stretch, std::optional<SpanState> state) {
  auto& spans = by_dag_[dag.id()].by_start;
  std::vector<std::pair<Interval, SpanState>> near;
  for (auto each = spans.upper_bound(stretch.end); each != spans.begin() && (--each)->second.end >= stretch.start;)
    near.emplace_back(Interval{each->first, each->second.end}, each->second.state);
  Interval joined = stretch;
  for (const auto& [span, its_state] : near) {
    if (its_state != state && is_empty(overlap(span, stretch))) continue;
    erase(dag.id(), span.start);
    if (its_state == state) {
      joined = {std::min(joined.start, span.start), std::max(joined.end, span.end)};
      continue;
    }
    if (span.start < stretch.start) insert(dag, {span.start, stretch.start}, its_state);
    if (span.end > stretch.end) insert(dag, {stretch.end, span.end}, its_state);
  }
  if (state) insert(dag, joined, *state);
}

void Coverage::set(const DagEntry& dag, Interval stretch, std::optional<SpanState> state, const Filter& replaces) {
  const std::vector<Interval> parts =
      find(dag.id(), stretch, [&](std::optional<SpanState> old) { return old != state && replaces(old); });
  for (const Interval part : parts) overwrite(dag, part, state);
  if (!parts.empty())
    context_.emit(CoverageChanged{dag.id(), {parts.front().start, parts.back().end}, is_covered(state)});
}

void Coverage::note_ended_run(const DagEntry& dag, const StoredRun& run) {
  const RunRecord& record = run.record;
  const Interval interval{record.interval_start, record.interval_end};
  // Nothing can have done the work for a time that lies ahead, whatever the clock said when the run was made.
  if (!record.is_for_slot || interval.end > context_.now.wall + kClockTolerance) return;
  // An upstream that has run again meanwhile has asked for another run, which this one does not stand in for.
  const auto is_settled_here = [&](std::optional<SpanState> old) {
    return record.trigger != Trigger::After || old != SpanState::Awaited;
  };
  if (record.state == RunState::Success) {
    set(dag, interval, SpanState::Done, is_settled_here);
    // A backfill gets no cursor, so it has not picked up what earlier runs left.
    if (is_cumulative(*run.definition) && !(record.backfill && has_cursors(*run.definition)))
      set(dag, {kAllTime.start, interval.start}, SpanState::Done, is_anything);
    return;
  }
  // A run that broke off may have undone earlier work, as one that deletes a day before it loads it does. The next
  // success of a cumulative DAG sees to that by itself.
  const bool is_by_hand = record.trigger == Trigger::Manual;
  const bool broke_off = record.started_at && record.state != RunState::Skipped && record.reason != Reason::Upstream &&
                         !is_cumulative(*run.definition);
  if (is_by_hand && !broke_off) return;
  set(dag, interval, gap_left_by(record), [&](std::optional<SpanState> old) {
    // Trying a new DAG by hand must not make a gap of the time before its first slot.
    if (is_by_hand && !old) return false;
    return (is_uncovered(old) || (broke_off && old == SpanState::Done)) && is_settled_here(old);
  });
}

void Coverage::note_missed(const DagEntry& dag, Interval stretch) {
  std::map<const DagEntry*, Interval> missed{{&dag, stretch}};
  for (const DagEntry* each : graph_.with_downstream({dag.id()})) {
    const auto own = missed.find(each);
    if (own == missed.end()) continue;
    set(*each, own->second, SpanState::Missed, is_unknown);
    for (const DagEntry* follower : graph_.followers_of(each->id())) {
      if (graph_.inherits_slots(*follower))
        missed.emplace(follower, whole_slots(*graph_.slots_of(*follower), own->second));
    }
  }
}

void Coverage::recount(const DagEntry& dag) {
  std::vector<std::pair<Interval, SpanState>> changed;
  for (const auto& [start, entry] : spans_of(dag.id()).by_start) {
    if (is_gap(entry.state) && count_slots(dag, {start, entry.end}) != entry.slots)
      changed.emplace_back(Interval{start, entry.end}, entry.state);
  }
  for (const auto& [stretch, state] : changed) {
    erase(dag.id(), stretch.start);
    insert(dag, stretch, state);
  }
}

void Coverage::rename(const DagEntry& from, const DagEntry& to) {
  for (const auto& [start, entry] : std::map(spans_of(from.id()).by_start)) {
    const bool is_done = entry.state == SpanState::Done;
    set(to, {start, entry.end}, entry.state, [&](std::optional<SpanState> old) { return !old || is_done; });
    erase(from.id(), start);
  }
}

std::vector<Gap> Coverage::gaps(const DagEntry& dag, Interval stretch) const {
  std::vector<Gap> found;
  const schedule::Schedule* slots = graph_.slots_of(dag);
  if (slots == nullptr || gap_count(dag) == 0) return found;
  each_piece(dag.id(), stretch, [&](const Piece& piece) {
    if (!is_known_gap(piece.state)) return true;
    const auto& spans = spans_of(dag.id()).by_start;
    const auto whole = spans.find(piece.stretch.start);
    const bool is_whole = whole != spans.end() && whole->second.end == piece.stretch.end;
    const auto count = is_whole ? whole->second.slots : count_slots(dag, piece.stretch);
    const Time first = first_slot_in(*slots, piece.stretch);
    found.push_back({dag.id(), first, count == 1 ? first : last_slot_in(*slots, piece.stretch), count,
                     piece.state.value(), dag.definition->timezone});
    return true;
  });
  return found;
}

std::int64_t Coverage::gap_count(const DagEntry& dag) const {
  return graph_.slots_of(dag) == nullptr ? 0 : spans_of(dag.id()).gap_slots;
}

}  // namespace dagward::engine
