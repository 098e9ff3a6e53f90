#include "worker/protocol/cbor.hpp"

#include <stdexcept>

namespace dagward::worker {
namespace {

constexpr unsigned kKindShift = 5;
/// An argument below this value is stored in the first byte. This value and the next three say that 1, 2, 4 or 8 bytes
/// follow.
constexpr unsigned kOneByteFollows = 24;

}  // namespace

void CborWriter::head(CborKind kind, std::uint64_t argument) {
  const unsigned start = static_cast<unsigned>(kind) << kKindShift;
  if (argument < kOneByteFollows) {
    bytes_ += static_cast<char>(start | argument);
    return;
  }
  unsigned doublings = 0;
  while (doublings < 3 && argument >> (8U << doublings) != 0) ++doublings;
  bytes_ += static_cast<char>(start | (kOneByteFollows + doublings));
  for (unsigned bits = 8U << doublings; bits > 0; bits -= 8) bytes_ += static_cast<char>(argument >> (bits - 8));
}

void CborWriter::write(std::string_view text) {
  head(CborKind::Text, text.size());
  bytes_ += text;
}

void CborReader::require(bool holds) {
  if (!holds) throw std::invalid_argument("this is not the CBOR that was expected");
}

std::string_view CborReader::take(std::uint64_t size) {
  require(size <= rest_.size());
  return std::exchange(rest_, rest_.substr(size)).substr(0, size);
}

std::pair<CborKind, std::uint64_t> CborReader::head() {
  const unsigned first = static_cast<unsigned char>(take(1).front());
  const auto kind = static_cast<CborKind>(first >> kKindShift);
  const unsigned low = first % (1U << kKindShift);
  if (low < kOneByteFollows) return {kind, low};
  require(low <= kOneByteFollows + 3);
  std::uint64_t argument = 0;
  for (const char byte : take(1U << (low - kOneByteFollows)))
    argument = (argument << 8U) | static_cast<unsigned char>(byte);
  return {kind, argument};
}

std::uint64_t CborReader::argument_of(CborKind wanted) {
  const auto [kind, argument] = head();
  require(kind == wanted);
  return argument;
}

void CborReader::skip() {
  for (std::uint64_t left = 1; left > 0; --left) {
    const auto [kind, argument] = head();
    if (kind == CborKind::Bytes || kind == CborKind::Text) take(argument);
    if (kind == CborKind::Tag) ++left;
    if (kind != CborKind::Array && kind != CborKind::Map) continue;
    require(argument <= rest_.size());
    left += kind == CborKind::Map ? 2 * argument : argument;
  }
}

}  // namespace dagward::worker
