#pragma once

#include "dagward/model/time.hpp"

namespace dagward::kubernetes {

/// Gives pauses that double from `first` up to `longest`. Each is cut by up to a half at random, so that calls that
/// failed together are not made again together.
class Backoff {
 public:
  explicit Backoff(Duration first = 250ms, Duration longest = 10s) : first_(first), longest_(longest), next_(first) {}

  Duration next();
  void reset() { next_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration next_;
};

}  // namespace dagward::kubernetes
