#include "dagward/model/invariant.hpp"

#include <fmt/core.h>

#include <cstdlib>

namespace dagward {

void broken_invariant(const char* claim, std::source_location where) {
  fmt::print(stderr, "dagward: bug at {}:{}: it should hold that {}\n", where.file_name(), where.line(), claim);
  std::abort();
}

}  // namespace dagward
