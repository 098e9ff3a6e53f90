#pragma once

#include "dagward/model/answers/coverage_table.hpp"
#include "dagward/model/answers/dag_links.hpp"

namespace dagward::api {

/// Views of all DAGs at once. Calls block.
class FleetService {
 public:
  virtual ~FleetService() = default;

  /// Without a `dag`, it gives every DAG that is not retired. Without a `last_day`, the days end with the latest date
  /// that is today for one of those DAGs.
  virtual Answer<CoverageTable> coverage(const std::optional<std::string>& dag, std::optional<Date> last_day,
                                         std::chrono::days length) = 0;
  virtual Answer<DagLinks> links() = 0;
};

}  // namespace dagward::api
