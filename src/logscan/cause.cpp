#include "dagward/logscan/cause.hpp"

#include <algorithm>

#include "dagward/model/text.hpp"
#include "logscan/choice.hpp"
#include "logscan/excerpt.hpp"
#include "logscan/phrases.hpp"

namespace dagward::logscan {
namespace {

constexpr std::size_t kTailSize = 128 * 1024UL;

std::string_view last_bytes(std::string_view bytes) {
  return bytes.substr(bytes.size() - std::min(bytes.size(), kTailSize));
}

std::vector<JudgedLine> judged_lines(std::string_view log) {
  std::vector<JudgedLine> lines;
  for (Line& line : read_lines(last_bytes(log))) {
    Verdict verdict = judge(line);
    lines.push_back({std::move(line), std::move(verdict)});
  }
  return lines;
}

/// A program that gives up has often just said why, in words that do not read like an error.
std::string with_line_before(const Clue& summary, Lines lines) {
  if (summary.form != Form::Message || summary.line == 0) return summary.text;
  const JudgedLine& before = lines[summary.line - 1];
  if (before.verdict.weight != Weight::Ordinary || before.level == Level::Info || is_progress(trim(before.message)))
    return summary.text;
  Clue joined{.text = std::string(trim(before.text))};
  append_line(joined, summary.text);
  return joined.text;
}

}  // namespace

void Tail::append(std::string_view bytes) {
  if (bytes.size() >= kTailSize) bytes_.clear();
  if (bytes_.size() > 2 * kTailSize) bytes_.erase(0, bytes_.size() - kTailSize);
  bytes_.append(last_bytes(bytes));
}

std::string_view Tail::text() const { return last_bytes(bytes_); }

Cause find_cause(std::string_view log) {
  const std::vector<JudgedLine> lines = judged_lines(log);
  if (const auto choice = choose_clue(lines)) {
    const Clue& clue = choice->clue;
    const bool is_error = clue.verdict.weight != Weight::Summary;
    return {one_line(is_error ? clue.text : with_line_before(clue, lines), kLongestCause), is_error,
            excerpt_at(lines, clue.line), choice->is_far_from_end};
  }
  for (std::size_t at = lines.size(); at-- > 0;) {
    if (lines[at].verdict.weight != Weight::Filler)
      return {one_line(trim(lines[at].text), kLongestCause), false, excerpt_at(lines, at)};
  }
  return {.excerpt = excerpt_at(lines, lines.size() - 1)};
}

std::string excerpt_around(std::string_view log, std::string_view text) {
  const std::vector<Line> lines = read_lines(log);
  const auto found = std::ranges::find_if(lines, [&](const Line& line) { return line.shown.contains(text); });
  return excerpt_at(lines, found == lines.end() ? lines.size() - 1 : static_cast<std::size_t>(found - lines.begin()));
}

}  // namespace dagward::logscan
