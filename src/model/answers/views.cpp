#include "dagward/model/answers/views.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "dagward/model/text.hpp"

namespace dagward {

Health DagStatus::health() const {
  const auto has = [&](IncidentKind kind) {
    return std::ranges::find(dag.open_incidents, kind) != dag.open_incidents.end();
  };
  const bool last_failed =
      recent.last_failure && (!recent.last_success || recent.last_failure->id > recent.last_success->id);
  if (!dag.record.error.empty()) return Health::Broken;
  if (has(IncidentKind::Failed) || last_failed) return Health::Failing;
  if (has(IncidentKind::Flapping)) return Health::Flapping;
  if (has(IncidentKind::Stale)) return Health::Stale;
  if (has(IncidentKind::Frozen)) return Health::Frozen;
  if (has(IncidentKind::Suspect)) return Health::Suspect;
  return recent.last_success ? Health::Ok : Health::New;
}

Answer<CursorView> find_cursor(const std::vector<CursorView>& cursors, const std::string& dag,
                               const std::string& name) {
  if (cursors.empty()) return refuse(Refusal::Kind::NotFound, in_quotes(dag) + " has no cursors");
  if (name.empty() && cursors.size() == 1) return cursors.front();
  if (const auto found = std::ranges::find(cursors, name, &CursorView::name); found != cursors.end()) return *found;
  std::vector<std::string_view> all;
  all.reserve(cursors.size());
  for (const CursorView& cursor : cursors) all.push_back(cursor.name);
  const std::string listed = one_line(fmt::to_string(fmt::join(all, ", ")));
  if (name.empty())
    return refuse(Refusal::Kind::Invalid, fmt::format("name one of the cursors of {}: {}", in_quotes(dag), listed));
  return refuse(Refusal::Kind::NotFound,
                fmt::format("{} has no cursor {}; it has: {}", in_quotes(dag), in_quotes(name), listed));
}

Answer<TaskIndex> find_task(const StoredRun& run, const std::string& id) {
  std::vector<std::string_view> all;
  for (const TaskRecord& task : run.tasks) {
    if (task.part_of && !task.place) continue;
    if (task.id == id) return task.index;
    all.push_back(task.id);
  }
  return refuse(Refusal::Kind::NotFound,
                fmt::format("run {} has no task {}{}", run.record.id, in_quotes(id), did_you_mean(id, all)));
}

std::vector<TaskIndex> listed_tasks(const StoredRun& run) {
  std::vector<TaskIndex> listed;
  for (const TaskRecord& task : run.tasks) {
    if (task.is_listed()) listed.push_back(task.index);
  }
  std::ranges::sort(listed, {},
                    [&](TaskIndex index) { return std::pair(run.tasks[index].spec(), run.tasks[index].place); });
  return listed;
}

std::unexpected<Refusal> refuse_whole_task(const StoredRun& run, TaskIndex task) {
  const TaskRecord* example = nullptr;
  for (const TaskRecord& each : run.tasks) {
    if (each.part_of != task || !each.place) continue;
    if (example == nullptr || (each.state == TaskState::Failed && example->state != TaskState::Failed)) example = &each;
  }
  return refuse(Refusal::Kind::Invalid, fmt::format("{} has {}; name one, such as {}", in_quotes(run.tasks[task].id),
                                                    count_of(run.tasks[task].instances, "instance"),
                                                    shell_word(example != nullptr ? example->id : "")));
}

}  // namespace dagward
