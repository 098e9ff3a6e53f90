#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dagward::logscan {

/// Plain texts, one of which is in every match of a pattern. Looking for those is some twenty times as fast as running
/// the pattern, which then has to see only the lines that have one.
class Needles {
 public:
  /// The pattern must be valid.
  explicit Needles(const std::string& pattern);

  /// The text must last until the next call of this.
  void look_in(std::string_view text);
  /// Returns the first place from `from` on that may be part of a match, or the size of the text. `from` must not fall
  /// from call to call. For a pattern that has no such plain texts, every place may be.
  std::size_t next(std::size_t from);

 private:
  struct Needle {
    std::string text;       ///< Each byte has the bit set that makes an ASCII letter small.
    std::size_t probe = 0;  ///< This byte is compared first, along with the first and the last.
    std::size_t found = 0;  ///< Its next place in the text.
  };

  static std::size_t find(Needle& needle, std::string_view text, std::size_t from);

  std::vector<Needle> needles_;
  std::string_view text_;
};

}  // namespace dagward::logscan
