#include "dagward/model/instances.hpp"

#include <fmt/core.h>

#include <unordered_set>

#include "dagward/model/json.hpp"
#include "dagward/model/text.hpp"

namespace dagward {
namespace {

/// A name goes on one line of tables, logs and alerts, so control characters are spelt out.
void append_to_name(std::string& name, std::string_view value) {
  for (const char each : value) {
    const auto byte = static_cast<unsigned char>(each);
    name += byte < ' ' || byte == 127 ? fmt::format("\\x{:02x}", byte) : std::string(1, each);
  }
}

/// Cuts the items of a valid JSON array out of its text. Parsing them would turn `1.10` into `1.1`.
std::vector<std::string_view> raw_items(std::string_view array) {
  std::vector<std::string_view> items;
  std::size_t start = 1;
  std::int64_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < array.size(); ++at) {
    const char each = array[at];
    if (in_string && each == '\\') ++at;
    if (each == '"') in_string = !in_string;
    if (in_string) continue;
    if (each == '[' || each == '{') ++depth;
    if (each == ']' || each == '}') --depth;
    if (depth == 0 || (depth == 1 && each == ',')) {
      if (const auto item = trim(array.substr(start, at - start)); !item.empty()) items.push_back(item);
      start = at + 1;
    }
  }
  return items;
}

}  // namespace

bool is_made_at_run_time(const Task& task) {
  return std::ranges::any_of(task.matrix, [](const Axis& axis) { return !axis.source.empty(); });
}

std::vector<Axis> axes_of(const Task& task) {
  if (task.shards == 0) return task.matrix;
  std::vector<Axis> axes(1);
  for (int shard = 0; shard < task.shards; ++shard) axes.front().values.push_back(std::to_string(shard));
  return axes;
}

std::int64_t count_instances(const Task& task) { return task.shards > 0 ? task.shards : count_instances(task.matrix); }

std::int64_t count_instances(std::span<const Axis> axes) {
  std::int64_t count = 1;
  for (const Axis& axis : axes) {
    if (axis.source.empty()) count = std::min(count * std::ssize(axis.values), kMostInstances * kMostInstances);
  }
  return count;
}

void each_instance(std::span<const Axis> axes,
                   const std::function<void(const std::string&, const std::vector<std::string>&)>& visit) {
  std::vector<std::string> values(axes.size());
  const auto count = static_cast<std::size_t>(count_instances(axes));
  for (std::size_t place = 0; place < count; ++place) {
    std::string part;
    for (std::size_t axis = 0, stride = count; axis < axes.size(); ++axis) {
      stride /= axes[axis].values.size();
      values[axis] = axes[axis].values[place / stride % axes[axis].values.size()];
      append_to_name(part += axis == 0 ? '[' : ',', values[axis]);
    }
    visit(part + ']', values);
  }
}

std::optional<std::string> instances_problem(const std::string& task, std::span<const Axis> axes, std::int64_t others) {
  const std::int64_t count = count_instances(axes);
  if (count + others > kMostInstances) {
    return fmt::format("{} has {}{}{}, which is over the limit of 100,000 task instances in a run", in_quotes(task),
                       count == kMostInstances * kMostInstances ? "more than " : "", count_of(count, "instance"),
                       others > 0 ? fmt::format(" beside {} of other tasks", others) : "");
  }
  if (count == 0) return std::nullopt;
  std::string longest = task;
  for (const Axis& axis : axes) {
    std::string widest;
    for (const std::string& value : axis.values) {
      std::string shown;
      append_to_name(shown, value);
      if (shown.size() > widest.size()) widest = std::move(shown);
    }
    longest += (longest.size() == task.size() ? '[' : ',') + widest;
  }
  if (longest.append("]").size() > kLongestInstanceName) {
    return fmt::format("the instance {} is over the limit of {} bytes for a name", in_quotes(longest),
                       kLongestInstanceName);
  }
  if (std::ranges::any_of(axes, [](const Axis& axis) { return !axis.source.empty(); })) return std::nullopt;
  std::optional<std::string> problem;
  std::unordered_set<std::string> parts;
  each_instance(axes, [&](const std::string& part, const std::vector<std::string>&) {
    if (!problem && !parts.insert(part).second) problem = "two instances would be named " + in_quotes(task + part);
  });
  return problem;
}

Result<std::vector<std::string>> parse_axis(std::string_view json) {
  json = trim(json);
  // The JSON library takes a NUL for the end of the text, and would not check what follows it.
  if (!json.starts_with('[') || json.contains('\0') || !Json::accept(json))
    return std::unexpected(fmt::format(R"(it is {}, and not a JSON array such as ["a","b"])", in_quotes(json)));
  std::vector<std::string> values;
  for (const std::string_view item : raw_items(json)) {
    values.push_back(item.starts_with('"') ? Json::parse(item).get<std::string>() : std::string(item));
    if (item == "null") return std::unexpected(fmt::format("its item {} is null", values.size()));
    if (values.back().contains('\0')) return std::unexpected(fmt::format("its item {} holds a NUL", values.size()));
  }
  return values;
}

std::string json_quoted(const std::string& text) { return json_text(text); }

}  // namespace dagward
