#include "dagward/model/definition/instances.hpp"

#include <fmt/core.h>

#include <algorithm>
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

/// Cuts the items of a valid JSON array, or the entries of an object, out of its text. Parsing them would turn `1.10`
/// into `1.1`.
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

std::string text_of(std::string_view raw) {
  return raw.starts_with('"') ? Json::parse(raw).get<std::string>() : std::string(raw);
}

/// Returns how an item appears in its instance's name. Cursors follow that name, so a map goes by a field that is meant
/// to stay the same, if it has one.
std::string label_of(const std::string& item) {
  const Fields fields = fields_of(item);
  std::string label;
  for (const std::string_view key : {"name", "id"}) {
    const auto found = std::ranges::find(fields, key, &Fields::value_type::first);
    if (found == fields.end()) continue;
    append_to_name(label, found->second);
    return label;
  }
  if (fields.empty()) append_to_name(label, item);
  for (const auto& field : fields) append_to_name(label += &field == fields.data() ? "" : ",", field.second);
  return label;
}

}  // namespace

bool is_made_at_run_time(const Task& task) {
  return std::ranges::any_of(task.extras->matrix, [](const Axis& axis) { return !axis.source.empty(); });
}

std::vector<Axis> axes_of(const Task& task) {
  if (task.shards == 0) return task.extras->matrix;
  std::vector<Axis> axes(1);
  for (int shard = 0; shard < task.shards; ++shard) axes.front().values.push_back(std::to_string(shard));
  return axes;
}

std::int64_t count_instances(const Task& task) {
  return task.shards > 0 ? task.shards : count_instances(task.extras->matrix);
}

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
  std::vector<std::vector<std::string>> labels(axes.size());
  for (std::size_t axis = 0; axis < axes.size(); ++axis)
    std::ranges::transform(axes[axis].values, std::back_inserter(labels[axis]), label_of);
  for (std::size_t place = 0; place < count; ++place) {
    std::string part;
    for (std::size_t axis = 0, stride = count; axis < axes.size(); ++axis) {
      stride /= axes[axis].values.size();
      const std::size_t item = place / stride % axes[axis].values.size();
      values[axis] = axes[axis].values[item];
      (part += axis == 0 ? '[' : ',') += labels[axis][item];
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
      std::string shown = label_of(value);
      if (value.size() > kLargestMapItem && shown.size() <= kLongestInstanceName) {
        return fmt::format("the item {} is over the limit of {} for a map", in_quotes(shown),
                           format_size(kLargestMapItem));
      }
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
  each_instance(axes, [&](const std::string& part, const std::vector<std::string>& values) {
    if (problem || parts.insert(part).second) return;
    problem = "two instances would be named " + in_quotes(task + part);
    if (std::ranges::any_of(values, [](const std::string& value) { return !fields_of(value).empty(); }))
      *problem += "; give each map a 'name' of its own";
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
    values.push_back(text_of(item));
    if (item == "null") return std::unexpected(fmt::format("its item {} is null", values.size()));
    const auto has_nul = [](const auto& field) { return field.first.contains('\0') || field.second.contains('\0'); };
    if (values.back().contains('\0') || std::ranges::any_of(fields_of(values.back()), has_nul))
      return std::unexpected(fmt::format("its item {} holds a NUL", values.size()));
  }
  return values;
}

Fields fields_of(std::string_view item) {
  if (!item.starts_with('{') || !item.ends_with('}') || item.contains('\0') || !Json::accept(item)) return {};
  Fields fields;
  for (const std::string_view entry : raw_items(item)) {
    std::size_t end = 1;
    while (entry[end] != '"') end += entry[end] == '\\' ? 2U : 1U;
    const std::string_view value = trim(entry.substr(entry.find(':', end) + 1));
    if (value != "null") fields.emplace_back(text_of(entry.substr(0, end + 1)), text_of(value));
  }
  return fields;
}

Result<std::string> matrix_value(std::span<const Axis> axes, std::span<const std::string> values,
                                 std::string_view name) {
  const std::string_view axis_name = name.substr(0, name.find('.'));
  const auto axis = static_cast<std::size_t>(std::ranges::find(axes, axis_name, &Axis::name) - axes.begin());
  if (axis >= std::min(axes.size(), values.size()))
    return std::unexpected(fmt::format("there is no matrix axis {}", in_quotes(axis_name)));
  if (axis_name == name) return values[axis];
  const std::string_view key = name.substr(axis_name.size() + 1);
  const Fields fields = fields_of(values[axis]);
  std::vector<std::string_view> known;
  for (const auto& [each, value] : fields) {
    if (each == key) return value;
    known.emplace_back(each);
  }
  return std::unexpected(fmt::format("the item {} of the axis {} {} {}{}", in_quotes(label_of(values[axis])), axis_name,
                                     fields.empty() ? "is no map, so it has no" : "has no", in_quotes(key),
                                     did_you_mean(key, known)));
}

std::string json_quoted(const std::string& text) { return json_text(text); }

}  // namespace dagward
