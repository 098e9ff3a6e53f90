#pragma once

// What `dagward forecast` is asked, and what it finds.

#include "dagward/model/records.hpp"

namespace dagward {

/// No wait or full stretch is listed that is shorter than this, since the daemon's own steps are not played.
inline constexpr Duration kShortestDelay = 1s;

struct ForecastOptions {
  Duration span = 24h;
  Duration assumed = 1s;  ///< The duration of a task that has never succeeded.
};

/// A task or an instance in its DAG's last run. A DAG's last success counts as that, if it has had one.
struct LastRunTask {
  std::string dag;
  std::string id;
  int polls = 0;                 ///< How often it said "not yet".
  std::optional<Duration> took;  ///< It is unset unless its last attempt succeeded.
};

/// Something that a task or a run may have to wait for.
struct Constraint {
  enum class Kind : std::uint8_t { Workers, Pool, Memory, Pods, MaxActiveTasks, EarlierRuns, Upstream };

  Kind kind = Kind::Workers;
  std::string name;  ///< The name of the pool or of the upstream. It is empty for the other kinds.

  auto operator<=>(const Constraint&) const = default;
};
constexpr auto names_of(Constraint::Kind) {
  return names("workers", "pool", "memory", "pods", "max_active_tasks", "earlier_runs", "upstream");
}

/// A stretch of time in which a resource is used up, or has too little left for the task that is next.
struct FullStretch {
  Time from;
  Time to;
  std::int64_t most_waiting = 0;
};

/// The use of a resource in one step of the timeline.
struct UsePoint {
  double mean = 0;
  std::int64_t peak = 0;
  std::int64_t most_waiting = 0;
};

/// The workers, a pool, the memory budget or `max_pods`.
struct ResourceForecast {
  Constraint resource;
  std::int64_t size = 0;
  std::int64_t peak = 0;
  double mean = 0;
  Duration full_for{};
  std::vector<FullStretch> full;  ///< Those in which tasks wait come first, and among them the longest.
  std::vector<UsePoint> timeline;
};

struct RunForecast {
  std::string dag;
  std::optional<RunId> id;  ///< It is set if the run exists already.
  Trigger trigger = Trigger::Schedule;
  std::optional<Time> slot;
  RunState state = RunState::Queued;  ///< Its state when the forecast ends.
  std::optional<Time> started_at;
  std::optional<Time> ended_at;
};

/// The waits of one task with all its instances, or those of a DAG's runs for one kind of constraint.
struct WaitForecast {
  std::string dag;
  std::string task;  ///< It is empty for the waits of runs.
  std::int64_t count = 0;
  Duration total{};
  Duration longest{};

  // These describe the longest wait.
  Time from;
  bool is_unfinished = false;  ///< Whether it still goes on when the forecast ends.
  std::vector<Constraint> constraints;
};

/// Slots that are not covered at their `due`.
struct LateForecast {
  std::string dag;
  Time slot;  ///< The first of them.
  Time due_at;
  std::optional<Time> done_at;  ///< It is unset if they are not covered before the forecast ends.
  std::string cause;
};

/// The runs of one DAG that fail although no task's command does, as for a timeout.
struct FailureForecast {
  std::string dag;
  std::int64_t count = 0;
  Time first_at;
  std::string cause;  ///< That of the first.
};

/// Something that a forecast cannot know, and what it has played instead.
struct Assumption {
  enum class Kind : std::uint8_t {
    NoDaemon,
    Hold,
    SchedulesOff,
    UnknownDuration,
    Overdue,
    Approval,
    Poll,
    Matrix,
    Pod,
    Watch,
    Paused,
    Broken,
    Retired
  };

  struct Subject {
    std::string dag;
    std::string task;
    std::string detail;
  };

  Kind kind = Kind::NoDaemon;
  std::string text;
  std::vector<Subject> subjects;
};
constexpr auto names_of(Assumption::Kind) {
  return names("no_daemon", "hold", "schedules_off", "unknown_duration", "overdue", "approval", "poll", "matrix", "pod",
               "watch", "paused", "broken", "retired");
}

struct Forecast {
  Time from;
  Time to;
  Duration step{};  ///< The length of each point of a timeline. The last point may be shorter.
  std::int64_t attempts = 0;
  std::vector<ResourceForecast> resources;
  std::vector<RunForecast> runs;    ///< They are in the order in which they are made.
  std::vector<WaitForecast> waits;  ///< The longest comes first.
  std::vector<LateForecast> late;   ///< The earliest comes first, here and in the next two.
  std::vector<MissedSlots> missed;  ///< There is one for each DAG and reason, and slots within it may run.
  std::vector<FailureForecast> failures;
  std::vector<Assumption> assumptions;
  std::map<std::string, std::string> timezones;  ///< The zone of each DAG.
};

}  // namespace dagward
