#pragma once

// A frame is a length, a checksum and a body in CBOR.

#include <cstring>

#include "dagward/model/text.hpp"
#include "dagward/model/units.hpp"
#include "worker/protocol/cbor.hpp"

namespace dagward::worker {

struct FrameHeader {
  std::uint64_t length;
  std::uint64_t checksum;
};

std::string to_frame(const auto& message) {
  std::string bytes(sizeof(FrameHeader), '\0');
  bytes.reserve(kKiB);
  CborWriter(bytes).write(message);
  const std::string_view body = std::string_view(bytes).substr(sizeof(FrameHeader));
  const FrameHeader header{body.size(), checksum(body)};
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

/// Returns the header at the front of `bytes`, once all of it is there.
inline std::optional<FrameHeader> header_of(std::string_view bytes) {
  FrameHeader header{};
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  return header;
}

/// Removes one frame from the front of `bytes` and decodes it. If the frame is incomplete or damaged, it returns
/// nothing and leaves `bytes` unchanged.
template <class Message>
std::optional<Message> take_frame(std::string_view& bytes, std::size_t most_pairs = kAnyNumberOfPairs) {
  const auto header = header_of(bytes);
  if (!header) return std::nullopt;
  const std::string_view body = bytes.substr(sizeof(FrameHeader), header->length);
  if (body.size() != header->length || checksum(body) != header->checksum) return std::nullopt;
  try {
    auto message = CborReader(body, most_pairs).next<Message>();
    bytes.remove_prefix(sizeof(FrameHeader) + body.size());
    return message;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace dagward::worker
