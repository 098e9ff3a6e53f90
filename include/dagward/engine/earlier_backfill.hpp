#pragma once

#include <vector>

#include "dagward/model/records.hpp"

namespace dagward::engine {

/// A stored backfill of the DAG that is to be backfilled with `--missing`. Runs that override a param cover no slot, so
/// only the stored runs tell where such a backfill has got to.
struct EarlierBackfill {
  BackfillRecord record;
  std::vector<Interval> succeeded;  ///< The intervals of its runs that have succeeded.
};

}  // namespace dagward::engine
