#pragma once

#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "dagward/engine/engine.hpp"

namespace dagward::engine {

/// The name under which `memory_budget` stands among the pools. No id can be it.
inline const std::string kMemory = "(memory)";

struct Stake {
  std::string resource;
  std::int64_t size = 0;

  auto operator<=>(const Stake&) const = default;
};

/// What a task needs in order to start, beside a worker.
struct Demand {
  int priority = 0;
  bool yields = false;        ///< It lets its DAG's other tasks go first, as those of a backfill do.
  bool cleans_up = false;     ///< It may start under `Limits::start_cleanups`.
  std::vector<Stake> stakes;  ///< Pools by name and then memory. One order for all, so no two wait for each other.

  auto operator<=>(const Demand&) const = default;
};

/// Says which ready task starts next, within `workers`, `max_active_tasks`, the pools and `memory_budget`.
///
/// A free worker goes to the highest priority, and then to the DAG with the fewest running tasks, so a wide DAG cannot
/// starve a narrow one. Each pool serves those who wait for it in turn, so small claims cannot starve a large one.
/// Tasks that do not need it pass by.
class Dispatcher {
  struct Line;
  /// The least goes first.
  using Turn = std::tuple<int, int, std::uint64_t>;

 public:
  /// One DAG's part in dispatching. It must stay at its address while it has tasks.
  class Share;

  /// 0 is no limit.
  void set_limit(Share& share, int limit);

  void add_ready(Share& share, TaskKey task, const Demand& demand);
  /// Whether it was ready.
  bool remove_ready(Share& share, TaskKey task, const Demand& demand);

  /// Takes the next task out of the ready ones. The caller then calls `add_running`.
  std::optional<TaskKey> take_next(const Limits& limits);

  void add_running(Share& share, const Demand& demand);
  void remove_running(Share& share, const Demand& demand);

  [[nodiscard]] int running() const { return running_; }
  [[nodiscard]] std::size_t ready() const { return ready_; }
  [[nodiscard]] PoolUse use_of(const std::string& resource, const Limits& limits) const;
  /// The task that is next in turn for it.
  [[nodiscard]] std::optional<TaskKey> first_waiting(const std::string& resource) const;

 private:
  /// One DAG's ready tasks with one demand. Only the first of them ever waits for a pool.
  struct Line {
    Share* share = nullptr;
    Demand demand;
    std::set<TaskKey> tasks;    ///< The oldest run goes first.
    std::size_t reserved = 0;   ///< So many of the stakes are set aside for its first task.
    std::optional<Turn> waits;  ///< Its place among those who wait for the next one.

    [[nodiscard]] auto rank() const { return std::tuple(-demand.priority, demand.yields, *tasks.begin()); }
  };

  struct Resource {
    std::int64_t used = 0;
    std::map<Turn, Line*> waiting;
  };

  std::optional<TaskKey> take_cleanup(const Limits& limits);
  [[nodiscard]] Line* next_line(const Limits& limits) const;
  [[nodiscard]] bool fits(const Stake& stake, const Limits& limits) const;
  bool reserve_or_wait(Line& line, bool has_waited, const Limits& limits);
  void stop_waiting(Line& line);
  void give_back(Line& line);
  static void unlist(Line& line);
  void list(Line& line);
  void requeue(Share& share);

  int running_ = 0;
  std::size_t ready_ = 0;
  std::uint64_t ticket_ = 0;
  std::map<Turn, Share*> turns_;       ///< Shares that could start a task.
  std::map<TaskKey, Line*> cleanups_;  ///< The ready tasks that clean up.
  std::map<std::string, Resource> resources_;
  std::set<std::string> contended_;  ///< The resources that someone waits for.
};

class Dispatcher::Share {
  friend class Dispatcher;

  [[nodiscard]] bool has_room() const { return limit_ == 0 || running_ < limit_; }

  int limit_ = 0;
  int running_ = 0;
  std::map<Demand, Line> lines_;
  std::map<std::tuple<int, bool, TaskKey>, Line*> open_;  ///< The lines that wait for no pool.
  std::optional<Turn> turn_;
};

/// A pool that does not exist has none.
std::int64_t capacity_of(const std::string& resource, const Limits& limits);

}  // namespace dagward::engine
