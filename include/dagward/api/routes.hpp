#pragma once

#include "dagward/api/caller.hpp"
#include "dagward/api/http.hpp"

namespace dagward::api {

class HandlerPool;
struct Services;

/// Finds the route of a request for the API, `/metrics` or `/healthz`, checks that the caller may use it, and has its
/// handler run on one of the router's threads. Any thread may call.
class Router {
 public:
  /// Starts all the threads that it will ever have. `services` must outlive the router.
  explicit Router(const Services& services);
  /// Waits for the handlers that are running or queued.
  ~Router();

  /// Never blocks, and keeps the contract of a `Server::Handler`.
  CancelWait route(Request request, const Caller& caller, Respond respond);

 private:
  const Services& services_;
  std::vector<std::unique_ptr<HandlerPool>> pools_;  ///< There is one for each `Workload`.
};

/// Whether a path is for the router, and not for the web page.
bool is_routed(std::string_view path);

struct RouteOutline {
  std::string method;
  std::string path;
  std::vector<std::string_view> arguments;  ///< Those of the query or the body.
};
/// A test compares these with `openapi`.
std::vector<RouteOutline> list_routes();
std::string openapi();

}  // namespace dagward::api
