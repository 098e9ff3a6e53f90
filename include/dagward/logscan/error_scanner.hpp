#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "dagward/logscan/masker.hpp"
#include "dagward/model/logged_error.hpp"

namespace dagward::logscan {

struct Finding;
struct Passage;

/// Finds the kinds of error in a stream of any length, in bounded memory, however the stream is cut into pieces. It
/// leaves out the errors that the program says it has waited out.
class ErrorScanner {
 public:
  /// The stream must have passed through `masker`, which must outlive the scanner.
  explicit ErrorScanner(const Masker& masker) : masker_(masker) {}

  void feed(std::string_view bytes);
  /// Ends the stream, and returns each kind in the order in which it first came.
  std::vector<LoggedError> finish();

 private:
  /// Scans the lines that begin before `end`.
  void scan(std::size_t end);
  void read(std::string_view text);
  /// Returns whether the outline is new.
  bool note_outline(std::string_view text);
  [[nodiscard]] Passage with_neighbours(std::string_view text) const;
  /// Returns the position of the error, unless there is no room for its kind.
  std::optional<std::size_t> record(Finding finding, const Passage& passage);

  const Masker& masker_;
  std::string buffer_;
  std::size_t scanned_ = 0;  ///< What lies before this in the buffer is kept only for excerpts.
  std::vector<LoggedError> errors_;

  /// For each passage that has been judged, by its fingerprint, the positions of its errors.
  std::unordered_map<std::uint64_t, std::vector<std::size_t>> judged_;
  std::unordered_set<std::uint64_t> outlines_;
  std::size_t bytes_fed_ = 0;
  std::size_t bytes_judged_ = 0;
};

}  // namespace dagward::logscan
