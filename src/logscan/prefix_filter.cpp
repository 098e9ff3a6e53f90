#include "logscan/prefix_filter.hpp"

#ifdef __x86_64__
#include <immintrin.h>

#include <bit>
#include <cstring>
#endif

namespace dagward::logscan {

#ifdef __x86_64__

bool PrefixFilter::may_begin_at(const char* bytes) const {
  unsigned begun = 0;
  for (const auto& group : groups_) {
    unsigned patterns = ~0U;
#pragma GCC unroll 5
    for (std::size_t offset = 0; offset < kPrefixSize; ++offset)
      patterns &= group[offset][static_cast<unsigned char>(bytes[offset]) % kByteClasses];
    begun |= patterns;
  }
  return begun != 0;
}

[[gnu::target("avx2")]] std::size_t PrefixFilter::skip_with_avx2(std::string_view text, std::size_t from) const {
  const __m256i low_bits = _mm256_set1_epi8(kCoarseClasses - 1);
  for (; from + sizeof(__m256i) + kPrefixSize <= text.size(); from += sizeof(__m256i)) {
    __m256i begun = _mm256_setzero_si256();
    // Unrolled, the loops load each part of the text only once.
#pragma GCC unroll 4
    for (std::size_t group = 0; group < kGroups; ++group) {
      if (group * 8 >= patterns_) break;
      __m256i patterns = _mm256_set1_epi8(-1);
#pragma GCC unroll 5
      for (std::size_t offset = 0; offset < kPrefixSize; ++offset) {
        __m256i bytes;
        std::memcpy(&bytes, text.data() + from + offset, sizeof bytes);
        const __m256i table = _mm256_broadcastsi128_si256(std::bit_cast<__m128i>(coarse_groups_[group][offset]));
        patterns &= _mm256_shuffle_epi8(table, bytes & low_bits);
      }
      begun |= patterns;
    }
    const auto offsets = ~static_cast<unsigned>(_mm256_movemask_epi8(_mm256_cmpeq_epi8(begun, _mm256_setzero_si256())));
    if (offsets == 0) continue;
    // Four bits let much pass that six do not. A second look at one offset costs less than the caller's search.
    const std::size_t first = from + static_cast<std::size_t>(std::countr_zero(offsets));
    if (!std::has_single_bit(offsets) || may_begin_at(text.data() + first)) return first;
  }
  return from;
}

[[gnu::target("avx512bw,avx512vbmi")]] std::size_t PrefixFilter::skip_with_avx512(std::string_view text,
                                                                                  std::size_t from) const {
  constexpr __mmask64 kAll = ~0ULL;
  for (; from + kStride + kPrefixSize <= text.size(); from += kStride) {
    __m512i begun = _mm512_setzero_si512();
    // Unrolled, the loops keep all tables in registers.
#pragma GCC unroll 4
    for (const auto& group : groups_) {
      __m512i patterns = _mm512_set1_epi8(-1);
#pragma GCC unroll 5
      for (std::size_t offset = 0; offset < kPrefixSize; ++offset) {
        patterns &= _mm512_maskz_permutexvar_epi8(kAll, _mm512_loadu_si512(text.data() + from + offset),
                                                  _mm512_loadu_si512(group[offset].data()));
      }
      begun |= patterns;
    }
    if (const std::uint64_t offsets = _mm512_test_epi8_mask(begun, begun); offsets != 0)
      return from + static_cast<std::size_t>(std::countr_zero(offsets));
  }
  return from;
}

#endif

PrefixFilter::Vectors PrefixFilter::widest_vectors() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vbmi")) return Vectors::Avx512;
  if (__builtin_cpu_supports("avx2")) return Vectors::Avx2;
#endif
  return Vectors::None;
}

std::size_t PrefixFilter::skip([[maybe_unused]] std::string_view text, std::size_t from,
                               [[maybe_unused]] Vectors vectors) const {
#ifdef __x86_64__
  if (vectors == Vectors::Avx512) return skip_with_avx512(text, from);
  if (vectors == Vectors::Avx2 && patterns_ <= kMostCoarsePatterns) return skip_with_avx2(text, from);
#endif
  return from;
}

}  // namespace dagward::logscan
