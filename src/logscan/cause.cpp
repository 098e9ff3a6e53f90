#include "dagward/logscan/cause.hpp"

#include <algorithm>

#include "dagward/model/text.hpp"
#include "logscan/clues.hpp"

namespace dagward::logscan {
namespace {

constexpr std::size_t kTailSize = 128 * 1024UL;

std::string_view last_bytes(std::string_view bytes) {
  return bytes.substr(bytes.size() - std::min(bytes.size(), kTailSize));
}

/// After this many ordinary lines, a clue can be replaced by one of less weight.
constexpr int kLinesUntilDoubt = 3;
/// After this many ordinary lines, the program has plainly gone on, and the clue is forgotten.
constexpr int kLinesUntilForgotten = 40;

std::string excerpt_at(std::span<const Line> lines, std::size_t centre) {
  constexpr std::size_t kBefore = 8;
  constexpr std::size_t kAfter = 3;
  constexpr std::size_t kWidth = 200;
  std::string excerpt;
  for (std::size_t at = centre - std::min(centre, kBefore); at < std::min(centre + kAfter + 1, lines.size()); ++at) {
    // The traceback that follows this line is only that of a wrapping exception.
    if (at > centre && is_chain_link(lines[at].message)) break;
    if (!trim(lines[at].shown).empty())
      excerpt.append(excerpt.empty() ? "" : "\n").append(one_line(lines[at].shown, kWidth));
  }
  return excerpt;
}

/// Goes through the log, and returns the clue that still explains a failure at its end.
std::optional<CandidateCause> standing_clue(std::span<const Line> lines) {
  std::optional<CandidateCause> standing;
  int lines_since = 0;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    auto clue = read_clue(lines, at);
    if (!clue) {
      lines_since += has_content(lines[at]) ? 1 : 0;
      if (tells_of_recovery(lines[at]) || lines_since > kLinesUntilForgotten) standing.reset();
      continue;
    }
    at = clue->last;
    const bool is_in_doubt = lines_since >= kLinesUntilDoubt && clue->weight != Weight::Wrapper;
    if (standing && !is_in_doubt && (clue->weight < standing->weight || clue->weight == Weight::Wrapper)) continue;
    standing = std::move(clue);
    lines_since = 0;
  }
  return standing;
}

}  // namespace

void Tail::append(std::string_view bytes) {
  if (bytes_.size() > 2 * kTailSize) bytes_.erase(0, bytes_.size() - kTailSize);
  bytes_.append(last_bytes(bytes));
}

std::string_view Tail::text() const { return last_bytes(bytes_); }

Cause find_cause(std::string_view log) {
  const std::vector<Line> lines = read_lines(log);
  if (const auto clue = standing_clue(lines))
    return {one_line(clue->text), clue->weight != Weight::Wrapper, excerpt_at(lines, clue->line)};
  for (std::size_t at = lines.size(); at-- > 0;) {
    if (has_content(lines[at])) return {one_line(trim(lines[at].text)), false, excerpt_at(lines, at)};
  }
  return {.excerpt = excerpt_at(lines, lines.size() - 1)};
}

std::string excerpt_around(std::string_view log, std::string_view text) {
  const std::vector<Line> lines = read_lines(log);
  const auto found = std::ranges::find_if(lines, [&](const Line& line) { return line.shown.contains(text); });
  return excerpt_at(lines, found == lines.end() ? lines.size() - 1 : static_cast<std::size_t>(found - lines.begin()));
}

}  // namespace dagward::logscan
