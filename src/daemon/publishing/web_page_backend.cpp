#include "daemon/publishing/web_page_backend.hpp"

#include <fmt/core.h>

#include "daemon/host/log.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/store/credentials.hpp"

namespace dagward::daemon {

WebPageBackend::WebPageBackend(const Home& home, const store::Address& address)
    : connection_(address, "web"),
      page_queries_(connection_),
      keyring_(std::bind_front(&WebPageBackend::store_credentials, this), home.identity().home) {}

void WebPageBackend::load_credentials() { keyring_.load(store::read_credentials(connection_)); }

Answer<> WebPageBackend::store_credentials(const CredentialChanges& changes) {
  try {
    store::write_credentials(connection_, changes);
  } catch (const store::Error& error) {
    return refuse(Refusal::Kind::Unavailable,
                  fmt::format("the database is unavailable ({}); try again once it is back", error.what()));
  }
  for (const Token& token : changes.added.tokens)
    log::info(fmt::format("{} has created the {} token {}", token.created_by, name_of(token.role), token.name));
  for (const std::string& name : changes.revoked_tokens) log::info(fmt::format("the token {} is revoked", name));
  for (const BrowserSession& session : changes.added.sessions)
    log::info(fmt::format("a browser has signed in as {}, by {}", session.actor, session.token ? "token" : "link"));
  return {};
}

std::optional<os::TcpListener> open_port(const Config& config) {
  if (!config.listen) return std::nullopt;
  auto listener = os::listen_on(*config.listen);
  if (listener) return std::move(*listener);
  throw std::runtime_error(
      fmt::format("cannot listen on {}: {}; choose another address with --listen HOST:PORT, or do without the web "
                  "page with --listen off",
                  config.listen->text(), listener.error()));
}

std::string link_base(const Config& config, const std::optional<os::Endpoint>& bound) {
  if (!config.public_url.empty() || !bound) return config.public_url;
  return "http://" +
         (bound->is_every_interface() ? os::Endpoint{lower_ascii(os::host_name()), bound->port} : *bound).text();
}

api::HostNames web_names(const Config& config) {
  api::HostNames names{config.public_url, {config.allowed_hosts.begin(), config.allowed_hosts.end()}};
  if (!config.public_url.empty()) names.hosts.insert(os::parse_endpoint(split(config.public_url, '/').back())->host);
  if (config.listen) names.hosts.insert(config.listen->host);
  if (config.listen && config.listen->is_every_interface()) names.hosts.insert(lower_ascii(os::host_name()));
  return names;
}

}  // namespace dagward::daemon
