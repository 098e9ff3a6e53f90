#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dagward/os/file.hpp"

namespace dagward::kubernetes {

std::string to_base64(std::string_view bytes);
/// Blanks and line breaks are skipped.
std::optional<std::string> from_base64(std::string_view text);

/// Reads a small file, such as a token or a certificate, less its byte order mark. Throws `std::runtime_error`.
std::string read_access_file(const os::Path& path);

/// Returns the token without the blanks around it. Throws `std::runtime_error` if it is empty or cannot go in a header.
/// `origin` names it in that message.
std::string checked_token(std::string_view text, const std::string& origin);

}  // namespace dagward::kubernetes
