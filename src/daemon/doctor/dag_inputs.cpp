#include "daemon/doctor/dag_inputs.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "daemon/watching/folder_reader.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

using enum Finding::Level;

constexpr Duration kHolidaysNotice = std::chrono::days(60);

void check_holidays(const std::vector<DagPtr>& dags, std::vector<Finding>& findings) {
  // For each last date and each file, the DAGs that use that list.
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> users;
  for (const DagPtr& dag : dags) {
    if (!dag->holidays.empty()) users[{dag->holidays.back(), dag->holidays_file}].push_back(dag->id);
  }
  const Time now = os::now().wall;
  for (const auto& [list, ids] : users) {
    const auto& [last, file] = list;
    const Time end = parse_time(last).value() + 24h;
    if (end > now + kHolidaysNotice) {
      if (list == users.begin()->first) findings.push_back({"holidays", Ok, "every list reaches " + last});
      return;
    }
    findings.push_back({"holidays", Warning,
                        fmt::format("those of {} {} on {}, and no later day is taken for a holiday", some_of(ids),
                                    end < now ? "ran out" : "run out", last),
                        "add the next dates to " + (file.empty() ? "'holidays'" : one_line(file, 4 * kKiB))});
  }
}

std::optional<Finding> find_watch_problem(const Dag& dag, worker::TaskAccount& tasks) {
  const std::string folder = os::Path(dag.watch).parent_path();
  if (const auto problem = FolderReader(dag.watch).access_problem()) {
    return Finding{"watch", Problem, fmt::format("{} sees no file: {}", dag.id, *problem),
                   "make or mount the folder, and give that user the rights 'r' and 'x' on it; or correct 'watch'"};
  }
  const bool has_usual_task =
      std::ranges::any_of(dag.tasks, [](const Task& task) { return task.extras->user.empty(); });
  if (!has_usual_task || tasks.may_use(folder, X_OK)) return std::nullopt;
  return Finding{"watch", Problem,
                 fmt::format("the tasks of {} cannot reach the files in {}", dag.id, one_line(folder, 4 * kKiB)),
                 "give the tasks' user the right 'x' on the folder, and 'r' on its files"};
}

void check_watched_folders(const std::vector<DagPtr>& dags, worker::TaskAccount& tasks,
                           std::vector<Finding>& findings) {
  const std::size_t before = findings.size();
  std::vector<std::string> ids;
  for (const DagPtr& dag : dags) {
    if (dag->watch.empty()) continue;
    ids.push_back(dag->id);
    if (auto problem = find_watch_problem(*dag, tasks)) findings.push_back(std::move(*problem));
  }
  if (!ids.empty() && findings.size() == before)
    findings.push_back({"watch", Ok, "the folders can be read, for " + some_of(ids)});
}

}  // namespace

void check_dag_inputs(const std::vector<DagPtr>& dags, worker::TaskAccount& tasks, std::vector<Finding>& findings) {
  check_holidays(dags, findings);
  check_watched_folders(dags, tasks, findings);
}

}  // namespace dagward::daemon
