#include "dagward/engine/signature.hpp"

#include <algorithm>
#include <cctype>

#include "dagward/model/states.hpp"
#include "dagward/model/text.hpp"

namespace dagward::engine {
namespace {

constexpr auto kCalendarWords = names("mon", "tue", "wed", "thu", "fri", "sat", "sun", "jan", "feb", "mar", "apr",
                                      "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec", "am", "pm");
constexpr auto kStatusWords =
    names("http", "status", "code", "error", "httperror", "returned", "answered", "response", "got", "with");

bool is_in_word(unsigned char byte) { return byte >= 0x80 || byte == '_' || std::isalnum(byte) != 0; }
bool is_digit(unsigned char byte) { return std::isdigit(byte) != 0; }
bool is_listed(const auto& words, std::string_view word) {
  return std::ranges::find(words, lower_ascii(word)) != words.end();
}

bool is_status(std::string_view word, std::string_view before, std::string_view after) {
  if (word.size() != 3 || !std::ranges::all_of(word, is_digit) || (word[0] != '4' && word[0] != '5')) return false;
  return is_listed(kStatusWords, before) ||
         (after.size() > 2 && after[0] == ' ' && std::isupper(static_cast<unsigned char>(after[1])) != 0);
}

/// Whether the word is likely to differ from run to run, as a time or an id does. Short names with a digit, such as
/// `s3` and `utf8`, do not.
bool varies(std::string_view word) {
  const bool is_hex = word.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
  const auto digits = std::ranges::count_if(word, is_digit);
  if (digits == 0)
    return is_listed(kCalendarWords, word) || (is_hex && word.size() >= 8) ||
           (word.starts_with("tmp") && word.size() >= 10);
  return is_digit(static_cast<unsigned char>(word[0])) || is_hex || digits >= 2 || word.size() >= 6;
}

}  // namespace

std::string signature_of(std::string_view cause) {
  std::string signature;
  std::string_view before;
  bool after_variable = false;
  while (!cause.empty()) {
    const auto length = static_cast<std::size_t>(std::ranges::find_if_not(cause, is_in_word) - cause.begin());
    const std::string_view word = cause.substr(0, length);
    const std::string_view rest = cause.substr(length);
    // The parts of a UUID or of a temporary name need not have a digit each.
    const bool is_glued =
        (after_variable && word.size() == 4 && word.find_first_not_of("abcdefABCDEF") == std::string_view::npos) ||
        (before == "tmp" && word.size() == 10);
    after_variable = !word.empty() && !is_status(word, before, rest) && (is_glued || varies(word));
    if (!word.empty() && !after_variable) signature.append(word).push_back(' ');
    if (!word.empty()) before = word;
    cause = rest.substr(std::min<std::size_t>(1, rest.size()));
  }
  return signature;
}

}  // namespace dagward::engine
