#pragma once

#include <map>
#include <utility>
#include <vector>

#include "dagward/worker/assignment.hpp"

namespace dagward::worker {

/// Leaves exactly the live attempts in the map. One that is there already keeps its state and its address, to which a
/// job that is being prepared may refer.
template <class State>
void keep_only_live(std::map<AttemptKey, State>& attempts, std::vector<Assignment> live) {
  auto earlier = std::exchange(attempts, {});
  for (Assignment& each : live) {
    const AttemptKey key = each.key;
    if (auto known = earlier.extract(key)) {
      attempts.insert(std::move(known));
    } else {
      attempts.emplace(key, State{std::move(each)});
    }
  }
}

}  // namespace dagward::worker
