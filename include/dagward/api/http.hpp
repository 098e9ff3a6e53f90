#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "dagward/os/socket.hpp"

namespace dagward::api {

inline constexpr Bytes kLargestRequest = kMiB;

struct Request {
  std::string method;
  std::string target;  ///< The path and the query, still encoded.
  std::string body;
  std::map<std::string, std::string> headers;  ///< Names in lower case.
  os::Peer peer;                               ///< The server sets it, on a Unix socket.

  [[nodiscard]] std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
  /// A header that is absent gives an empty value.
  [[nodiscard]] std::string_view header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string_view() : found->second;
  }
};

class BodyStream;

struct Response {
  int status = 200;
  std::string body;
  std::string type = "application/json";
  std::map<std::string, std::string> headers;  ///< Names in lower case.
  std::shared_ptr<BodyStream> stream;          ///< It is sent in place of `body`, and the connection ends with it.
};

/// A response whose body is `{"error": message}`.
Response error_response(int status, const std::string& message);

/// Sends the response to one request. Any thread may call it, also after the client or the server has gone.
using Respond = std::function<void(Response)>;
/// Gives up a long wait whose client has gone. It must not block.
using CancelWait = std::function<void()>;

/// Serves HTTP/1.1 on one thread of its own, however many clients there are. It cuts off slow and oversized requests,
/// and leaves some descriptors to the rest of the process.
class Server {
 public:
  /// Runs on the server's thread, so it must not block. It sees to it that `Respond` is called once, now or later.
  /// If the response may take long, it returns a `CancelWait`, which the server calls if the client hangs up or the
  /// server stops first. Otherwise it returns an empty one, and the server waits for the response in any case.
  using Handler = std::function<CancelWait(Request, Respond)>;
  /// Tells from a request's headers, without blocking, whether it has valid credentials.
  using Authenticator = std::function<bool(const Request&)>;

  /// With an authenticator, anonymous clients may send only small bodies, share a limited rate of requests, and are
  /// disconnected when the server is full. `listener` may be empty until `listen_on` is called.
  Server(os::Fd listener, Handler handler, Authenticator authenticator = {});
  /// Sends the responses that are being worked on, and closes every connection.
  ~Server();

  /// Takes connections from this socket from now on, in place of the last one.
  void listen_on(os::Fd listener);

 private:
  class Acceptor;
  std::unique_ptr<Acceptor> acceptor_;
};

/// Sends one request on a connected socket, and blocks until the response has come. Throws `std::runtime_error` if no
/// whole response comes within `patience`.
Response exchange(const os::Fd& socket, const Request& request, Duration patience);

}  // namespace dagward::api
