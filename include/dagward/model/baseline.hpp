#pragma once

#include <map>
#include <string>
#include <vector>

#include "dagward/model/states.hpp"
#include "dagward/model/time.hpp"

namespace dagward {

struct OutputHistory {
  std::vector<double> values;  ///< The last ten values that were numbers.
  std::string latest;          ///< The latest value, shortened. `checksum` covers the whole value.
  std::uint64_t checksum = 0;
  Time unchanged_since;

  bool operator==(const OutputHistory&) const = default;
};

enum class Standing : std::uint8_t {
  Usual,       ///< The task had it in its first successes, and has kept having it.
  Accepted,    ///< A person has said that it is normal.
  Suspect,     ///< It has been reported, and no success has been without it since.
  Occasional,  ///< It has come and gone, and is reported only if it comes back to stay.
};
constexpr auto names_of(Standing) { return names("usual", "accepted", "suspect", "occasional"); }

/// Something in a success that may show undone work: a kind of error in its log, or an output that is 0 or missing.
/// The counts stop at small limits, so that a steady task's symptoms stop changing and cost no writes.
struct Symptom {
  std::string kind;  ///< The kind of the error, or the name of the output.
  Standing standing = Standing::Usual;
  int reports = 0;   ///< How many times it has become suspect.
  int streak = 0;    ///< While it is occasional, how many of the latest successes in a row have had it.
  int absences = 0;  ///< How many of the latest successes in a row have not had it.
  Time absent_since;

  bool operator==(const Symptom&) const = default;
};

/// What a task's successes are like, against which a new one may be `suspect`.
struct Habits {
  /// The errors of all instances are kept with their task. `successes` counts the first few runs whose logs were read.
  int successes = 0;
  std::vector<Symptom> errors;
  /// Each instance has its own outputs. `numbers` counts the first few successes in which each was a number.
  std::map<std::string, int> numbers;
  std::vector<Symptom> empty_outputs;

  bool operator==(const Habits&) const = default;
};

/// What is usual for a task, from its last successes. It outlives the runs that it comes from.
struct Baseline {
  std::string dag;
  std::string task;
  std::vector<double> seconds;
  std::map<std::string, OutputHistory> outputs;  ///< The history of each output that is under `expect`.
  /// For a matrix that is made at run time, the latest instances, each in the form `[a,b]`.
  std::vector<std::string> parts;
  Habits habits;

  bool operator==(const Baseline&) const = default;
};

}  // namespace dagward
