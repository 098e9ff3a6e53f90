#pragma once

#include <string_view>

#include "dagward/model/text.hpp"

namespace dagward::alert {

/// The parts of `Name <a@b>` or `a@b`.
struct MailAddress {
  std::string_view name;
  std::string_view mailbox;
};

inline MailAddress split_address(std::string_view address) {
  const std::size_t bracket = address.rfind('<');
  if (bracket == std::string_view::npos) return {.mailbox = trim(address)};
  return {trim(address.substr(0, bracket)), address.substr(bracket + 1, address.size() - bracket - 2)};
}

}  // namespace dagward::alert
