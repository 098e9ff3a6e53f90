#pragma once

#include <random>

#include "dagward/model/definition/dag.hpp"

namespace dagward::test {

/// All of a simulation's chance, from one seed.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  std::uint64_t next() { return random_(); }
  int between(int least, int most) {
    return least + static_cast<int>(next() % static_cast<std::uint64_t>(most - least + 1));
  }
  bool percent(int chance) { return between(1, 100) <= chance; }
  Duration up_to(Duration most) { return Duration(1 + (next() % static_cast<std::uint64_t>(most.count()))); }

  template <Named E>
  E any() {
    return static_cast<E>(next() % names_of(E{}).size());
  }

  auto& among(auto& range) { return *std::next(std::begin(range), between(0, static_cast<int>(std::size(range)) - 1)); }

 private:
  std::mt19937_64 random_;
};

inline constexpr int kFatalCode = 77;
inline constexpr int kSkipCode = 9;
/// A value that every param allows, and that is the default of none.
inline constexpr const char* kOtherValue = "other";

Dag random_dag(Dice& dice, const std::string& id);

/// The DAG with one small change, such as an author makes to mend a run.
Dag edited_dag(Dice& dice, Dag dag);

/// Gives each task with `each` the instances of its source, as the checker of a file does.
Dag with_followers_settled(Dag dag);

}  // namespace dagward::test
