#pragma once

#include <utf8proc.h>

#include <string_view>

namespace dagward {

struct Character {
  utf8proc_int32_t code = -1;  ///< Negative for a byte that is not UTF-8.
  std::string_view bytes;
};

/// Removes the first character from `text`, which must not be empty, and returns it.
inline Character take_character(std::string_view& text) {
  Character character;
  const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       static_cast<utf8proc_ssize_t>(text.size()), &character.code);
  character.bytes = text.substr(0, length > 0 ? static_cast<std::size_t>(length) : 1);
  text.remove_prefix(character.bytes.size());
  return character;
}

}  // namespace dagward
