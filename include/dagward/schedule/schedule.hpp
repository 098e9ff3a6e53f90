#pragma once

#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "dagward/model/dag.hpp"
#include "dagward/schedule/cron.hpp"

namespace dagward::schedule {

/// The slots of a DAG: every instant at which any of its rules fires. Slots fall on whole seconds.
class Schedule {
 public:
  /// Each rule is five cron fields, a nickname such as `@daily`, or `every DURATION`.
  static Result<Schedule> parse(std::span<const std::string> rules, const Zone& zone);

  /// Returns the slots of a DAG that has a schedule. It fails if the DAG's zone is not on this machine.
  static Result<Schedule> of(const Dag& dag);

  /// The first slot later than `after`.
  [[nodiscard]] std::optional<Time> next(Time after) const;

  /// The last slot that is not later than `until`.
  [[nodiscard]] std::optional<Time> latest(Time until) const;

  /// The slot before `slot`.
  [[nodiscard]] std::optional<Time> previous(Time slot) const { return latest(slot - 1s); }

  /// Returns how many slots there are from `first` to `last`, or nothing if they are too many to count quickly.
  [[nodiscard]] std::optional<std::int64_t> count(Time first, Time last) const;

  [[nodiscard]] const Zone& zone() const { return zone_; }

 private:
  using Rule = std::variant<Cron, Duration>;

  static Result<Rule> parse_rule(std::string_view text);

  std::vector<Rule> rules_;
  Zone zone_;
};

}  // namespace dagward::schedule
