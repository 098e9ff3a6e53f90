#include "dagward/os/tcp.hpp"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <memory>

#include "dagward/model/text.hpp"

namespace dagward::os {
namespace {

std::string bare_host(const Endpoint& endpoint) {
  const std::string& host = endpoint.host;
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

bool turn_on(const Fd& socket, int level, int option) {
  const int on = 1;
  return ::setsockopt(socket.get(), level, option, &on, sizeof on) == 0;
}

}  // namespace

bool Endpoint::is_numeric() const {
  in6_addr address{};
  return ::inet_pton(host.starts_with('[') ? AF_INET6 : AF_INET, bare_host(*this).c_str(), &address) == 1;
}

bool Endpoint::is_loopback() const {
  return host == "localhost" || host == "[::1]" || (host.starts_with("127.") && is_numeric());
}

std::optional<Endpoint> parse_endpoint(std::string_view text) {
  constexpr std::size_t kLongestHost = 253;
  const std::size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  Endpoint endpoint{lower_ascii(text.substr(0, colon))};
  if (colon != std::string_view::npos) {
    const auto port = parse_integer(text.substr(colon + 1));
    if (!port || !std::in_range<std::uint16_t>(*port)) return std::nullopt;
    endpoint.port = static_cast<std::uint16_t>(*port);
  }
  const bool is_name = !endpoint.host.empty() && endpoint.host.size() <= kLongestHost &&
                       endpoint.host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_") == std::string::npos;
  return is_name || endpoint.is_numeric() ? std::optional(endpoint) : std::nullopt;
}

Result<TcpListener> listen_on(const Endpoint& endpoint) {
  const addrinfo hints{.ai_family = endpoint.host.starts_with('[') ? AF_INET6 : AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error =
      ::getaddrinfo(bare_host(endpoint).c_str(), std::to_string(endpoint.port.value_or(0)).c_str(), &hints, &found);
  if (error != 0) return std::unexpected(::gai_strerror(error));
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> address(found, ::freeaddrinfo);

  Fd socket(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  // The last daemon's connections linger for a minute, and must not keep the next one from the port.
  if (!socket || !turn_on(socket, SOL_SOCKET, SO_REUSEADDR) || !turn_on(socket, IPPROTO_TCP, TCP_NODELAY) ||
      ::bind(socket.get(), found->ai_addr, found->ai_addrlen) < 0 || ::listen(socket.get(), SOMAXCONN) < 0 ||
      ::getsockname(socket.get(), found->ai_addr, &found->ai_addrlen) < 0) {
    return std::unexpected(error_text(errno));
  }
  // Both kinds of address have the port in the same place.
  return TcpListener{std::move(socket),
                     {endpoint.host, ntohs(reinterpret_cast<const sockaddr_in*>(found->ai_addr)->sin_port)}};
}

}  // namespace dagward::os
