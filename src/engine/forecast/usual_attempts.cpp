#include "engine/forecast/usual_attempts.hpp"

#include <algorithm>

#include "dagward/engine/usual_values.hpp"
#include "dagward/model/definition/instances.hpp"

namespace dagward::engine {

UsualAttempts::UsualAttempts(const TaskBaselines& baselines, const std::vector<LastRunTask>& last_runs)
    : baselines_(baselines) {
  std::map<std::pair<std::string, std::string>, std::vector<UsualAttempt>> instances;
  for (const LastRunTask& task : last_runs) {
    if (!task.took) continue;
    const UsualAttempt& attempt = last_run_[task.dag][task.id] = {task.took, task.polls};
    if (task.id.ends_with(']')) instances[{task.dag, std::string(family_of(task.id))}].push_back(attempt);
  }
  for (auto& [task, attempts] : instances) {
    const auto middle = attempts.begin() + (std::ssize(attempts) / 2);
    std::ranges::nth_element(attempts, middle, {}, &UsualAttempt::took);
    middle_instances_[task.first][task.second] = *middle;
  }
}

// A rename that the forecast itself deploys has not moved the stored runs.
const UsualAttempt* UsualAttempts::find(const Table& table, const Run& run, const std::string& id) {
  auto of_dag = table.find(run.record.dag);
  if (of_dag == table.end()) of_dag = table.find(run.dag->record.applied_renamed_from);
  if (of_dag == table.end()) return nullptr;
  const auto found = of_dag->second.find(id);
  return found == of_dag->second.end() ? nullptr : &found->second;
}

// Until a backfill has baselines of its own, those of the DAG's ordinary runs are the best guess.
std::optional<Duration> UsualAttempts::remembered(const RunRecord& run, const std::string& id) const {
  for (const Baseline* baseline : {baselines_.find(run, id), baselines_.find(run.dag, id)}) {
    if (baseline != nullptr && !baseline->seconds.empty())
      return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(median(baseline->seconds)));
  }
  return std::nullopt;
}

UsualAttempt UsualAttempts::work_out(const Run& run, TaskIndex task) const {
  const TaskRecord& record = run.tasks[task].record;
  const UsualAttempt* last = find(last_run_, run, record.id);
  if (last == nullptr && record.part_of) last = find(middle_instances_, run, run.spec(task).id);
  UsualAttempt usual = last != nullptr ? *last : UsualAttempt();
  // A baseline has its durations rounded down to whole seconds, so thousands of quick tasks would take no time at all.
  // The last run gives the fraction, unless it was unusual.
  if (const auto least = remembered(run.record, record.id); least && (usual.took < least || usual.took >= *least + 1s))
    usual.took = *least + 500ms;
  return usual;
}

const UsualAttempt& UsualAttempts::of(const Run& run, TaskIndex task) {
  Table& answers = loads_history(run.record) ? answers_for_history_ : answers_;
  const auto [answer, is_new] = answers[run.record.dag].try_emplace(run.tasks[task].record.id);
  if (is_new) answer->second = work_out(run, task);
  return answer->second;
}

}  // namespace dagward::engine
