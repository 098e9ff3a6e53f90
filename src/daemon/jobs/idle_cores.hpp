#pragma once

#include <array>
#include <string_view>

#include "dagward/os/file.hpp"

namespace dagward::daemon {

/// Estimates how many of the machine's cores other work leaves free, such as a long task that computes.
class IdleCores {
 public:
  explicit IdleCores(int cores) : cores_(cores) {}

  /// Notes how many threads want a core at this moment.
  void sample();
  /// Takes the text of `/proc/loadavg`.
  void note(std::string_view load);
  /// A core counts as taken only if it was at each of the latest samples, since Dagward's own threads come and go.
  [[nodiscard]] int count() const;

 private:
  int cores_;
  os::Fd load_ = os::try_open("/proc/loadavg", O_RDONLY);
  std::array<int, 16> other_threads_{};
  std::size_t samples_ = 0;
};

}  // namespace dagward::daemon
