#pragma once

#include <algorithm>
#include <optional>

#include "dagward/model/time.hpp"

namespace dagward::kubernetes {

/// Compares times with the present, and remembers the nearest that is still to come. That is when the same questions
/// may get another answer.
class Deadlines {
 public:
  static constexpr SteadyTime kNever = SteadyTime::max();

  explicit Deadlines(SteadyTime now) : now_(now) {}

  bool has_passed(SteadyTime time) {
    if (time > now_) next_ = std::min(next_, time);
    return time <= now_;
  }
  bool has_passed(std::optional<SteadyTime> time) { return has_passed(time.value_or(kNever)); }

  [[nodiscard]] SteadyTime now() const { return now_; }
  [[nodiscard]] SteadyTime next() const { return next_; }

 private:
  SteadyTime now_;
  SteadyTime next_ = kNever;
};

}  // namespace dagward::kubernetes
