#include "since.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "clock.hpp"
#include "dagward/model/instances.hpp"
#include "work_done.hpp"

namespace dagward::engine {
namespace {

/// So many marks are kept for tasks and instances that the latest run did not have.
constexpr std::size_t kMostAbsentMarks = 10'000;

using Names = std::set<std::string>;

/// A shard has other data once the number of shards has changed, so that number is a part of its name.
std::string mark_name(const Dag& definition, const TaskRecord& task) {
  const int shards = task.part_of ? definition.tasks[*task.part_of].shards : 0;
  return shards > 0 ? fmt::format("{} of {}", task.id, shards) : task.id;
}

std::optional<Time> mark_of(const DagState& dag, const std::string& name) {
  if (dag.since_marks.empty()) return dag.record.since;
  auto found = dag.since_marks.find(name);
  if (found == dag.since_marks.end()) found = dag.since_marks.find(std::string(family_of(name)));
  return found == dag.since_marks.end() ? dag.record.since : found->second;
}

void save_marks(State& state, const DagState& dag) { state.ledger.save(SinceMarks{dag.record.id, dag.since_marks}); }

/// A run whose span has been passed already, or that only repeats a slot, gets at least its own interval.
Time since_for(const RunRecord& run, const Dag& definition, std::optional<Time> mark) {
  if (mark && *mark < run.interval_end && moves_since(run, definition)) return *mark;
  return std::min(mark.value_or(run.interval_start), run.interval_start);
}

/// The tasks, and the instances of matrices that the file fixes.
Names names_in(const Dag& definition) {
  Names names;
  for (const Task& task : definition.tasks) {
    names.insert(task.id);
    if (task.matrix.empty() || is_made_at_run_time(task)) continue;
    each_instance(task.matrix, [&](const std::string& part, const auto&) { names.insert(task.id + part); });
  }
  return names;
}

Names only_in(const Dag& one, const Dag& other) {
  Names names = names_in(one);
  for (const std::string& name : names_in(other)) names.erase(name);
  return names;
}

/// Stores the marks that these names have now, so that they stay behind when their DAG's mark moves on.
bool store_present_marks(DagState& dag, const Names& names) {
  const std::size_t before = dag.since_marks.size();
  for (const std::string& name : names) {
    if (const auto mark = mark_of(dag, name)) dag.since_marks.emplace(name, *mark);
  }
  return dag.since_marks.size() > before;
}

/// Forgets the oldest marks of what the run does not have, once there are too many.
bool forget_long_absent(DagState& dag, const Run& run) {
  if (dag.since_marks.size() <= kMostAbsentMarks) return false;
  Names present;
  for (const TaskProgress& task : run.tasks) present.insert(mark_name(*run.definition, task.record));
  std::vector<std::pair<Time, std::string>> absent;
  for (const auto& [name, mark] : dag.since_marks) {
    if (!present.contains(name)) absent.emplace_back(mark, name);
  }
  if (absent.size() <= kMostAbsentMarks) return false;
  std::ranges::sort(absent);
  absent.resize(absent.size() - kMostAbsentMarks);
  for (const auto& [mark, name] : absent) dag.since_marks.erase(name);
  return true;
}

struct Move {
  Time from;
  Time to;
};

/// For each of the run's records, where its mark is and where it belongs now.
std::vector<Move> moves_of(const Run& run, Time run_since, Time dag_since) {
  std::vector<Move> moves;
  moves.reserve(run.tasks.size());
  for (const TaskProgress& task : run.tasks) {
    const TaskRecord& record = task.record;
    const Time mark = mark_of(*run.dag, mark_name(*run.definition, record)).value_or(dag_since);
    // A mark that has been set back since the task read it has a span before it that the task did not load.
    const bool passes = record.is_listed() && is_proven(run, record.index) && record.since.value_or(run_since) <= mark;
    moves.push_back({mark, passes ? std::max(mark, run.record.interval_end) : mark});
  }
  for (const auto& [task, group] : run.groups) {
    const auto reached = [&](TaskIndex instance) { return moves[instance].to; };
    moves[task].to = std::max(moves[task].from, reached(std::ranges::min(group.instances, {}, reached)));
  }
  return moves;
}

}  // namespace

void count_since_from(State& state, DagState& dag, Time time) {
  if (dag.record.since) return;
  dag.record.since = time;
  state.ledger.save(dag.record);
}

bool moves_since(const RunRecord& run, const Dag& definition) {
  return run.trigger == Trigger::Schedule || (!run.backfill && definition.schedules.empty());
}

void fix_since(State& state, Run& run) {
  RunRecord& record = run.record;
  if (record.since) return;
  if (moves_since(record, *run.definition)) count_since_from(state, *run.dag, record.interval_start);
  record.since = since_for(record, *run.definition, run.dag->record.since);
  if (run.dag->since_marks.empty()) return;
  for (TaskProgress& task : run.tasks) {
    fix_since_of(*run.dag, record, *run.definition, task.record);
    if (task.record.since) state.ledger.save(task.record);
  }
}

void fix_since_of(const DagState& dag, const RunRecord& run, const Dag& definition, TaskRecord& task,
                  std::optional<Time> of_its_task) {
  const std::string name = mark_name(definition, task);
  const bool has_own_mark = dag.since_marks.contains(name) || dag.since_marks.contains(std::string(family_of(name)));
  // The tasks of one run agree on the time unless their marks differ, even if another run has ended meanwhile.
  task.since = dag.since_marks.contains(name) || (has_own_mark && !of_its_task)
                   ? since_for(run, definition, mark_of(dag, name))
                   : of_its_task;
  if (task.since == run.since || !run.since) task.since.reset();
}

void pass_span(State& state, const Run& run) {
  DagState& dag = *run.dag;
  const Time end = run.record.interval_end;
  // Nothing can have loaded a span that lies in the future, whatever the clock said when the run was made.
  const bool is_in_future = end > state.now.wall + kClockTolerance;
  if (!run.record.since || !dag.record.since || !moves_since(run.record, *run.definition) || is_in_future) return;

  const std::vector<Move> moves = moves_of(run, *run.record.since, *dag.record.since);
  const Time least = std::ranges::min(std::span(moves).first(run.definition->tasks.size()), {}, &Move::to).to;
  const Time of_dag = std::max(*dag.record.since, least);

  const bool is_outdated = dag.definition && run.record.version != dag.record.version;
  const Names removed = is_outdated ? only_in(*run.definition, *dag.definition) : Names();
  bool has_changed = is_outdated && store_present_marks(dag, only_in(*dag.definition, *run.definition));
  for (const TaskProgress& task : run.tasks) {
    const TaskRecord& record = task.record;
    const auto [from, to] = moves[record.index];
    if ((record.part_of && !record.place) || (from >= end && to == from)) continue;
    const std::string name = mark_name(*run.definition, record);
    // A mark that is left behind is stored even if it equals the one above it, as the next run may not have this task.
    if (to >= end && to == (record.part_of ? moves[*record.part_of].to : of_dag) && !removed.contains(name)) {
      has_changed = dag.since_marks.erase(name) > 0 || has_changed;
    } else {
      has_changed = dag.since_marks.insert_or_assign(name, to).second || to != from || has_changed;
    }
  }
  if (forget_long_absent(dag, run) || has_changed) save_marks(state, dag);
  if (std::exchange(dag.record.since, of_dag) != of_dag) state.ledger.save(dag.record);
}

void keep_since_of_removed(State& state, DagState& dag, const Dag& earlier) {
  if (dag.record.since && store_present_marks(dag, only_in(earlier, *dag.definition))) save_marks(state, dag);
}

void move_since(State& state, DagState& from, DagState& to) {
  to.record.last_interval_end = std::max(to.record.last_interval_end, from.record.last_interval_end);
  if (!from.record.since) return;
  const auto earlier = [](std::optional<Time> one, std::optional<Time> other) {
    return std::min(one.value_or(Time::max()), other.value_or(Time::max()));
  };
  std::map<std::string, Time> marks;
  for (const DagState* each : {&from, &to}) {
    for (const auto& [name, mark] : each->since_marks) marks[name] = earlier(mark_of(from, name), mark_of(to, name));
  }
  to.record.since = earlier(from.record.since, to.record.since);
  to.since_marks = std::move(marks);
  if (!to.since_marks.empty()) save_marks(state, to);
  if (!std::exchange(from.since_marks, {}).empty()) save_marks(state, from);
}

void set_since_back(State& state, DagState& dag, Time time) {
  if (dag.record.since > time) dag.record.since = time;
  for (auto& [name, mark] : dag.since_marks) mark = std::min(mark, time);
  state.ledger.save(dag.record);
  save_marks(state, dag);
}

}  // namespace dagward::engine
