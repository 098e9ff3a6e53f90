#pragma once

#include "dagward/store/history_queries.hpp"

namespace dagward::daemon {

/// Fills the report's `slower` and `fallen`. Of a DAG with very many runs, it reads the latest and an even sample of
/// the others. It holds the readings of one DAG at a time. It blocks, and throws `store::Error`.
void add_trends(store::HistoryQueries& queries, const std::map<std::string, store::DagRuns>& dags,
                PeriodReport& report);

}  // namespace dagward::daemon
