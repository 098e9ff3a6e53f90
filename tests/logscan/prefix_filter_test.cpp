// The filter that lets the scans of a log skip most of it, with each kind of vector that this processor has.

#include "logscan/prefix_filter.hpp"

#include <gmock/gmock.h>

#include <random>

namespace dagward::test {
namespace {

using logscan::PrefixFilter;

std::vector<PrefixFilter::Vectors> vectors_of_this_processor() {
  std::vector kinds{PrefixFilter::Vectors::Avx2, PrefixFilter::Vectors::Avx512};
  std::erase_if(kinds, [](auto kind) { return kind > PrefixFilter::widest_vectors(); });
  return kinds;
}

std::string random_bytes(std::mt19937& random, std::size_t size) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

PrefixFilter filter_for(const std::vector<std::string>& patterns) {
  PrefixFilter filter;
  for (std::size_t number = 0; number < patterns.size(); ++number) {
    for (std::size_t at = 0; at < patterns[number].size(); ++at) filter.allow(number, at, patterns[number][at]);
    filter.allow_end(number, patterns[number].size());
  }
  return filter;
}

TEST(PrefixFilter, NeverSkipsAPatternEvenIfTheEndCutsItShort) {
  if (vectors_of_this_processor().empty()) GTEST_SKIP() << "this processor has no AVX2";
  std::mt19937 random(1);
  for (std::size_t count = 1; count < 150; ++count) {
    std::vector<std::string> patterns(count);
    for (std::string& pattern : patterns) pattern = random_bytes(random, 3 + (random() % 6));
    const PrefixFilter filter = filter_for(patterns);
    for (const std::string& pattern : patterns) {
      const std::size_t at = random() % 200;
      const std::string whole = random_bytes(random, at) + pattern + random_bytes(random, 80);
      const std::string_view text = std::string_view(whole).substr(0, at + 1 + (random() % 80));
      for (const auto vectors : vectors_of_this_processor())
        ASSERT_LE(filter.skip(text, random() % (at + 1), vectors), at) << count << " patterns";
    }
  }
}

TEST(PrefixFilter, SkipsUpToAPatternPastTextThatDiffersOnlyInItsFifthBit) {
  if (vectors_of_this_processor().empty()) GTEST_SKIP() << "this processor has no AVX2";
  const PrefixFilter filter = filter_for({"error", "fatal"});
  for (std::size_t gap = 64; gap < 200; ++gap) {
    const std::string text = "vatal" + std::string(gap, '.') + "fatal" + std::string(80, '.');
    for (const auto vectors : vectors_of_this_processor()) EXPECT_EQ(filter.skip(text, 0, vectors), 5 + gap);
  }
}

}  // namespace
}  // namespace dagward::test
