#pragma once

// The instances that `matrix` or `shards` makes of a task. A task with `each` has a copy of those keys of its source.

#include <functional>
#include <span>

#include "dagward/model/definition/dag.hpp"

namespace dagward {

/// The most instances that one run may have. A task that does not fan out counts as one.
inline constexpr std::int64_t kMostInstances = 100'000;
inline constexpr std::size_t kLongestInstanceName = 512;
inline constexpr std::size_t kLargestMapItem = 8 * kKiB;

bool is_made_at_run_time(const Task& task);

/// Whether the task only gathers its needs, and does no work of its own.
inline bool is_join(const Task& task) {
  return !task.has_command() && task.extras->approval.empty() && task.extras->call.empty();
}

/// Returns the task's axes. `shards` counts as one axis, whose values are the shard numbers.
std::vector<Axis> axes_of(const Task& task);

/// Returns how many instances the task has, which is 1 for a plain task. An axis that is made at run time counts as one
/// value. The count is capped far above `kMostInstances`, so it cannot overflow.
std::int64_t count_instances(const Task& task);
std::int64_t count_instances(std::span<const Axis> axes);

/// Calls `visit` for each combination of the axes' values, with the last axis changing fastest. `part` is what follows
/// the task's id in the instance's name, such as `[api,arm64]`.
void each_instance(std::span<const Axis> axes,
                   const std::function<void(const std::string& part, const std::vector<std::string>& values)>& visit);

/// Returns why the task cannot have these axes in a run that has `others` instances besides, or nothing if it can.
std::optional<std::string> instances_problem(const std::string& task, std::span<const Axis> axes, std::int64_t others);

/// Returns the name of an instance, or of an instance's cursor, without its brackets: `crawl` for `crawl[2]`.
inline std::string_view family_of(std::string_view name) { return name.substr(0, name.find('[')); }

/// Returns the items of a JSON array. A string gives its text, and any other item is kept as it was written.
Result<std::vector<std::string>> parse_axis(std::string_view json);

/// The keys and values of a matrix item that is a map, in the order in which they were written.
using Fields = std::vector<std::pair<std::string, std::string>>;

/// Returns the fields of an item that is a JSON object, and none for any other item. Values are read as `parse_axis`
/// reads items, and a `null` counts as no field.
Fields fields_of(std::string_view item);

/// Returns the value behind `AXIS` or `AXIS.FIELD` for the instance with these values.
Result<std::string> matrix_value(std::span<const Axis> axes, std::span<const std::string> values,
                                 std::string_view name);

/// Returns the text as a JSON string, with its quotes.
std::string json_quoted(const std::string& text);

}  // namespace dagward
