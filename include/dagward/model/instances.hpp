#pragma once

// The instances that `matrix` or `shards` makes of a task.

#include <functional>
#include <span>

#include "dagward/model/dag.hpp"

namespace dagward {

/// In one run. A task that does not fan out counts as one.
inline constexpr std::int64_t kMostInstances = 100'000;
inline constexpr std::size_t kLongestInstanceName = 512;

bool is_made_at_run_time(const Task& task);

/// The task's axes. `shards` is one, with the numbers as its values.
std::vector<Axis> axes_of(const Task& task);

/// 1 for a plain task; an axis that is not made yet counts as one value. It stops growing far above the limit.
std::int64_t count_instances(const Task& task);
std::int64_t count_instances(std::span<const Axis> axes);

/// `part` is what follows the task's id in the instance's name, such as `[api,arm64]`. The last axis changes fastest.
void each_instance(std::span<const Axis> axes,
                   const std::function<void(const std::string& part, const std::vector<std::string>& values)>& visit);

/// Why these axes cannot be the task's, in a run that has `others` instances besides; nothing if they can.
std::optional<std::string> instances_problem(const std::string& task, std::span<const Axis> axes, std::int64_t others);

/// `crawl` for `crawl[2]`, be it an instance or its cursor.
inline std::string_view family_of(std::string_view name) { return name.substr(0, name.find('[')); }

/// The items of a JSON array: a string's text, and anything else as it is written.
Result<std::vector<std::string>> parse_axis(std::string_view json);

/// A JSON string.
std::string json_quoted(const std::string& text);

}  // namespace dagward
