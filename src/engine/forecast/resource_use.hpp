#pragma once

#include "dagward/model/answers/forecast.hpp"

namespace dagward::engine {

/// Follows the use of one limited resource through a forecast. The times that it is given must not go back.
class ResourceUse {
 public:
  /// Without a `step`, it keeps no timeline.
  ResourceUse(Constraint resource, std::int64_t size, Interval span, std::optional<Duration> step);

  [[nodiscard]] const Constraint& resource() const { return found_.resource; }

  /// A negative amount gives some of the resource back.
  void take(Time now, std::int64_t amount);
  /// Notes whether a task waits for more of the resource than is left, which makes it count as full.
  void set_contended(Time now, bool is_contended);
  /// Returns for how long the resource has been full in this stretch, which ends at the present.
  Duration full_within(Interval stretch);
  /// Counts a task as waiting for the resource. Waits may come in any order.
  void note_wait(Interval wait);

  ResourceForecast finish() &&;

 private:
  void advance(Time now);
  /// Calls `visit` with each point of the timeline that overlaps the stretch, and the share of it that does.
  void each_point(Interval stretch, const auto& visit);
  void count_waiting(Interval stretch, std::int64_t waiting);

  ResourceForecast found_;
  Interval span_;
  std::optional<Duration> step_;
  Time reached_;
  std::int64_t used_ = 0;
  bool is_contended_ = false;
  std::vector<Duration> full_before_;  ///< For each full stretch, the sum of the earlier ones.
  std::vector<std::pair<Time, int>> changes_of_waiting_;
};

}  // namespace dagward::engine
