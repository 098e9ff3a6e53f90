#pragma once

#include "dagward/model/answers/plots.hpp"
#include "dagward/store/page_queries.hpp"

namespace dagward::daemon {

/// Reads the DAG's latest runs, and makes their plots. `definition` is null if the DAG has none. It blocks, and throws
/// `store::Error`.
DagPlots make_plots(store::WebPageQueries& queries, const Dag* definition, const PlotFilter& filter);

}  // namespace dagward::daemon
