#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace dagward::logscan {

/// Skips the parts of a text in which none of a set of patterns begins, by the bytes that each can begin with. It looks
/// at many offsets at once, which takes AVX2 or AVX-512 VBMI. On other processors it skips nothing, so its caller needs
/// a search of its own, which it runs over the `kStride` offsets from where the filter has stopped.
class PrefixFilter {
 public:
  static constexpr std::size_t kPrefixSize = 5;
  static constexpr std::size_t kStride = 64;

  /// A processor that has one of these has those before it too.
  enum class Vectors : std::uint8_t { None, Avx2, Avx512 };
  static Vectors widest_vectors();

  /// Lets a pattern have this byte at this offset. Offsets past the prefix are ignored. Patterns may share a number,
  /// and the filter then also stops at mixtures of them.
  constexpr void allow(std::size_t pattern, std::size_t offset, char byte) {
    if (offset >= kPrefixSize) return;
    const std::size_t group = pattern / 8 % kGroups;
    const auto bit = static_cast<std::uint8_t>(1U << (pattern % 8));
    groups_[group][offset][static_cast<unsigned char>(byte) % kByteClasses] |= bit;
    coarse_groups_[group][offset][static_cast<unsigned char>(byte) % kCoarseClasses] |= bit;
    patterns_ = std::max(patterns_, pattern + 1);
  }

  /// Lets a pattern end at this offset, so that any bytes may follow.
  constexpr void allow_end(std::size_t pattern, std::size_t offset) {
    for (; offset < kPrefixSize; ++offset) {
      for (std::size_t byte = 0; byte < kByteClasses; ++byte) allow(pattern, offset, static_cast<char>(byte));
    }
  }

  /// Returns an offset from `from` on before which no pattern begins, not even one that the text's end cuts short.
  [[nodiscard]] std::size_t skip(std::string_view text, std::size_t from, Vectors vectors = widest_vectors()) const;

 private:
  /// Only the low six bits of a byte count.
  static constexpr std::size_t kByteClasses = 64;
  /// AVX2 can look up only the low four bits.
  static constexpr std::size_t kCoarseClasses = 16;
  /// With more patterns than these, four bits rule out too little to be worth the look.
  static constexpr std::size_t kMostCoarsePatterns = 128;
  static constexpr std::size_t kGroups = 4;

  /// For each offset and each class of byte, a bit for each of eight patterns that may have such a byte there.
  template <std::size_t Classes>
  using Group = std::array<std::array<std::uint8_t, Classes>, kPrefixSize>;

  [[nodiscard]] bool may_begin_at(const char* bytes) const;
  [[nodiscard]] std::size_t skip_with_avx2(std::string_view text, std::size_t from) const;
  [[nodiscard]] std::size_t skip_with_avx512(std::string_view text, std::size_t from) const;

  std::array<Group<kByteClasses>, kGroups> groups_{};
  std::array<Group<kCoarseClasses>, kGroups> coarse_groups_{};
  std::size_t patterns_ = 0;
};

}  // namespace dagward::logscan
