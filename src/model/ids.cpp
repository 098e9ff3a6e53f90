#include "dagward/model/ids.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/text.hpp"
#include "model/characters.hpp"

namespace dagward {
namespace {

bool fits_id(utf8proc_int32_t code) {
  if (code == '_' || code == '-' || code == '.') return true;
  if (code < 0) return false;
  // These categories are the letters, the marks that many scripts spell with, and the digits.
  const utf8proc_category_t category = utf8proc_category(code);
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ND;
}

}  // namespace

std::optional<std::string> id_problem(std::string_view text) {
  if (text.empty()) return "it is empty";
  if (text.front() == '.' || text.front() == '-') return fmt::format("it starts with '{}'", text.front());
  for (std::size_t count = 1; !text.empty(); ++count) {
    if (count > kLongestId) return fmt::format("it is over the limit of {} characters", kLongestId);
    const Character character = take_character(text);
    if (fits_id(character.code)) continue;
    const std::string shown = character.code == ' '                          ? "a space"
                              : character.code > ' ' && character.code < 127 ? in_quotes(character.bytes)
                              : character.code < 0                           ? "a byte that is not UTF-8"
                                                   : fmt::format("the character U+{:04X}", character.code);
    return fmt::format("it holds {}; use letters, digits, '_', '-' and '.'", shown);
  }
  return std::nullopt;
}

bool is_variable_name(std::string_view text) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto fits = [&](char c) { return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  return !text.empty() && !is_digit(text.front()) && std::ranges::all_of(text, fits);
}

}  // namespace dagward
