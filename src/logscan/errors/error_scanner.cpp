#include "dagward/logscan/error_scanner.hpp"

#include <algorithm>

#include "dagward/model/error_kinds.hpp"
#include "logscan/errors/findings.hpp"
#include "logscan/errors/passages.hpp"
#include "logscan/errors/stems.hpp"
#include "logscan/excerpt.hpp"

namespace dagward::logscan {
namespace {

/// A line is scanned once this much has followed it, so that its passage and its neighbours are there.
constexpr std::size_t kLookAhead = kLongestPassage + kLongestScannedLine;
constexpr std::size_t kScannedAtOnce = 256 * 1024UL;

// Judging a byte takes hundreds of times as long as scanning it. So past its first megabytes of different passages, a
// log has only a share of them judged, and those with a new outline.
constexpr std::size_t kJudgedFreely = 2 * 1024UL * 1024;
constexpr std::size_t kJudgedShare = 1000;
constexpr std::size_t kLeastCost = 100;
constexpr std::size_t kMostOutlines = 5000;
constexpr std::size_t kMostFingerprints = 50'000;

/// The last places are kept for the kinds that say most, so that a flood of chatter cannot keep a traceback out.
bool has_room(std::size_t taken, const LoggedError& error) {
  const std::size_t kept_free = error.is_traceback ? 0 : !error.is_transient && has_marks(error.kind) ? 15 : 40;
  return taken + kept_free + (error.is_transient ? 20 : 0) < kMostKindsInALog;
}

}  // namespace

void ErrorScanner::feed(std::string_view bytes) {
  buffer_.append(bytes);
  bytes_fed_ += bytes.size();
  if (buffer_.size() < scanned_ + kScannedAtOnce + kLookAhead) return;
  scan(buffer_.size() - kLookAhead);
  // One byte more is kept, by which a line that began before the buffer is known to be too long.
  const std::size_t dropped = scanned_ - std::min(scanned_, kLongestScannedLine + 1);
  buffer_.erase(0, dropped);
  scanned_ -= dropped;
}

std::vector<LoggedError> ErrorScanner::finish() {
  scan(buffer_.size());
  return std::move(errors_);
}

void ErrorScanner::scan(std::size_t end) {
  const std::string_view all = buffer_;
  const std::string_view searched = all.substr(0, end + kStemSize - 1);
  for (std::size_t stem = 0; (stem = find_stem(searched, scanned_)) != std::string_view::npos;) {
    const std::size_t earliest = stem - std::min(stem, kLongestScannedLine);
    // A progress bar ends its lines with a carriage return alone.
    const auto is_break = [](char byte) { return byte == '\n' || byte == '\r'; };
    std::size_t start = stem;
    while (start > earliest && !is_break(all[start - 1])) --start;
    const bool is_in_long_line = start > 0 && !is_break(all[start - 1]);
    std::size_t next = stem + 1;
    if (!is_in_long_line) {
      const std::string_view text = first_passage(all.substr(start));
      read(text);
      next = std::max(next, start + text.size());
    }
    scanned_ = std::min(all.find('\n', next), all.size());
  }
  scanned_ = std::max(scanned_, end);
}

void ErrorScanner::read(std::string_view text) {
  const bool is_over_share = bytes_judged_ > kJudgedFreely + (bytes_fed_ / kJudgedShare);
  if (is_over_share && !note_outline(text)) return;
  const std::uint64_t fingerprint = fingerprint_of(text);
  if (const auto known = judged_.find(fingerprint); known != judged_.end()) {
    for (const std::size_t error : known->second) ++errors_[error].count;
    return;
  }
  bytes_judged_ += std::max(text.size(), kLeastCost);
  const Passage passage = with_neighbours(text);
  Findings findings = find_errors(passage, masker_);
  std::vector<std::size_t> positions;
  for (Finding& finding : findings.all) {
    if (const auto position = record(std::move(finding), passage)) positions.push_back(*position);
  }
  if (judged_.size() == kMostFingerprints) judged_.clear();
  if (!findings.depend_on_place) judged_.emplace(fingerprint, std::move(positions));
}

bool ErrorScanner::note_outline(std::string_view text) {
  return outlines_.size() < kMostOutlines && outlines_.insert(outline_of(text)).second;
}

Passage ErrorScanner::with_neighbours(std::string_view text) const {
  const std::string_view all = buffer_;
  return {last_lines({all.begin(), text.begin()}, kLinesBeforeCause), text,
          first_lines({text.end(), all.end()}, kLinesAfterCause + 1)};
}

std::optional<std::size_t> ErrorScanner::record(Finding finding, const Passage& passage) {
  if (const auto known = find_kind(errors_, finding.error.kind)) {
    ++errors_[*known].count;
    return known;
  }
  if (!has_room(errors_.size(), finding.error)) return std::nullopt;
  finding.error.excerpt = excerpt_of(passage, finding.line, masker_);
  errors_.push_back(std::move(finding.error));
  return errors_.size() - 1;
}

}  // namespace dagward::logscan
