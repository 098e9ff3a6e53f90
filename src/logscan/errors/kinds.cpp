#include "logscan/errors/kinds.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "dagward/model/error_kinds.hpp"
#include "dagward/model/text.hpp"
#include "logscan/phrases.hpp"

namespace dagward::logscan {
namespace {

constexpr std::size_t kMostWords = 16;
constexpr std::size_t kLongestMarks = kLongestKind / 2;

/// Removes the quotes around a field that holds the message itself, and then all that is quoted or listed.
std::string without_values(std::string_view message) {
  static const RE2 field(R"(\b(?:msg|message|err|error|reason|detail)\x22?[=:] ?\x22((?:[^\x22\\]|\\.)*)\x22)");
  static const RE2 value(R"(\\?\x22[^\x22]*\x22|\B['`][^']*'\B|‘[^’]*’|“[^”]*”|\{[^{}]*\}|\([^()]*\)=\([^()]*\))"
                         R"(|\w+://\S+|[^\s:(\[]*[/@][^\s:]*|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b)");
  std::string text(message.substr(0, 2 * kLongestKind));
  RE2::GlobalReplace(&text, field, R"( \1 )");
  RE2::GlobalReplace(&text, value, " ");
  return text;
}

/// Moves each match from `text` to `marks`, as one word.
void take_marks(std::string& text, const RE2& pattern, std::set<std::string>& marks) {
  re2::StringPiece found;
  for (std::size_t from = 0; pattern.Match(text, from, text.size(), RE2::UNANCHORED, &found, 1);) {
    from = static_cast<std::size_t>(found.data() - text.data());
    std::string mark = lower_ascii({found.data(), found.size()});
    std::erase_if(mark, [](unsigned char byte) { return std::isalnum(byte) == 0; });
    marks.insert(std::move(mark));
    text.replace(from, found.size(), " ");
  }
}

/// A table or a module is part of the program, and not of its data, so an error about another one is news. Only the
/// letters count, which keeps the partitions of one table alike.
std::set<std::string> parts_of_program_in(std::string_view message) {
  static const RE2 part(R"((?i)(?:\b(?:relation|table|column|constraint|schema|module named|attribute) \\?[\x22'`])"
                        R"(|\bno such (?:table|column): )([\w.]+))");
  const std::string_view start = message.substr(0, 2 * kLongestKind);
  re2::StringPiece rest(start.data(), start.size());
  std::set<std::string> parts;
  for (std::string name; RE2::FindAndConsume(&rest, part, &name);) {
    std::erase_if(name, [](unsigned char byte) { return std::isalpha(byte) == 0; });
    if (!name.empty()) parts.insert(lower_ascii(name));
  }
  return parts;
}

bool is_in_word(unsigned char byte) {
  return byte >= 0x80 || std::isalnum(byte) != 0 || std::string_view("_.-=").contains(static_cast<char>(byte));
}

/// A word with a capital in the middle of a sentence is most likely the name of a person or a place.
bool is_name(std::string_view word, std::string_view before) {
  const auto is_small = [](unsigned char byte) { return std::islower(byte) != 0 || byte >= 0x80; };
  return word.size() > 1 && std::isupper(static_cast<unsigned char>(word[0])) != 0 &&
         is_small(static_cast<unsigned char>(word[1])) && !trim(before).empty() && !trim(before).ends_with(':') &&
         !trim(before).ends_with(']');
}

std::string wording_of(std::string_view text) {
  std::string wording;
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size() && count < kMostWords; ++at) {
    const std::size_t start = at;
    while (at < text.size() && is_in_word(static_cast<unsigned char>(text[at]))) ++at;
    std::string_view word = text.substr(start, at - start);
    word = word.substr(0, word.find('='));
    word = word.substr(0, word.find_last_not_of(".-") + 1);
    // Nearly every error has this word, which would make them look alike.
    if (word.size() < 2 || lower_ascii(word) == "error" ||
        word.find_first_of("0123456789.") != std::string_view::npos || is_name(word, text.substr(0, start)))
      continue;
    wording.append(count++ == 0 ? "" : " ").append(lower_ascii(word));
  }
  return wording;
}

}  // namespace

std::string kind_of(std::string_view message, std::string marks) {
  static const RE2 type(R"(\b[A-Z][A-Za-z]*(?:Error|Exception)\b|\b(?:[a-z]\w*\.)+[A-Z][A-Za-z]+(?::|$))"
                        R"(|\((?:[A-Z][a-z]+){2,}\)|\bErrno::\w+)");
  static const RE2 status(R"((?i)\b(?:returned|got|answered|responded with) [45]\d\d\b|\b(?:giving|gave) up\b)"
                          R"(|\bORA-\d+|\bSQLSTATE\W+\w{5}\b)");
  std::string text = without_values(message);
  std::set<std::string> found = parts_of_program_in(message);
  for (const RE2* pattern : {&type, &status, &reason_pattern()}) take_marks(text, *pattern, found);
  for (const std::string& mark : found) marks.append(marks.empty() ? "" : " ").append(mark);
  return storable(storable(marks, kLongestMarks) + kEndOfMarks + wording_of(text), kLongestKind);
}

std::string function_in(std::string_view frame) {
  static const RE2 function(R"(^[\s|]*(?:File .*, in ([A-Za-z_]\w*)$|at (?:\S*\.)?([A-Za-z_]+)[\w$]* ?\())");
  std::string python;
  std::string other;
  RE2::PartialMatch({frame.data(), frame.size()}, function, &python, &other);
  return python + other;
}

}  // namespace dagward::logscan
