#pragma once

#include <functional>
#include <unordered_map>

#include "engine/coverage/dag_graph.hpp"
#include "engine/coverage/slot_math.hpp"

namespace dagward::engine {

/// Owns the record of which spans of each DAG's time have their work done, and which are gaps. The record outlives the
/// runs. Time that no span holds is neither: it is before the DAG's first slot, or its run has yet to end.
///
/// Neighbouring spans in one state are kept as one, so a DAG that has never had a gap has a single span.
class Coverage {
 public:
  /// Picks spans by their state. It is given nothing for time that no span holds.
  using Filter = std::function<bool(std::optional<SpanState>)>;

  struct Piece {
    Interval stretch;
    std::optional<SpanState> state;
  };

  Coverage(Context& context, const DagGraph& graph, std::vector<Span> stored);

  /// Gives `state` to the parts of the stretch that `replaces` picks. Without a state, it forgets those parts.
  void set(const DagEntry& dag, Interval stretch, std::optional<SpanState> state, const Filter& replaces);
  void note_ended_run(const DagEntry& dag, const StoredRun& run);
  /// Makes slots that will not run a gap, also for the DAGs that inherit them.
  void note_missed(const DagEntry& dag, Interval stretch);
  /// Counts the slots of each gap again, since the DAG may have other slots now.
  void recount(const DagEntry& dag);
  /// Moves the spans to the new id. Where both ids have one, work that either has done is done.
  void rename(const DagEntry& from, const DagEntry& to);

  /// Visits the whole stretch, oldest first, with the time between spans as pieces of their own.
  void each_piece(const std::string& dag, Interval stretch, const std::function<bool(const Piece&)>& goes_on) const;
  /// Returns the parts of the stretch that the filter picks, oldest first and at most `most` of them.
  [[nodiscard]] std::vector<Interval> find(const std::string& dag, Interval stretch, const Filter& picks,
                                           std::size_t most = SIZE_MAX) const;
  /// Returns the stretch from the first to the last moment within this one that is not covered, if there is any.
  [[nodiscard]] std::optional<Interval> uncovered(const std::string& dag, Interval stretch) const;
  /// Returns the state of the moment, which is nothing if no span holds it.
  [[nodiscard]] std::optional<SpanState> state_at(const std::string& dag, Time moment) const;
  /// Returns where the DAG's first span starts.
  [[nodiscard]] std::optional<Time> beginning_of(const std::string& dag) const;
  /// Returns the DAG's gaps, cut to the stretch. A DAG that has no slots any more has no gaps.
  [[nodiscard]] std::vector<Gap> gaps(const DagEntry& dag, Interval stretch) const;
  /// Returns how many of the DAG's slots are gaps.
  [[nodiscard]] std::int64_t gap_count(const DagEntry& dag) const;

 private:
  struct Entry {
    Time end;
    SpanState state = SpanState::Done;
    std::optional<std::int64_t> slots;
  };

  struct Spans {
    std::map<Time, Entry> by_start;
    std::int64_t gap_slots = 0;
  };

  [[nodiscard]] const Spans& spans_of(const std::string& dag) const;
  [[nodiscard]] std::optional<std::int64_t> count_slots(const DagEntry& dag, Interval stretch) const;
  void insert(const DagEntry& dag, Interval stretch, SpanState state);
  void erase(const std::string& dag, Time start);
  void overwrite(const DagEntry& dag, Interval stretch, std::optional<SpanState> state);

  Context& context_;
  const DagGraph& graph_;
  std::unordered_map<std::string, Spans> by_dag_;
};

/// An accepted gap counts as covered, so that what waits for it can go on.
inline bool is_covered(std::optional<SpanState> state) {
  return state == SpanState::Done || state == SpanState::Accepted;
}
inline bool is_uncovered(std::optional<SpanState> state) { return !is_covered(state); }
inline bool is_known_gap(std::optional<SpanState> state) { return state && is_gap(*state); }
inline bool is_awaited(std::optional<SpanState> state) { return state == SpanState::Awaited; }
/// Such a slot gets its run by itself once the upstreams cover it, if its DAG has `after` alone.
inline bool is_owed(std::optional<SpanState> state) { return is_awaited(state) || state == SpanState::Upstream; }
inline bool is_unknown(std::optional<SpanState> state) { return !state; }
inline bool is_anything(std::optional<SpanState>) { return true; }

}  // namespace dagward::engine
