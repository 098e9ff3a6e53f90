#include "logscan/clues.hpp"

#include <algorithm>

#include "dagward/model/text.hpp"
#include "logscan/phrases.hpp"

namespace dagward::logscan {
namespace {

constexpr std::size_t kMostDetails = 3;

/// Whether the line after `at` is what the line at `at` announces.
bool announces(Lines lines, std::size_t at) {
  const std::string_view text = trim(lines[at].message);
  return text.ends_with(':') || text.ends_with(',') || text.ends_with("aborted!");
}

bool is_under(Lines lines, std::size_t at, std::size_t heading) {
  const std::string_view text = message_at(lines, at);
  return at < lines.size() && (indentation(text) > indentation(lines[heading].message) || text.starts_with("> "));
}

/// Returns the line that goes on with the clue after `at`, if there is one.
std::optional<std::size_t> next_detail(const Clue& clue, Lines lines, std::size_t at) {
  const bool is_announced = announces(lines, at);
  const std::size_t next = is_announced && trim(message_at(lines, at + 1)).empty() ? at + 2 : at + 1;
  if (next >= lines.size()) return std::nullopt;
  const JudgedLine& line = lines[next];
  if (line.verdict.weight == Weight::Filler || line.verdict.weight == Weight::Summary || is_advice(trim(line.message)))
    return std::nullopt;
  if (line.level != Level::None && line.level != lines[clue.line].level) return std::nullopt;
  if (is_announced) return next;
  if (clue.verdict.has_reason) return std::nullopt;
  // The message of an exception may have headings of its own, such as the name of each field that is wrong.
  const bool is_subheading =
      clue.form != Form::Message && is_under(lines, next + 1, next) && lines[next + 1].verdict.weight != Weight::Filler;
  return is_under(lines, next, clue.line) || is_subheading ? std::optional(next) : std::nullopt;
}

Weight weight_with_details(const Verdict& heading) {
  if (heading.level == Level::Warning || heading.weight == Weight::Hint)
    return heading.has_reason ? Weight::Vague : heading.weight;
  const bool is_error = heading.level == Level::Error || heading.weight == Weight::Summary || heading.has_reason;
  return is_error ? Weight::Specific : heading.weight;
}

}  // namespace

std::string_view message_at(Lines lines, std::size_t at) {
  return at < lines.size() ? lines[at].message : std::string_view();
}

void append_line(Clue& clue, std::string_view text) {
  // A cause is cut at its end, so a long start would push out the part that says most.
  const std::size_t room = kLongestCause - std::min(trim(text).size() + 2, kLongestCause * 2 / 3);
  const bool has_stop = clue.text.ends_with(':') || clue.text.ends_with(',') || clue.text.ends_with('.');
  clue.text = storable(clue.text, room).append(has_stop ? " " : ": ").append(trim(text));
}

void add_details(Clue& clue, Lines lines) {
  std::size_t at = clue.line;
  for (std::size_t count = 0; count < kMostDetails; ++count) {
    const auto next = next_detail(clue, lines, at);
    if (!next) return;
    const JudgedLine& detail = lines[at = *next];
    if (clue.verdict.weight == Weight::Summary && clue.form == Form::Message) {
      // An error below a summary is a clue of its own.
      if (detail.verdict.weight == Weight::Specific || detail.verdict.level == Level::Error) return;
      clue.line = at;
      clue.text = trim(detail.message);
    } else {
      append_line(clue, detail.message);
    }
    clue.verdict.has_reason |= detail.verdict.has_reason;
    clue.verdict.weight = weight_with_details(clue.verdict);
    // The details of a warning must not count as an error of their own.
    if (clue.verdict.level == Level::Warning) clue.last = at;
  }
}

std::optional<Clue> read_message(Lines lines, std::size_t at) {
  if (lines[at].verdict.weight < Weight::Summary) return std::nullopt;
  Clue clue{at, at, std::string(trim(lines[at].text)), lines[at].verdict};
  add_details(clue, lines);
  while (is_under(lines, clue.last + 1, at) && lines[clue.last + 1].verdict.weight == Weight::Ordinary) ++clue.last;
  return clue;
}

}  // namespace dagward::logscan
