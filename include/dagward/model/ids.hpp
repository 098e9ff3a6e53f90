#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dagward {

using RunId = std::int64_t;
using VersionId = std::int64_t;

using BackfillId = std::int64_t;

/// A task's position in its DAG file, counted from 0. In a run, instances have the positions after the last task.
using TaskIndex = std::uint32_t;

struct TaskKey {
  RunId run = 0;
  TaskIndex task = 0;

  auto operator<=>(const TaskKey&) const = default;
};

struct AttemptKey {
  RunId run = 0;
  TaskIndex task = 0;
  int number = 0;

  auto operator<=>(const AttemptKey&) const = default;
};

inline constexpr std::size_t kLongestId = 128;

/// Returns why `text` cannot name a DAG, task, cursor or output, or nothing if it can.
std::optional<std::string> id_problem(std::string_view text);

/// Returns whether a shell could read a variable of this name.
bool is_variable_name(std::string_view text);

}  // namespace dagward
