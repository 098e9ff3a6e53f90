#pragma once

#include "dagward/api/http.hpp"
#include "support/site.hpp"

namespace dagward::test {

using Headers = std::map<std::string, std::string>;

/// A raw connection to a port on loopback, for requests that no well-behaved client would send and for streamed
/// answers.
class Wire {
 public:
  explicit Wire(int port);

  /// Sends the bytes. It is no error if the peer has hung up.
  void send(std::string_view bytes) const;
  /// Returns everything that has been received so far.
  const std::string& received();
  bool is_closed();
  /// Waits until the peer closes the connection, and returns everything that was received.
  const std::string& rest();

  [[nodiscard]] const os::Fd& socket() const { return socket_; }

 private:
  os::Fd socket_;
  std::string received_;
  bool closed_ = false;
};

/// A site whose daemon listens on a free port.
class Served : public Site {
 protected:
  Served() { env["DAGWARD_LISTEN"] = "127.0.0.1:0"; }

  [[nodiscard]] int port() const;
  [[nodiscard]] std::string base_url() const { return fmt::format("http://127.0.0.1:{}", port()); }

  [[nodiscard]] std::string new_token(const std::string& name, const std::string& role) const;
  static Headers bearer(const std::string& token) { return {{"authorization", "Bearer " + token}}; }
  /// Signs in with `{"token": ...}` or `{"code": ...}`, and gives the headers that a browser would send from then on.
  [[nodiscard]] Headers sign_in(const Json& proof) const;
  [[nodiscard]] std::string link_code() const;

  /// Sends a request over TCP. A `path` that does not start with a slash is relative to `/api/v1/`.
  api::Response http(const std::string& method, const std::string& path, Headers headers = {},
                     const Json& body = {}) const;
  /// Sends a GET request over the control socket. It throws unless the status is 200.
  [[nodiscard]] Json get(const std::string& path) const;
  /// Opens the event stream, and returns once its first ping has come.
  [[nodiscard]] Wire events(const Headers& headers) const;
};

}  // namespace dagward::test
