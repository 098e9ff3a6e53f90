#include "kubernetes/client/backoff.hpp"

#include <utility>

#include "dagward/os/machine.hpp"

namespace dagward::kubernetes {

Duration Backoff::next() {
  const Duration whole = std::exchange(next_, std::min(2 * next_, longest_));
  return whole - Duration(os::random_number() % static_cast<std::uint64_t>(whole.count() / 2 + 1));
}

}  // namespace dagward::kubernetes
