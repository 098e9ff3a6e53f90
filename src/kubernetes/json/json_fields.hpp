#pragma once

// Reads objects that come from a cluster or from a user, in which any field may be missing or of another type. Include
// it from source files only.

#include <initializer_list>

#include "dagward/model/json.hpp"

namespace dagward::kubernetes {

using JsonPath = std::initializer_list<std::string_view>;

/// Returns null if there is no such field.
inline const Json& field_at(const Json& object, JsonPath path) {
  static const Json missing;
  const Json* field = &object;
  for (const std::string_view key : path) {
    const auto found = field->find(key);
    if (found == field->end()) return missing;
    field = &*found;
  }
  return *field;
}

inline std::string text_at(const Json& object, JsonPath path) {
  const Json& field = field_at(object, path);
  return field.is_string() ? field.get<std::string>() : "";
}

inline std::int64_t integer_at(const Json& object, JsonPath path) {
  const Json& field = field_at(object, path);
  return field.is_number_integer() ? field.get<std::int64_t>() : 0;
}

/// Returns the first item of the list whose `key` has this text, or null.
inline const Json& item_with(const Json& list, std::string_view key, std::string_view text) {
  for (const Json& item : list) {
    if (text_at(item, {key}) == text) return item;
  }
  static const Json missing;
  return missing;
}

}  // namespace dagward::kubernetes
