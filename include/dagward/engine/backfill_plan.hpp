#pragma once

#include "dagward/model/views.hpp"

namespace dagward::engine {

/// The slots that a backfill covers, none of them later than `now`. It leaves `missing` and the params to the caller.
Answer<PlannedBackfill> plan_backfill(const Dag& dag, const BackfillRequest& request, Time now);

}  // namespace dagward::engine
