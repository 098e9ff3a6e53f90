#pragma once

#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "dagward/model/definition/dag.hpp"
#include "dagward/schedule/cron.hpp"

namespace dagward::schedule {

/// The slots of a DAG: every instant at which any of its rules fires, except on its holidays. Slots fall on whole
/// seconds.
class Schedule {
 public:
  /// Each rule is five cron fields, a nickname such as `@daily`, or `every DURATION`. Each holiday is a date in the
  /// zone, in the form 2026-01-31.
  static Result<Schedule> parse(std::span<const std::string> rules, const Zone& zone,
                                std::span<const std::string> holidays = {});

  /// Returns the slots of a DAG that has a schedule. It fails if the DAG's zone is not on this machine.
  static Result<Schedule> of(const Dag& dag);

  /// The first slot later than `after`.
  [[nodiscard]] std::optional<Time> next(Time after) const;

  /// The last slot that is not later than `until`.
  [[nodiscard]] std::optional<Time> latest(Time until) const;

  /// The slot before `slot`.
  [[nodiscard]] std::optional<Time> previous(Time slot) const { return latest(slot - 1s); }

  /// Returns how many slots there are from `first` to `last`, both included. It returns nothing if they cannot be
  /// counted quickly, as for a long range of a list of rules that has an `every`.
  [[nodiscard]] std::optional<std::int64_t> count(Time first, Time last) const;

  [[nodiscard]] const Zone& zone() const { return zone_; }

 private:
  using Rule = std::variant<Cron, Duration>;

  static Result<Rule> parse_rule(std::string_view text);

  [[nodiscard]] std::optional<Time> next_firing(Time after) const;
  [[nodiscard]] cctz::civil_day day_of(Time time) const;
  [[nodiscard]] Time start_of(cctz::civil_day day) const;

  // These are in slot_count.cpp.
  [[nodiscard]] std::int64_t count_one_by_one(Time first, Time last, std::int64_t most) const;
  [[nodiscard]] std::int64_t count_multiples(Time first, Time last) const;
  [[nodiscard]] std::int64_t count_by_days(Time first, Time last) const;
  [[nodiscard]] std::int64_t count_on_plain_day(cctz::civil_day day) const;

  std::vector<Rule> rules_;
  Holidays holidays_;
  Zone zone_;
};

}  // namespace dagward::schedule
