#pragma once

#include "engine/catalog/dag_entry.hpp"

namespace dagward::engine {

/// Returns the definition that is to replace the DAG's present one. It is `wanted`, except for changes to the holidays
/// that come too late: those that would run a slot twice, lose one, or give a slot to a holiday that is over. Such a
/// change takes effect at a later call, once the DAG's slots have moved on.
DagPtr with_holidays_in_force(const DagEntry& dag, const DagPtr& wanted, Time now);

}  // namespace dagward::engine
