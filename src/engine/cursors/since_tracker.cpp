#include "engine/cursors/since_tracker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/definition/instances.hpp"

namespace dagward::engine {
namespace {

/// At most this many marks are kept for tasks and instances that the latest run did not have.
constexpr std::size_t kMostAbsentMarks = 10'000;

using Names = std::set<std::string>;

/// A shard has other data once the number of shards has changed, so that number is a part of its name.
std::string mark_name(const Dag& definition, const TaskRecord& task) {
  const int shards = task.part_of ? definition.tasks[*task.part_of].shards : 0;
  return shards > 0 ? fmt::format("{} of {}", task.id, shards) : task.id;
}

/// Returns `DAGWARD_SINCE` for a mark. If the mark is past the run's interval, or the run only repeats a slot, the run
/// gets at least its own interval.
Time since_for(const RunRecord& run, const Dag& definition, std::optional<Time> mark) {
  if (mark && *mark < run.interval_end && moves_since(run, definition)) return *mark;
  return std::min(mark.value_or(run.interval_start), run.interval_start);
}

/// Returns the ids of the tasks, and of the instances of the matrices whose values the file lists.
Names names_in(const Dag& definition) {
  Names names;
  for (const Task& task : definition.tasks) {
    names.insert(task.id);
    if (task.extras->matrix.empty() || is_made_at_run_time(task)) continue;
    each_instance(task.extras->matrix, [&](const std::string& part, const auto&) { names.insert(task.id + part); });
  }
  return names;
}

Names only_in(const Dag& one, const Dag& other) {
  Names names = names_in(one);
  for (const std::string& name : names_in(other)) names.erase(name);
  return names;
}

/// Forgets the oldest marks of tasks and instances that the run does not have, once there are too many.
bool forget_long_absent(std::map<std::string, Time>& marks, const Dag& definition, std::span<const EndedTask> tasks) {
  if (marks.size() <= kMostAbsentMarks) return false;
  Names present;
  for (const EndedTask& task : tasks) present.insert(mark_name(definition, *task.record));
  std::vector<std::pair<Time, std::string>> absent;
  for (const auto& [name, mark] : marks) {
    if (!present.contains(name)) absent.emplace_back(mark, name);
  }
  if (absent.size() <= kMostAbsentMarks) return false;
  std::ranges::sort(absent);
  absent.resize(absent.size() - kMostAbsentMarks);
  for (const auto& [mark, name] : absent) marks.erase(name);
  return true;
}

}  // namespace

bool moves_since(const RunRecord& run, const Dag& definition) {
  if (run.trigger == Trigger::Schedule) return true;
  return !run.parent && !run.backfill && !run.repeats_slot && definition.schedules.empty() &&
         !overrides_param(run.params, definition);
}

SinceTracker::SinceTracker(Context& context, DagRegistry& dags, std::vector<SinceMarks> stored)
    : context_(context), dags_(dags) {
  for (SinceMarks& each : stored) by_dag_[each.dag] = std::move(each.marks);
}

const SinceTracker::Marks& SinceTracker::marks_of(const std::string& dag) const {
  static const Marks none;
  const auto found = by_dag_.find(dag);
  return found == by_dag_.end() ? none : found->second;
}

std::optional<Time> SinceTracker::mark_of(const DagEntry& dag, const std::string& name) const {
  const Marks& marks = marks_of(dag.id());
  if (marks.empty()) return dag.record.since;
  auto found = marks.find(name);
  if (found == marks.end()) found = marks.find(std::string(family_of(name)));
  return found == marks.end() ? dag.record.since : found->second;
}

void SinceTracker::save(const std::string& dag) { context_.batch.save(SinceMarks{dag, marks_of(dag)}); }

void SinceTracker::set_first_mark(const DagEntry& dag, Time time) {
  if (!dag.record.since) dags_.update(dag, [&](DagRecord& record) { record.since = time; });
}

Time SinceTracker::since_of(const RunRecord& run, const Dag& definition) const {
  return since_for(run, definition, dags_.at(run.dag).record.since);
}

std::optional<Time> SinceTracker::since_of(const RunRecord& run, const Dag& definition, const TaskRecord& task,
                                           std::optional<Time> of_its_task) const {
  if (run.parent) return std::nullopt;
  const Marks& marks = marks_of(run.dag);
  std::optional<Time> since = of_its_task;
  // The tasks of one run agree on the time unless their marks differ, even if another run has ended meanwhile.
  if (const std::string name = marks.empty() ? "" : mark_name(definition, task);
      marks.contains(name) || (!of_its_task && marks.contains(std::string(family_of(name)))))
    since = since_for(run, definition, mark_of(dags_.at(run.dag), name));
  return run.since && since != run.since ? since : std::nullopt;
}

bool SinceTracker::has_passed(const RunRecord& run, const Dag& definition, const TaskRecord& task) const {
  return mark_of(dags_.at(run.dag), mark_name(definition, task)) > task.since.value_or(*run.since);
}

// Stores the present mark of each name, so that it stays behind when the DAG's mark moves on. Returns whether any mark
// was added.
bool SinceTracker::store_present_marks(const DagEntry& dag, const Names& names) {
  bool has_added = false;
  for (const std::string& name : names) {
    if (const auto mark = mark_of(dag, name)) has_added = by_dag_[dag.id()].emplace(name, *mark).second || has_added;
  }
  return has_added;
}

// Returns, for each of the run's records, where its mark is and where the mark belongs now.
std::vector<SinceTracker::Move> SinceTracker::moves_of(const RunRecord& run, const Dag& definition,
                                                       std::span<const EndedTask> tasks) const {
  const DagEntry& dag = dags_.at(run.dag);
  std::vector<Move> moves;
  moves.reserve(tasks.size());
  std::map<TaskIndex, Time> slowest_instance;
  for (const auto& [record, is_proven] : tasks) {
    const Time mark = mark_of(dag, mark_name(definition, *record)).value();
    // If the mark has been set back since the task read it, the task did not load the span in between, so the mark
    // stays.
    const bool passes = record->is_listed() && is_proven && record->since.value_or(*run.since) <= mark;
    const Time reached = moves.emplace_back(mark, passes ? std::max(mark, run.interval_end) : mark).to;
    if (!record->place) continue;
    Time& slowest = slowest_instance.try_emplace(record->spec(), reached).first->second;
    slowest = std::min(slowest, reached);
  }
  for (const auto& [task, reached] : slowest_instance) moves[task].to = std::max(moves[task].from, reached);
  return moves;
}

void SinceTracker::advance_marks(const RunRecord& run, const Dag& definition, std::span<const EndedTask> tasks) {
  const DagEntry& dag = dags_.at(run.dag);
  const Time end = run.interval_end;
  // Nothing can have loaded a span that lies in the future, whatever the clock said when the run was made.
  const bool is_in_future = end > context_.now.wall + kClockTolerance;
  if (!run.since || !dag.record.since || !moves_since(run, definition) || is_in_future) return;

  const std::vector<Move> moves = moves_of(run, definition, tasks);
  const Time least = std::ranges::min(std::span(moves).first(definition.tasks.size()), {}, &Move::to).to;
  const Time of_dag = std::max(*dag.record.since, least);

  const bool is_outdated = dag.definition && run.version != dag.record.version;
  const Names removed = is_outdated ? only_in(definition, *dag.definition) : Names();
  bool has_changed = is_outdated && store_present_marks(dag, only_in(*dag.definition, definition));
  Marks& marks = by_dag_[run.dag];
  for (const EndedTask& task : tasks) {
    const TaskRecord& record = *task.record;
    const auto [from, to] = moves[record.index];
    if ((record.part_of && !record.place) || (from >= end && to == from)) continue;
    const std::string name = mark_name(definition, record);
    // A mark that is left behind is stored even if it equals the mark that it would follow, since the next run may not
    // have this task.
    const bool follows = to >= end && to == (record.part_of ? moves[*record.part_of].to : of_dag);
    // An instance may have been left behind by a later run than this one, and then still owes that run's span.
    const bool may_owe_more = record.part_of && end < dag.record.last_interval_end && marks.contains(name);
    if (follows && !may_owe_more && !removed.contains(name)) {
      has_changed = marks.erase(name) > 0 || has_changed;
    } else {
      has_changed = marks.insert_or_assign(name, to).second || to != from || has_changed;
    }
  }
  if (forget_long_absent(marks, definition, tasks) || has_changed) save(run.dag);
  dags_.update(dag, [&](DagRecord& record) { record.since = of_dag; });
}

void SinceTracker::keep_removed(const DagEntry& dag, const Dag& earlier) {
  if (dag.record.since && store_present_marks(dag, only_in(earlier, *dag.definition))) save(dag.id());
}

void SinceTracker::rename(const DagRenamed& rename) {
  const DagEntry& from = dags_.at(rename.from);
  const DagEntry& to = dags_.at(rename.to);
  if (!from.record.since) return;
  const auto earlier = [](std::optional<Time> one, std::optional<Time> other) {
    return std::min(one.value_or(Time::max()), other.value_or(Time::max()));
  };
  Marks merged;
  for (const std::string& id : {rename.from, rename.to}) {
    for (const auto& [name, mark] : marks_of(id)) merged[name] = earlier(mark_of(from, name), mark_of(to, name));
  }
  dags_.update(to, [&](DagRecord& record) { record.since = earlier(from.record.since, record.since); });
  if (merged.empty()) return;
  by_dag_[rename.to] = std::move(merged);
  by_dag_.erase(rename.from);
  save(rename.to);
  save(rename.from);
}

void SinceTracker::set_back(const DagEntry& dag, Time time) {
  if (dag.record.since > time) dags_.update(dag, [&](DagRecord& record) { record.since = time; });
  for (auto& [name, mark] : by_dag_[dag.id()]) mark = std::min(mark, time);
  save(dag.id());
}

}  // namespace dagward::engine
