#pragma once

#include "dagward/model/views.hpp"

namespace dagward::engine {

/// Works out the slots that a backfill covers, none of them later than `now`. The caller applies `missing` and checks
/// the params.
Answer<PlannedBackfill> plan_backfill(const Dag& dag, const BackfillRequest& request, Time now);

}  // namespace dagward::engine
