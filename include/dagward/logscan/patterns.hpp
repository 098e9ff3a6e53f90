#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace re2 {
class RE2;
}

namespace dagward::logscan {

/// Returns why the text cannot be used as an RE2 pattern for one line, or nothing if it can.
std::optional<std::string> pattern_problem(const std::string& pattern);

struct Match {
  std::string pattern;
  std::string line;
};

/// Matches the patterns against every line of a stream, with and without its colour codes, until one matches. Its
/// memory is bounded, because it matches a very long line in overlapping stretches.
class LineMatcher {
 public:
  explicit LineMatcher(std::span<const std::string> patterns);
  ~LineMatcher();

  void feed(std::string_view bytes);
  /// Tries a last line that has no newline.
  void finish();

  [[nodiscard]] const std::optional<Match>& match() const { return match_; }

 private:
  void try_line(std::string_view line, bool is_whole);
  void try_text(std::string_view text, bool is_whole);

  std::vector<std::unique_ptr<re2::RE2>> patterns_;
  std::string partial_;
  bool has_lost_start_ = false;
  std::optional<Match> match_;
};

}  // namespace dagward::logscan
