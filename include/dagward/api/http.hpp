#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "dagward/os/file.hpp"

namespace dagward::api {

inline constexpr Bytes kLargestRequest = kMiB;

struct Request {
  std::string method;
  std::string target;  ///< The path and the query, still encoded.
  std::string body;
  std::map<std::string, std::string> headers;  ///< Names in lower case.
  uid_t peer = 0;                              ///< Set by the server, on a Unix socket.

  [[nodiscard]] std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
  /// Empty if it is absent.
  [[nodiscard]] std::string_view header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string_view() : found->second;
  }
};

/// The client of an answer that goes on. Each call gives false once the client has gone, or the server is stopping.
class Outlet {
 public:
  virtual ~Outlet() = default;

  virtual bool write(std::string_view bytes) = 0;
  /// Until `fd` is readable, or `patience` has run out. An `fd` of -1 never is.
  virtual bool wait(int fd, Duration patience) = 0;
};

struct Response {
  int status = 200;
  std::string body;
  std::string type = "application/json";
  std::map<std::string, std::string> headers;  ///< Names in lower case.
  std::function<void(Outlet&)> stream;         ///< In place of a body. The connection ends when it returns.
};

/// `{"error": message}`
Response error_response(int status, const std::string& message);

/// Serves HTTP/1.1. Each connection has a thread, so a handler may block, and no client can hold up
/// the daemon's loop or another client. Slow and oversized requests are cut off. While no new thread can be had,
/// connections take turns at one that was started beforehand, for one request each.
class Server {
 public:
  using Handler = std::function<Response(const Request&)>;
  /// Tells from a request's headers, without blocking, whether its sender is known.
  using Doorman = std::function<bool(const Request&)>;

  /// With a doorman, strangers get small bodies only, are served one at a time, and give way when the server is full.
  Server(os::Fd listener, Handler handler, Doorman doorman = {});
  /// Waits for the handlers that are running.
  ~Server();

  /// Takes connections from this socket from now on, in place of the last one, which may have been empty.
  void listen_on(os::Fd listener);

 private:
  class Threads;
  std::unique_ptr<Threads> threads_;
};

/// One request on a connected socket. Throws `std::runtime_error` if no whole answer comes within `patience`.
Response exchange(const os::Fd& socket, const Request& request, Duration patience);

}  // namespace dagward::api
