#pragma once

// A backfill holds its slots as a plan, and each becomes a run only when there is room for it.

#include "state.hpp"

namespace dagward::engine {

BackfillId add_backfill(State& state, DagState& dag, const BackfillRequest& request, std::vector<Interval> slots);

/// Null once it has ended.
Backfill* find_backfill(State& state, BackfillId id);
bool has_slots_left(const Backfill& backfill);

/// An unfinished backfill with these params that runs, or has yet to run, one of these slots.
std::optional<BackfillId> overlapping_backfill(const State& state, const DagState& dag, const Variables& params,
                                               const std::vector<Interval>& slots);

/// Starts no more of its slots, and cancels the runs that it has.
void cancel_backfill(State& state, Backfill& backfill);

/// Starts no more slots of the DAG's backfills if its file is gone, or no longer fits what they were asked with, and
/// tells why. If it is too early to say, it gives the time at which to look again.
std::optional<Time> give_up_unfit_backfills(State& state, DagState& dag);

/// Whether the incident tells of a backfill that was given up. Nothing mends that, so no review resolves it.
bool is_about_backfill(const Topic& topic);

/// After a new definition: a param that it no longer has does not stop a backfill that had left it at its default.
void drop_unused_params(State& state, DagState& dag, const Dag& earlier);

/// Ends those of the DAG's backfills that have neither slots nor runs left.
void end_finished_backfills(State& state, DagState& dag);

/// For a rename.
void move_backfills(State& state, DagState& from, DagState& to);

}  // namespace dagward::engine
