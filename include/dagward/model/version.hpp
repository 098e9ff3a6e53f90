#pragma once

#include <string_view>

namespace dagward {

std::string_view version();

}  // namespace dagward
