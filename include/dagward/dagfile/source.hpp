#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "dagward/model/units.hpp"

namespace dagward::dagfile {

inline constexpr Bytes kLargestFile = 16 * kMiB;

struct Diagnostic {
  std::string file;
  std::size_t line = 1;
  std::size_t column = 1;  ///< It counts characters, not bytes.
  std::string message;
  std::string excerpt;          ///< The source line, with a caret under the place.
  std::set<std::string> users;  ///< For a mistake in a base, the ids of the DAGs that it breaks.

  /// Returns `file:line:column: message`.
  [[nodiscard]] std::string headline() const;
};

/// Returns each diagnostic's headline, followed by its excerpt and its users.
std::string render(const std::vector<Diagnostic>& diagnostics);

/// A file's text as UTF-8 with `\n` line ends, and the mistakes found in it and in what it takes from its bases. Places
/// are byte offsets into `text()`.
class SourceFile {
 public:
  /// Decodes the bytes, and reports a mistake if the file is too large or is not text.
  SourceFile(std::string file, std::string_view bytes);

  [[nodiscard]] const std::string& name() const { return file_; }
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] std::size_t line_number(std::size_t offset) const;
  [[nodiscard]] std::size_t line_start(std::size_t offset) const;
  [[nodiscard]] std::string_view line_at(std::size_t offset) const;

  void report(std::size_t offset, std::string message) { report(this, offset, std::move(message)); }
  /// Reports a mistake at an offset of `file`, which must outlive this one. Null stands for this file.
  void report(const SourceFile* file, std::size_t offset, std::string message);
  void report_all_of(const SourceFile& base);
  [[nodiscard]] std::size_t mistake_count() const { return mistakes_.size() + unlisted_; }

  /// Returns the mistakes in the order in which they stand in the file, and then those in its bases.
  [[nodiscard]] std::vector<Diagnostic> diagnostics() const;

 private:
  void check_characters();

  std::string file_;
  std::string text_;
  std::vector<std::size_t> line_starts_{0};
  /// Each has its base or null, its offset and its message. It is a set because each alias repeats the mistakes of its
  /// anchor.
  std::set<std::tuple<const SourceFile*, std::size_t, std::string>> mistakes_;
  std::size_t unlisted_ = 0;
};

}  // namespace dagward::dagfile
