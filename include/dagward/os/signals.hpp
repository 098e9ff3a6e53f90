#pragma once

#include <initializer_list>
#include <optional>

#include "dagward/os/file.hpp"

namespace dagward::os {

/// Turns signals into a readable descriptor. Make it before any thread, since threads inherit the signal mask.
class Signals {
 public:
  Signals(std::initializer_list<int> signals);

  [[nodiscard]] int fd() const { return fd_.get(); }
  std::optional<int> take();

 private:
  Fd fd_;
};

/// Lets one thread wake another that is in `poll`.
class Wakeup {
 public:
  Wakeup();

  [[nodiscard]] int fd() const { return fd_.get(); }
  void raise() const;
  void clear() const;

 private:
  Fd fd_;
};

/// Returns the milliseconds to pass to `poll` so that it times out no sooner than `deadline`, or never if there is
/// none.
int poll_timeout(std::optional<SteadyTime> deadline);

}  // namespace dagward::os
