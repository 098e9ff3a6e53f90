#pragma once

#include <string>
#include <string_view>

namespace dagward::engine {

/// Returns the cause without its times, ids and counts, so that the same fault has the same signature on every run. An
/// HTTP status stays, since 401 and 503 are different faults.
std::string signature_of(std::string_view cause);

}  // namespace dagward::engine
