#pragma once

// Reads JSON that another program has written, without throwing at a value of the wrong type.

#include "dagward/model/json.hpp"

namespace dagward::kubernetes {

/// Returns null if there is no such member.
inline const Json& member_in(const Json& object, const char* key) {
  static const Json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

/// Returns an empty text if there is no such member, or if it is no text.
inline std::string text_in(const Json& object, const char* key) {
  const Json& value = member_in(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

}  // namespace dagward::kubernetes
