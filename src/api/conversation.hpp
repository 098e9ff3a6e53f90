#pragma once

#include "dagward/api/http.hpp"

namespace dagward::api {

/// The server's side of one connection.
class Host {
 public:
  virtual ~Host() = default;

  /// Before each request's body is read: whether its sender is known.
  virtual bool admits(const Request& head) = 0;
  virtual Response answer(const Request& request) = 0;
  /// Whether the connection may stay open after an answer.
  [[nodiscard]] virtual bool keeps_alive() const = 0;
};

/// Reads requests and writes their answers, until the client goes or is too slow, or `give_up` is readable.
void converse(int socket, int give_up, Host& host);

}  // namespace dagward::api
