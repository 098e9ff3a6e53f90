#pragma once

// The coverage of DAGs, day by day. A slot belongs to the date that its time has in its DAG's zone.

#include "dagward/model/records.hpp"

namespace dagward {

using Date = std::chrono::sys_days;

/// What is known of a day's slots. A day has the last of these states that any of its slots has, except that `Partial`
/// stands for covered slots beside some that have had no run. The states from `Upstream` on are gaps.
enum class DayState : std::uint8_t {
  NoSlot,
  Upcoming,
  NotRun,
  Done,
  Accepted,
  Partial,
  Waiting,
  UnderWay,
  Upstream,
  Skipped,
  Cancelled,
  Missed,
  Failed
};
constexpr auto names_of(DayState) {
  return names("no_slot", "upcoming", "not_run", "done", "accepted", "partial", "waiting", "under_way", "upstream",
               "skipped", "cancelled", "missed", "failed");
}
constexpr bool is_gap(DayState state) { return state >= DayState::Upstream; }

/// Days that have gaps, with no other day between them that has a slot.
struct GapDays {
  std::size_t first_day = 0;  ///< This and `last_day` are positions among the table's days.
  std::size_t last_day = 0;
  Time first_slot;  ///< This and `last_slot` are gaps.
  Time last_slot;
};

struct DagDays {
  DagPtr definition;
  Date today;
  std::int64_t gap_slots = 0;  ///< Those outside the table's days count too.
  std::vector<DayState> days;
  std::vector<GapDays> gaps;
};

struct CoverageTable {
  Date first_day;
  Date last_day;
  std::vector<DagDays> dags;  ///< A DAG without slots is left out.
};

}  // namespace dagward
