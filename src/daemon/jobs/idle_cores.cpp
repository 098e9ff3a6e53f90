#include "daemon/jobs/idle_cores.hpp"

#include <unistd.h>

#include <algorithm>

#include "dagward/model/text.hpp"

namespace dagward::daemon {

void IdleCores::sample() {
  std::array<char, 128> text{};
  const ssize_t size = ::pread(load_.get(), text.data(), text.size(), 0);
  if (size > 0) note({text.data(), static_cast<std::size_t>(size)});
}

// The number before the slash is that of the runnable threads, which include the one that reads it.
void IdleCores::note(std::string_view load) {
  const std::string_view before = load.substr(0, load.find('/'));
  const auto runnable = parse_integer(before.substr(before.rfind(' ') + 1)).value_or(1);
  other_threads_.at(samples_++ % other_threads_.size()) = std::max(static_cast<int>(runnable) - 1, 0);
}

int IdleCores::count() const { return cores_ - std::ranges::min(other_threads_); }

}  // namespace dagward::daemon
