#include <array>

#include "dagward/model/text.hpp"
#include "dagward/worker/protocol.hpp"
#include "target.hpp"

void try_input(std::string_view input) {
  using namespace dagward;
  worker::parse_record(input);
  // With a header that fits, so that the fuzzer gets past the checksum.
  const std::array<std::uint64_t, 2> header{input.size(), checksum(input)};
  const auto status =
      worker::parse_record(std::string(reinterpret_cast<const char*>(header.data()), sizeof header).append(input));
  if (status)
    invariant(worker::parse_record(encode(*status)).value().attempt == status->attempt, "a record reads back");
}
