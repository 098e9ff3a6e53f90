#pragma once

#include <string>
#include <string_view>

namespace dagward::engine {

/// A cause with its times, ids and counts left out, so that the same fault has the same signature on every run.
/// An HTTP status stays, since 401 and 503 are different faults.
std::string signature_of(std::string_view cause);

}  // namespace dagward::engine
