#pragma once

#include <cstdint>
#include <string_view>

#include "dagward/model/invariant.hpp"

/// Each target has its own.
void try_input(std::string_view input);

// NOLINTNEXTLINE(misc-definitions-in-headers): each target is one file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
