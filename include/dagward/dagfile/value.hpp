#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dagward/dagfile/yaml.hpp"
#include "dagward/model/states.hpp"

namespace dagward::dagfile {

class Value;

/// A key that a map may have, and how its value is read into the target.
template <class Target>
struct Key {
  std::string_view name;
  void (*read)(const Value& value, Target& target);
  std::string_view shape;  ///< The name of the value's definition in the JSON Schema.
  std::string_view help;
};

/// Returns advice for an unknown key that comes from another tool or stands at the wrong level, or an empty text.
using KeyAdvice = std::string (*)(std::string_view key);

inline std::string no_advice(std::string_view) { return ""; }

/// A YAML node together with the key that it stands under. It refers to the source and the node, and owns neither. A
/// method that reads into `out` reports a value of the wrong shape to the source, and then leaves `out` unchanged.
class Value {
 public:
  Value(SourceFile& source, const Node& node, std::string_view key) : source_(&source), node_(&node), key_(key) {}

  [[nodiscard]] const Node& node() const { return *node_; }
  [[nodiscard]] SourceFile& source() const { return *source_; }
  void report(const std::string& message) const { node_->report(*source_, message); }

  /// Reports the mistake `'key' must WHAT`.
  void report_must(std::string_view what) const;

  bool text(std::string& out) const;
  bool nonempty_text(std::string& out) const;
  bool id(std::string& out) const;
  bool variable_name(std::string& out) const;
  bool boolean(bool& out) const;
  bool integer(int& out, int least, int most) const;
  bool duration(Duration& out, Duration least) const;
  void span(std::optional<Duration>& out) const;
  bool size(Bytes& out, Bytes least) const;

  template <Named E>
  bool choice(E& out) const {
    const auto index = choose(names_of(E{}));
    if (index) out = static_cast<E>(*index);
    return index.has_value();
  }

  /// Returns the items of a list. A bare value counts as a list of one, and a missing value as an empty list.
  [[nodiscard]] std::vector<Value> items() const;

  /// Reads each item with one of the readers above.
  void each(std::vector<std::string>& out, bool (Value::*read)(std::string&) const) const;

  /// Returns the entries of a map. A missing value counts as an empty map. `example` is an entry for the error to show.
  [[nodiscard]] std::span<const Entry> entries(std::string_view example) const;
  [[nodiscard]] Value key_of(const Entry& entry) const { return {*source_, *entry.key, key_}; }
  [[nodiscard]] Value value_of(const Entry& entry) const { return {*source_, *entry.value, entry.key->text}; }

  /// Reads a map whose keys must all be in the table.
  template <class Target>
  void keys(std::span<const Key<Target>> table, Target& target, std::string_view example,
            KeyAdvice advice = no_advice) const {
    for (const Entry& entry : entries(example)) {
      const auto known = std::ranges::find(table, entry.key->text, &Key<Target>::name);
      if (known != table.end()) {
        known->read(value_of(entry), target);
        continue;
      }
      std::vector<std::string_view> names;
      for (const Key<Target>& key : table) names.push_back(key.name);
      key_of(entry).report_unknown_key(names, advice);
    }
  }

 private:
  [[nodiscard]] std::optional<std::size_t> choose(std::span<const std::string_view> choices) const;
  void report_unknown_key(std::span<const std::string_view> known, KeyAdvice advice) const;

  template <class T>
  bool quantity(T& out, T least, Result<T> (*parse)(std::string_view), std::string (*format)(T)) const;

  SourceFile* source_;
  const Node* node_;
  std::string_view key_;
};

}  // namespace dagward::dagfile
