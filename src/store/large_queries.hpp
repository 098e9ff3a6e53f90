#pragma once

// What the queries of the web page and those of reports share.

#include "store/cells.hpp"

namespace dagward::store {

/// Goes before a query that may be large, in the same transaction. Sequential scans are off, because a run can grow by
/// 100,000 rows after a plan was made for an empty table. The timeout ends a query before the client gives up on it, or
/// its backend would stay on as an extra connection.
inline const Statement kCareful{
    "SELECT set_config('enable_seqscan', 'off', true), set_config('statement_timeout', '9s', true), "
    "set_config('work_mem', '32MB', true), set_config('max_parallel_workers_per_gather', '0', true)"};

/// Picks the runs for which `engine::loads_history` holds.
inline constexpr std::string_view kLoadsHistory =
    "(runs.backfill IS NOT NULL OR runs.parent IS NOT NULL AND runs.repeats_slot)";

template <class T>
std::optional<T> value_at(const Rows& rows, int row, int column) {
  std::optional<T> value;
  read_cell(rows.cell(row, column), value);
  return value;
}

}  // namespace dagward::store
