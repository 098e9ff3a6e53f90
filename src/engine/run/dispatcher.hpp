#pragma once

#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "dagward/engine/settings.hpp"
#include "dagward/engine/waiting_order.hpp"
#include "dagward/model/answers/views.hpp"

namespace dagward::engine {

/// The dispatcher treats `memory_budget` as a pool with this name. No pool can have this name.
inline const std::string kMemory = "(memory)";

/// `max_pods` is a pool too. No other pool can have this name.
inline const std::string kPods = "(pods)";

/// An amount of one resource: slots of a pool, or bytes of the memory budget.
struct Claim {
  std::string resource;
  std::int64_t size = 0;

  auto operator<=>(const Claim&) const = default;
};

/// What a task needs in order to start.
struct Demand {
  int priority = 0;
  bool yields = false;       ///< The task lets its DAG's other tasks go first, as a backfill's tasks do.
  bool cleans_up = false;    ///< The task may start under `Limits::start_cleanups`.
  bool needs_worker = true;  ///< It is false for a task that runs as a pod.
  /// Pools are sorted by name, and memory or a pod comes last. All tasks claim in this one order, so no two can
  /// deadlock.
  std::vector<Claim> claims;

  auto operator<=>(const Demand&) const = default;
};

/// Decides which ready task starts next, within `workers`, `max_active_tasks`, the pools, `memory_budget` and
/// `max_pods`.
///
/// A free worker goes to the highest priority, and then to the DAG with the fewest running tasks, so a wide DAG cannot
/// starve a narrow one. Each pool serves the tasks that wait for it in turn, so small claims cannot starve a large one.
/// Tasks that do not need a pool are not held up by it.
class Dispatcher {
  struct Queue;
  /// A position in a waiting order: the negated priority, the number of running tasks, and a ticket. The least goes
  /// first.
  using Turn = std::tuple<int, int, std::uint64_t>;

 public:
  /// The dispatcher's state for one DAG. The caller owns it, and must not move it while it has tasks.
  class DagQueues;

  /// Sets the DAG's `max_active_tasks`, where 0 is no limit.
  void set_limit(DagQueues& dag, int limit);

  void add_ready(DagQueues& dag, TaskKey task, const Demand& demand);
  /// Removes a task from the ready ones, and returns whether it was among them.
  bool remove_ready(DagQueues& dag, TaskKey task, const Demand& demand);

  /// Takes the next task out of the ready ones. The caller then calls `add_running`.
  std::optional<TaskKey> take_next(const Limits& limits);

  void add_running(DagQueues& dag, const Demand& demand);
  void remove_running(DagQueues& dag, const Demand& demand);

  [[nodiscard]] std::vector<WaitingTask> waiting_order() const;
  /// Puts the DAG's ready tasks with this demand last among those that wait for a worker, or for that claim. Doing so
  /// for each task of another dispatcher's `waiting_order` copies that order.
  void put_last(DagQueues& dag, const Demand& demand, std::optional<std::size_t> claim, const Limits& limits);

  [[nodiscard]] int running() const { return running_; }
  [[nodiscard]] int busy_workers() const { return busy_workers_; }
  [[nodiscard]] std::size_t ready() const { return ready_; }
  [[nodiscard]] PoolUse use_of(const std::string& resource, const Limits& limits) const;
  /// The resources that a task waits for.
  [[nodiscard]] const std::set<std::string>& contended() const { return contended_; }
  /// The task that gets the pool or the memory next.
  [[nodiscard]] std::optional<TaskKey> first_waiting(const std::string& resource) const;

 private:
  /// One DAG's ready tasks with one demand. Only the first of them ever waits for a pool.
  struct Queue {
    DagQueues* dag = nullptr;
    Demand demand;
    std::set<TaskKey> tasks;    ///< The oldest run goes first.
    std::size_t reserved = 0;   ///< How many of the claims are set aside for the first task.
    std::optional<Turn> waits;  ///< The queue's place among those that wait for the resource of its next claim.

    [[nodiscard]] auto rank() const { return std::tuple(-demand.priority, demand.yields, *tasks.begin()); }
  };

  /// The tasks that need a worker are kept apart from those that need none, which go on while every worker is busy.
  template <class T>
  struct ByWorker {
    T with;
    T without;

    T& of(const Demand& demand) { return demand.needs_worker ? with : without; }
  };

  /// A DAG's queues of one of those two kinds.
  struct OpenQueues {
    std::map<std::tuple<int, bool, TaskKey>, Queue*> open;  ///< The queues that wait for no pool.
    std::optional<Turn> turn;
  };
  using Turns = std::map<Turn, OpenQueues*>;

  struct Resource {
    std::int64_t used = 0;
    std::map<Turn, Queue*> waiting;
  };

  std::optional<TaskKey> take_cleanup(const Limits& limits);
  [[nodiscard]] Queue* next_queue(const Limits& limits) const;
  [[nodiscard]] bool has_worker_for(const Demand& demand, const Limits& limits) const {
    return !demand.needs_worker || busy_workers_ < limits.workers;
  }
  [[nodiscard]] bool fits(const Claim& claim, const Limits& limits) const;
  bool reserve_or_wait(Queue& queue, bool has_waited, const Limits& limits);
  void start_waiting(Queue& queue, Turn turn);
  void stop_waiting(Queue& queue);
  void give_back(Queue& queue);
  static void unlist(Queue& queue);
  void list(Queue& queue);
  void requeue(DagQueues& dag);
  void requeue(const DagQueues& dag, OpenQueues& queues, Turns& turns);

  int running_ = 0;
  int busy_workers_ = 0;
  std::size_t ready_ = 0;
  std::uint64_t ticket_ = 0;
  ByWorker<Turns> turns_;               ///< The DAGs that could start a task.
  std::map<TaskKey, Queue*> cleanups_;  ///< The ready tasks that clean up.
  std::map<std::string, Resource> resources_;
  std::set<std::string> contended_;  ///< The resources that someone waits for.
};

class Dispatcher::DagQueues {
  friend class Dispatcher;

  [[nodiscard]] bool has_room() const { return limit_ == 0 || running_ < limit_; }

  int limit_ = 0;
  int running_ = 0;
  std::map<Demand, Queue> queues_;
  ByWorker<OpenQueues> open_;
};

/// The size of a pool, the memory budget or `max_pods`. A pool that does not exist has the size 0.
std::int64_t capacity_of(const std::string& resource, const Limits& limits);

}  // namespace dagward::engine
