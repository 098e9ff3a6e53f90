#include "logscan/errors/stems.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "dagward/model/states.hpp"
#include "logscan/prefix_filter.hpp"

namespace dagward::logscan {
namespace {

// Only the first five bytes of each count.
constexpr auto kStems = names(
    // Levels and labels. pino and bunyan number their levels.
    "error", "errno", "fatal", "panic", "critical", "severe", " err ", " err!", " err:", "[err]", " err=", "l\":50",
    "l\":60", "실패", "오류", "에러",
    // Exceptions, and what shells, Perl, curl and make print.
    "exception", "aceback", "ncaught", " line ", "curl:", "abort", "killed", "segmentation", ": ***", "exit ", "exited",
    // What went wrong.
    "failed", "failure", "fail:", "cannot", "can't", "can not", "could", "unable", "giving up", "gave up",
    // Why it did.
    "no such", "no space", "not found", "t exist", "not in", "not permitted", "denied", "refused", "rejected",
    "forbidden", "unauthorized", "timed out", "invalid", "unexpected", "violates", "corrupt", "out of", "illegal",
    "undefined", "unsupported");

/// Setting this bit in each byte makes letters small. What it does to other bytes only adds a few false hits.
constexpr std::uint32_t kSmall = 0x20202020;
constexpr unsigned kSlotBits = 15;
constexpr std::size_t kStep = 8;

constexpr std::uint32_t four_bytes(const char* bytes) {
  std::array<char, 4> four{};
  std::copy_n(bytes, four.size(), four.begin());
  return std::bit_cast<std::uint32_t>(four) | kSmall;
}

constexpr std::uint64_t five_bytes(const char* bytes) {
  return std::uint64_t{four_bytes(bytes)} << 32U | four_bytes(bytes + 1);
}

constexpr std::uint32_t slot_of(const char* bytes) { return four_bytes(bytes) * 0x9E3779B1U >> (32 - kSlotBits); }

/// A stem has its first or its last four bytes at an odd offset, so half of the offsets need no look.
constexpr auto kIsPartOfStem = [] {
  std::array<std::uint8_t, 1U << kSlotBits> slots{};
  for (const std::string_view stem : kStems) slots[slot_of(stem.begin())] = slots[slot_of(&stem[1])] = 1;
  return slots;
}();

constexpr auto kSortedStems = [] {
  std::array<std::uint64_t, kStems.size()> sorted{};
  std::ranges::transform(kStems, sorted.begin(), [](std::string_view stem) { return five_bytes(stem.begin()); });
  std::ranges::sort(sorted);
  return sorted;
}();

static_assert(kStemSize >= PrefixFilter::kPrefixSize, "the filter would have to be told where each stem ends");

constexpr PrefixFilter kFilter = [] {
  // Stems that are next to each other in the alphabet are much alike, so little is lost where they share a number.
  auto sorted = kStems;
  std::ranges::sort(sorted);
  PrefixFilter filter;
  for (std::size_t stem = 0; stem < sorted.size(); ++stem) {
    for (std::size_t offset = 0; offset < kStemSize; ++offset) {
      filter.allow(stem / 2, offset, sorted[stem][offset]);
      filter.allow(stem / 2, offset, static_cast<char>(sorted[stem][offset] ^ static_cast<char>(kSmall)));
    }
  }
  return filter;
}();

unsigned may_be_part(const char* bytes) { return kIsPartOfStem[slot_of(bytes)]; }

/// Returns the first of the eight offsets from `at` at which a stem begins. `text` may end among them.
[[gnu::noinline]] std::size_t stem_among_eight(std::string_view text, std::size_t at) {
  const std::size_t end = std::min(at + kStep, text.size() - kStemSize + 1);
  for (const char* bytes = &text[at]; at < end; ++at, ++bytes) {
    if ((may_be_part(bytes) & may_be_part(bytes + 1)) != 0 &&
        std::ranges::binary_search(kSortedStems, five_bytes(bytes)))
      return at;
  }
  return std::string_view::npos;
}

}  // namespace

std::size_t find_stem(std::string_view text, std::size_t from) {
  for (std::size_t at = from; at + kStemSize <= text.size();) {
    at = kFilter.skip(text, at);
    for (const std::size_t end = std::min(at + PrefixFilter::kStride, text.size() - kStemSize + 1); at < end;
         at += kStep) {
      const char* bytes = &text[at];
      if (at + (2 * kStep) <= text.size() &&
          (may_be_part(bytes + 1) | may_be_part(bytes + 3) | may_be_part(bytes + 5) | may_be_part(bytes + 7)) == 0)
        continue;
      if (const std::size_t stem = stem_among_eight(text, at); stem != std::string_view::npos) return stem;
    }
  }
  return std::string_view::npos;
}

}  // namespace dagward::logscan
