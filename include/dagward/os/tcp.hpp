#pragma once

#include <optional>

#include "dagward/os/file.hpp"

namespace dagward::os {

/// `HOST:PORT`, as in a URL.
struct Endpoint {
  std::string host;  ///< In lower case. An IPv6 address has its brackets.
  std::optional<std::uint16_t> port;

  [[nodiscard]] std::string text() const { return port ? host + ':' + std::to_string(*port) : host; }
  /// Whether the host is written as an IP address, and not as a name.
  [[nodiscard]] bool is_numeric() const;
  [[nodiscard]] bool is_loopback() const;
  [[nodiscard]] bool is_every_interface() const { return host == "0.0.0.0" || host == "[::]"; }

  bool operator==(const Endpoint&) const = default;
};

/// The port may be left out.
std::optional<Endpoint> parse_endpoint(std::string_view text);

struct TcpListener {
  Fd socket;
  Endpoint endpoint;  ///< With the port that the kernel chose, if it was 0.
};
Result<TcpListener> listen_on(const Endpoint& endpoint);

}  // namespace dagward::os
