#pragma once

#include "engine/catalog/dag_registry.hpp"
#include "engine/core/due_times.hpp"
#include "engine/coverage/coverage.hpp"
#include "engine/run/active_runs.hpp"

namespace dagward::engine {

/// Decides which slots run and which are missed. A DAG's `slot_mark` passes each slot exactly once, in one of those
/// ways or while schedules are off.
///
/// The slots that pass while schedules are off are `Awaited` in the coverage, which is neither done nor a gap. They
/// become gaps once schedules are on again, whether that is by a reload or by a restart.
class SlotScheduler {
 public:
  SlotScheduler(Context& context, DagRegistry& dags, SinceTracker& since, Coverage& coverage, const ActiveRuns& runs)
      : context_(context), dags_(dags), since_(since), coverage_(coverage), runs_(runs) {}

  /// Gives the slot that should run now that the DAG has room, if there is one, and counts it as run.
  std::optional<Time> take(const DagEntry& dag);
  /// Records the due slots that will never run, such as those that `catchup` leaves out. Call it once the DAG can start
  /// no further run.
  void miss_late(const DagEntry& dag);
  /// Records as missed each slot of this schedule that is due, and goes on from the present.
  void miss_all_due(const DagEntry& dag, const std::optional<schedule::Schedule>& schedule, MissReason reason);
  /// Like `miss_all_due` for a schedule that the DAG may no longer have. The time from that schedule's last slot to the
  /// start of the new one's first interval is in no run's interval, so it is a gap too.
  void leave_schedule(const DagEntry& dag, const std::optional<schedule::Schedule>& earlier, MissReason reason);
  /// Lets the due slots pass, as schedules are off or have been until now.
  void pass_over_due(const DagEntry& dag);
  /// If schedules are on, makes gaps of the slots that have passed while they were off.
  void make_gaps_of_passed(const DagEntry& dag);
  /// Returns when the DAG next has a slot to run or to record.
  [[nodiscard]] std::optional<Time> next_look(const DagEntry& dag) const;
  /// Makes the DAG's next missed slots start a range of their own.
  void forget_missed(const std::string& dag) { last_missed_.erase(dag); }

 private:
  void pass_over(const DagEntry& dag, const schedule::Schedule& schedule);
  void move_mark(const DagEntry& dag, Time mark);
  void miss_until(const DagEntry& dag, const schedule::Schedule& schedule, Time until, MissReason reason);
  std::optional<Time> miss_all_but_newest(const DagEntry& dag);

  Context& context_;
  DagRegistry& dags_;
  SinceTracker& since_;
  Coverage& coverage_;
  const ActiveRuns& runs_;
  std::map<std::string, MissedSlots> last_missed_;  ///< A range grows while slots go on being missed for one reason.
};

/// The DAG's next slot in the future. It gives nothing if the DAG is paused or retired or has no schedule, or if
/// schedules are off.
std::optional<Time> next_slot(const DagEntry& dag, const Limits& limits, Time now);

}  // namespace dagward::engine
