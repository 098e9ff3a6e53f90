#pragma once

#include "dagward/model/answers/run_page.hpp"
#include "dagward/store/shared_connection.hpp"

namespace dagward::store {

/// What decides whether one task can be marked or run again.
struct TaskSurroundings {
  DagPtr definition;
  /// The records that the task waits for, and that have failed, were kept back by a failure or were cancelled.
  std::vector<TaskRecord> unmet_needs;
};

/// The queries of a run's page. It is safe to call from any thread. Calls block, and throw `Error`. They give nothing
/// if retention has removed the run meanwhile.
class RunPageQueries {
 public:
  explicit RunPageQueries(SharedConnection& connection) : connection_(connection) {}

  std::optional<RunPageDetails> details(const RunRecord& run);
  std::optional<TaskSurroundings> surroundings(const RunRecord& run, const TaskRecord& task);

 private:
  DagPtr definition(Connection& connection, VersionId version);

  SharedConnection& connection_;
  /// A large definition is slow to read. Only the thread that is using the connection may touch this cache.
  std::map<VersionId, DagPtr> definitions_;
};

}  // namespace dagward::store
