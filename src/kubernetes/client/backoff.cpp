#include "kubernetes/client/backoff.hpp"

#include <random>
#include <utility>

namespace dagward::kubernetes {

Duration Backoff::next() {
  thread_local std::minstd_rand dice(std::random_device{}());
  const Duration whole = std::exchange(next_, std::min(2 * next_, longest_));
  return Duration(std::uniform_int_distribution(whole.count() / 2, whole.count())(dice));
}

}  // namespace dagward::kubernetes
