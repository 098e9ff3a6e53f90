#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace dagward::logscan {

/// Skips the parts of a text in which none of a set of patterns begins, by the bytes that each can begin with. It looks
/// at 64 offsets at once, which takes AVX-512 VBMI. On other processors it skips nothing, so its caller needs a search
/// of its own, which it runs over the `kStride` offsets from where the filter has stopped.
class PrefixFilter {
 public:
  static constexpr std::size_t kPrefixSize = 5;
  static constexpr std::size_t kStride = 64;

  /// Lets a pattern have this byte at this offset. Offsets past the prefix are ignored. Patterns may share a number,
  /// and the filter then also stops at mixtures of them.
  constexpr void allow(std::size_t pattern, std::size_t offset, char byte) {
    if (offset >= kPrefixSize) return;
    groups_[pattern / 8 % groups_.size()][offset][static_cast<unsigned char>(byte) % kByteClasses] |=
        static_cast<std::uint8_t>(1U << (pattern % 8));
  }

  /// Lets a pattern end at this offset, so that any bytes may follow.
  constexpr void allow_end(std::size_t pattern, std::size_t offset) {
    for (; offset < kPrefixSize; ++offset) {
      for (std::size_t byte = 0; byte < kByteClasses; ++byte) allow(pattern, offset, static_cast<char>(byte));
    }
  }

  /// Returns an offset from `from` on before which no pattern begins, not even one that the text's end cuts short.
  [[nodiscard]] std::size_t skip(std::string_view text, std::size_t from) const;

 private:
  /// Only the low six bits of a byte count.
  static constexpr std::size_t kByteClasses = 64;

  /// For each offset and each byte, a bit for each of eight patterns that may have the byte there.
  using Group = std::array<std::array<std::uint8_t, kByteClasses>, kPrefixSize>;

  [[nodiscard]] std::size_t skip_with_vectors(std::string_view text, std::size_t from) const;

  std::array<Group, 4> groups_{};
};

}  // namespace dagward::logscan
