#include "kubernetes/access/server_address.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <array>

#include "dagward/model/text.hpp"
#include "kubernetes/access/encodings.hpp"

namespace dagward::kubernetes {
namespace {

struct UrlParts {
  std::string scheme;
  std::optional<std::string> user;  ///< With its password.
  os::Endpoint endpoint;
  std::string path;
};

UrlParts url_parts(std::string_view url, const std::string& usual_scheme, const std::string& origin) {
  UrlParts parts{.scheme = usual_scheme};
  url = trim(url);
  if (const std::size_t end = url.find("://"); end != std::string_view::npos) {
    parts.scheme = lower_ascii(url.substr(0, end));
    url.remove_prefix(end + 3);
  }
  std::string_view authority = url.substr(0, url.find('/'));
  parts.path = url.substr(authority.size());
  if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) {
    parts.user = percent_decoded(authority.substr(0, at));
    authority.remove_prefix(at + 1);
  }
  const auto endpoint = os::parse_endpoint(authority);
  if (!endpoint || parts.path.find_first_of("?#@") != std::string::npos || parts.scheme.size() > 8)
    throw std::runtime_error(fmt::format("{} is not a URL such as {}://HOST:PORT", origin, usual_scheme));
  parts.endpoint = *endpoint;
  return parts;
}

/// Returns the 4 or 16 bytes of an IP address, or none for a name.
std::string address_bytes(std::string_view host) {
  std::array<char, sizeof(in6_addr)> bytes{};
  const bool is_long = host.contains(':');
  if (::inet_pton(is_long ? AF_INET6 : AF_INET, unbracketed(host).c_str(), bytes.data()) != 1) return "";
  return {bytes.data(), is_long ? sizeof(in6_addr) : sizeof(in_addr)};
}

bool is_in_network(const std::string& address, const std::string& network, std::int64_t bits) {
  if (address.size() != network.size() || bits < 0 || bits > 8 * std::ssize(network)) return false;
  for (std::size_t bit = 0; std::cmp_less(bit, bits); ++bit) {
    if (((address[bit / 8] ^ network[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool is_exempted_by(std::string_view entry, const os::Endpoint& server) {
  if (entry == "*") return true;
  const std::string_view before_slash = entry.substr(0, entry.find('/'));
  if (const std::string network = address_bytes(before_slash); !network.empty()) {
    const auto bits =
        entry == before_slash ? 8 * std::ssize(network) : parse_integer(entry.substr(before_slash.size() + 1));
    return is_in_network(address_bytes(server.host), network, bits.value_or(-1));
  }
  const auto exempt = os::parse_endpoint(entry.starts_with("*.") ? entry.substr(1) : entry);
  if (!exempt || (exempt->port && exempt->port != server.port)) return false;
  return server.host == exempt->host ||
         (!server.is_numeric() &&
          server.host.ends_with(exempt->host.starts_with('.') ? exempt->host : '.' + exempt->host));
}

std::string in_either_case(const Variables& environment, const std::string& name) {
  for (const std::string& each : {name, lower_ascii(name)}) {
    if (const auto found = environment.find(each); found != environment.end() && !found->second.empty())
      return found->second;
  }
  return "";
}

}  // namespace

std::string unbracketed(std::string_view host) {
  return std::string(host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host);
}

ApiServer server_at(std::string_view url) {
  UrlParts parts = url_parts(url, "https", "'server'");
  if (parts.user) throw std::runtime_error("'server' has a user or a password in it, which is not supported");
  if (parts.scheme != "https")
    throw std::runtime_error("'server' must start with https://, since tasks' secrets are sent there");
  while (parts.path.ends_with('/')) parts.path.pop_back();
  return {.url = one_line("https://" + parts.endpoint.text() + parts.path),
          .endpoint = {parts.endpoint.host, parts.endpoint.port.value_or(443)},
          .path_prefix = parts.path,
          .tls_name = unbracketed(parts.endpoint.host)};
}

Proxy proxy_at(std::string_view url, const std::string& origin) {
  const UrlParts parts = url_parts(url, "http", origin);
  if (parts.scheme != "http")
    throw std::runtime_error(
        fmt::format("{} names a proxy of the kind {}, and only http:// is supported", origin, in_quotes(parts.scheme)));
  return {
      .endpoint = {parts.endpoint.host, parts.endpoint.port.value_or(80)},
      .authorization = parts.user ? "Basic " + to_base64(*parts.user + (parts.user->contains(':') ? "" : ":")) : ""};
}

std::optional<Proxy> proxy_from_environment(const os::Endpoint& server, const Variables& environment) {
  const std::string url = in_either_case(environment, "HTTPS_PROXY");
  if (url.empty() || server.is_loopback()) return std::nullopt;
  const std::string exempt = in_either_case(environment, "NO_PROXY");
  for (const std::string_view entry : split(exempt, ',')) {
    if (is_exempted_by(trim(entry), server)) return std::nullopt;
  }
  return proxy_at(url, "HTTPS_PROXY");
}

}  // namespace dagward::kubernetes
