#pragma once

#include "dagward/api/event_feed.hpp"
#include "dagward/api/http_guard.hpp"
#include "dagward/daemon/config.hpp"
#include "dagward/store/page_queries.hpp"

namespace dagward::daemon {

/// What the web page needs beside the engine. Its queries and the keyring share one connection to the database, which
/// reports and searches in logs use too.
class WebPageBackend {
 public:
  WebPageBackend(const Home& home, const store::Address& address);

  /// Reads the tokens and sessions, once the database has its schema. It blocks, and throws `store::Error`.
  void load_credentials();

  store::WebPageQueries& page_queries() { return page_queries_; }
  store::SharedConnection& connection() { return connection_; }
  api::Keyring& keyring() { return keyring_; }
  api::EventFeed& feed() { return feed_; }

 private:
  Answer<> store_credentials(const CredentialChanges& changes);

  store::SharedConnection connection_;
  store::WebPageQueries page_queries_;
  api::Keyring keyring_;
  api::EventFeed feed_;
};

/// Opens the TCP port, unless `listen` is off. Throws, with the remedy, if the address cannot be had.
std::optional<os::TcpListener> open_port(const Config& config);

/// The base of links: `public_url`, or else where the daemon listens. It is empty without either.
std::string link_base(const Config& config, const std::optional<os::Endpoint>& bound);

/// The names under which the configuration lets clients reach the daemon.
api::HostNames web_names(const Config& config);

}  // namespace dagward::daemon
