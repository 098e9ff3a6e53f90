#include "logscan/prefix_filter.hpp"

#ifdef __x86_64__
#include <immintrin.h>

#include <bit>
#endif

namespace dagward::logscan {

#ifdef __x86_64__

[[gnu::target("avx512bw,avx512vbmi")]] std::size_t PrefixFilter::skip_with_vectors(std::string_view text,
                                                                                   std::size_t from) const {
  constexpr __mmask64 kAll = ~0ULL;
  for (; from + kStride + kPrefixSize <= text.size(); from += kStride) {
    __m512i begun = _mm512_setzero_si512();
    // Unrolled, the loops keep all tables in registers.
#pragma GCC unroll 4
    for (const Group& group : groups_) {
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

std::size_t PrefixFilter::skip([[maybe_unused]] std::string_view text, std::size_t from) const {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vbmi")) return skip_with_vectors(text, from);
#endif
  return from;
}

}  // namespace dagward::logscan
