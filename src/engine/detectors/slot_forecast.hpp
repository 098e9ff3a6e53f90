#pragma once

#include "engine/scheduling/upstream_check.hpp"

namespace dagward::engine {

/// When a slot's work will be done if everything takes its usual time.
struct ExpectedEnd {
  Time not_before;   ///< This follows from the slots that are yet to come, and from the tasks that are running.
  Duration to_go{};  ///< The longest chain of work that has not begun, which is put off as time passes.

  [[nodiscard]] Time as_of(Time now) const { return std::max(not_before, now + to_go); }
};

/// Works out when a stretch of a DAG's time will be covered, from the usual durations of its tasks and of its
/// upstreams'. A task that has no usual duration yet counts as taking no time. One forecast is for one moment.
class SlotForecast {
 public:
  SlotForecast(const Context& context, const DagGraph& graph, const Coverage& coverage, const ActiveRuns& runs,
               const TaskBaselines& baselines)
      : context_(context), graph_(graph), coverage_(coverage), runs_(runs), baselines_(baselines) {}

  ExpectedEnd end_of(const DagEntry& dag, Interval stretch);

  /// The DAGs that the forecasts so far have depended on.
  [[nodiscard]] const std::set<std::string>& consulted() const { return consulted_; }
  /// The earliest slot among those that the forecasts so far have depended on.
  [[nodiscard]] Time first_work() const { return first_work_; }

 private:
  [[nodiscard]] ExpectedEnd after_task(ExpectedEnd start, const RunRecord& record, const Task& spec) const;
  [[nodiscard]] ExpectedEnd after_task(ExpectedEnd start, const Run& run, TaskIndex task) const;
  [[nodiscard]] Duration side_by_side(const Task& spec, const std::vector<Duration>& instances) const;
  [[nodiscard]] ExpectedEnd after_run(ExpectedEnd start, const DagEntry& dag, const Run* run) const;

  const Context& context_;
  const DagGraph& graph_;
  const Coverage& coverage_;
  const ActiveRuns& runs_;
  const TaskBaselines& baselines_;
  std::map<std::pair<std::string, Time>, ExpectedEnd> known_;
  std::set<std::string> consulted_;
  Time first_work_ = Time::max();
};

/// Returns the running run that stands for the DAG's slot, or null.
const Run* running_run_of_slot(const ActiveRuns& runs, const DagEntry& dag, Time slot);

}  // namespace dagward::engine
