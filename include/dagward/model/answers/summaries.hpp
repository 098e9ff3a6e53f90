#pragma once

// What the web page asks for: views whose size does not grow with a run's instances.

#include <set>

#include "dagward/model/answers/views.hpp"

namespace dagward {

inline constexpr std::size_t kMostOutlinedTasks = 1000;

struct TaskOutline {
  std::string id;
  std::vector<std::string> needs;
  bool fans_out = false;
};

/// The graph of a DAG's definition.
struct Outline {
  std::size_t task_count = 0;
  std::vector<TaskOutline> tasks;  ///< The first `kMostOutlinedTasks` tasks.
};
Outline outline_of(const Dag& dag);

using TaskCounts = std::array<std::int64_t, names_of(TaskState{}).size()>;

/// One task of a run, summed up over all of its instances.
struct TaskSummary {
  std::string id;
  TaskCounts counts{};
  std::optional<Time> started_at;
  std::optional<Time> ended_at;     ///< It is unset while an attempt runs.
  std::optional<Duration> longest;  ///< This and `peak_memory` are maxima over the instances' last attempts.
  std::optional<Bytes> peak_memory;
  std::map<std::string, double> outputs;  ///< The numeric outputs, summed over the instances.
  std::int64_t outputs_left_out = 0;      ///< How many more it has, in a run that has too many.
};

struct RunSummary {
  RunRecord record;
  TaskCounts counts{};
  std::vector<TaskSummary> tasks;  ///< The definition's first `kMostOutlinedTasks` tasks, in order.
};

struct RunGraph {
  RunSummary summary;
  std::shared_ptr<const Outline> outline;
  std::vector<Action> actions;
};

struct RunListEntry {
  RunId id = 0;
  RunState state = RunState::Queued;
  std::optional<Time> started_at;
  std::optional<Time> ended_at;
};

struct DagFilter {
  std::optional<std::set<std::string>> only;
  std::int64_t recent = 0;  ///< How many of each DAG's runs are wanted.
  Selectors selectors;
};

struct ListedDag {
  DagStatus status;
  std::optional<std::vector<RunListEntry>> recent;  ///< Newest first.
};

struct DagDetail {
  DagStatus status;
  std::optional<std::string> broken_source;  ///< The present text of the DAG's file, while the file has an error.
};

struct ListedMissedSlots {
  MissedSlots missed;
  std::optional<std::int64_t> gaps;  ///< How many of them are still gaps. It is unset if they are too many to count.
};

struct ListedIncident {
  Incident incident;
  bool is_acked = false;
  std::optional<Time> silenced_until;  ///< It is set while the incident is open and its DAG is silenced.
};

/// Selects one page of a list that is read newest first.
struct Paging {
  std::int64_t limit = 0;
  std::int64_t before = 0;  ///< Only rows with an id below this are wanted.
};

struct TaskFilter {
  RunId run = 0;
  std::optional<std::string> task;  ///< Selects the task with this id, or its instances.
  std::optional<TaskState> state;
  std::string search;
  std::int64_t offset = 0;
  std::int64_t limit = 0;
};

struct TaskView {
  TaskRecord record;
  std::vector<AttemptRecord> attempts;
};

struct TaskPage {
  std::int64_t total = 0;  ///< How many tasks pass the filter, on all pages.
  std::vector<TaskView> tasks;
};

struct LogStretch {
  LogAnswer log;
  Bytes offset = 0;  ///< The offset in the log at which the piece starts.
};

/// Tells the web page what has changed, so that it can read those things again.
struct ChangeNotice {
  bool all = false;  ///< Whether anything at all may have changed.
  std::set<std::string> dags;
  std::set<RunId> runs;
  bool incidents = false;

  /// Merges `more` into this notice. If the lists grow too long, `all` replaces them.
  void add(const ChangeNotice& more);
  bool operator==(const ChangeNotice&) const = default;
};

}  // namespace dagward
