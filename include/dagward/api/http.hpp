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

  // Set by the server.
  uid_t peer = 0;
  std::map<std::string, std::string> headers;  ///< Names in lower case.
};

struct Response {
  int status = 200;
  std::string body;
  std::string type = "application/json";
  std::map<std::string, std::string> headers;  ///< Names in lower case.
};

/// `{"error": message}`
Response error_response(int status, const std::string& message);

/// Serves HTTP/1.1 on a Unix socket. Each connection has a thread, so a handler may block, and no client can hold up
/// the daemon's loop or another client. Slow and oversized requests are cut off.
class Server {
 public:
  using Handler = std::function<Response(const Request&)>;

  Server(os::Fd listener, Handler handler);
  /// Waits for the handlers that are running.
  ~Server();

 private:
  class Threads;
  std::unique_ptr<Threads> threads_;
};

/// One request on a connected socket. Throws `std::runtime_error` if no whole answer comes within `patience`.
Response exchange(const os::Fd& socket, const Request& request, Duration patience);

}  // namespace dagward::api
