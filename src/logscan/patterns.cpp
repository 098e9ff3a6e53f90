#include "dagward/logscan/patterns.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <utility>

#include "dagward/model/text.hpp"
#include "logscan/lines.hpp"

namespace dagward::logscan {
namespace {

constexpr std::size_t kStretch = 256 * 1024UL;
constexpr std::size_t kOverlap = 16 * 1024UL;
constexpr std::size_t kLongestPattern = 4096;
constexpr std::size_t kContext = 200;

}  // namespace

std::optional<std::string> pattern_problem(const std::string& pattern) {
  if (pattern.size() > kLongestPattern) return "a pattern is over the limit of 4KiB";
  if (pattern.contains('\n')) return "a pattern is tried on one line at a time, so one with a line break never matches";
  const RE2 compiled(pattern, RE2::Quiet);
  if (compiled.ok()) return std::nullopt;
  return fmt::format("this is not an RE2 pattern: {}", one_line(compiled.error(), 200));
}

LineMatcher::LineMatcher(std::span<const std::string> patterns) {
  for (const std::string& pattern : patterns) patterns_.push_back(std::make_unique<RE2>(pattern, RE2::Quiet));
}

LineMatcher::~LineMatcher() = default;

void LineMatcher::feed(std::string_view bytes) {
  while (!patterns_.empty() && !match_ && !bytes.empty()) {
    const std::size_t end = std::min(bytes.find('\n'), bytes.size());
    partial_.append(bytes.substr(0, end));
    if (end < bytes.size()) {
      try_line(partial_, true);
      partial_.clear();
      has_lost_start_ = false;
    } else if (partial_.size() > kStretch) {
      try_line(partial_, false);
      partial_.erase(0, partial_.size() - kOverlap);
      has_lost_start_ = true;
    }
    bytes.remove_prefix(std::min(end + 1, bytes.size()));
  }
}

void LineMatcher::finish() {
  if (!partial_.empty() && !match_) try_line(std::exchange(partial_, {}), true);
}

// A progress bar ends each of its lines with a carriage return alone.
void LineMatcher::try_line(std::string_view line, bool is_whole) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  try_text(line, is_whole);
  if (!line.contains('\r') && !line.contains('\x1b') && find_unstorable(line) == std::string_view::npos) return;
  for (const std::string_view part : split(line, '\r')) try_text(without_colour(storable(part)), is_whole);
}

/// Leaving out the first or the last byte keeps `^` and `$` from matching at a place where a long line was cut.
void LineMatcher::try_text(std::string_view text, bool is_whole) {
  const std::size_t from = has_lost_start_ ? std::min<std::size_t>(1, text.size()) : 0;
  const std::size_t to = std::max(from, is_whole || text.empty() ? text.size() : text.size() - 1);
  for (const auto& pattern : patterns_) {
    re2::StringPiece found;
    if (match_ || !pattern->Match({text.data(), text.size()}, from, to, RE2::UNANCHORED, &found, 1)) continue;
    const auto place = static_cast<std::size_t>(found.data() - text.data());
    std::size_t start = place > 2 * kContext ? place - kContext : 0;
    while (start > 0 && (static_cast<unsigned char>(text[start]) & 0xC0U) == 0x80) --start;
    match_ = {pattern->pattern(), (start > 0 ? "…" : "") + one_line(trim(text.substr(start)))};
  }
}

}  // namespace dagward::logscan
