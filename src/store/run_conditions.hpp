#pragma once

#include "dagward/model/answers/views.hpp"
#include "store/connection.hpp"

namespace dagward::store {

/// Returns the SQL condition on the table `runs` that holds for the runs which pass the filter, whatever its `limit`.
/// Each combination of filters has a text of its own, so that each gets the plan that suits it.
Statement condition_on_runs(const RunFilter& filter, const ChosenDags& dags);

}  // namespace dagward::store
