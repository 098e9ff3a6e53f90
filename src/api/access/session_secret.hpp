#pragma once

#include <string>
#include <string_view>

namespace dagward::api {

/// The header in which the page sends `SessionSecret::key`.
inline constexpr const char* kSessionKeyHeader = "dagward-session-key";

/// A browser's sign-in is two random values, and neither is of use without the other. A browser sends a cookie to every
/// port of its host, so other servers there see that half. They never see the key, which the page keeps in the storage
/// of its own origin. The page's scripts, in turn, cannot read the cookie.
struct SessionSecret {
  std::string cookie;
  std::string key;

  /// The keyring knows a session only by this.
  [[nodiscard]] std::string whole() const { return cookie + '.' + key; }

  static SessionSecret from_whole(std::string_view whole) {
    const std::size_t dot = whole.find('.');
    return {std::string(whole.substr(0, dot)), std::string(whole.substr(dot + 1))};
  }
};

}  // namespace dagward::api
