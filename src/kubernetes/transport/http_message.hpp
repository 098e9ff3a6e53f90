#pragma once

#include <expected>
#include <utility>
#include <vector>

#include "kubernetes/access/access_settings.hpp"
#include "kubernetes/transport/api_failure.hpp"

namespace dagward::kubernetes {

struct HttpRequest {
  std::string method = "GET";
  std::string path;  ///< With its query, and without the server's prefix.
  std::string content_type;
  std::string body;
};

struct HttpResponse {
  int status = 0;
  std::string retry_after;
  std::string body;
};

/// A whole answer of any status, or why none came.
using HttpResult = std::expected<HttpResponse, ApiFailure>;

/// Returns what follows the method in the request's first line.
std::string request_target(const ApiServer& server, const std::string& path);
std::string host_header(const ApiServer& server);
/// Returns the other headers that every request has.
std::vector<std::pair<std::string, std::string>> usual_headers(const std::string& token);

ApiFailure not_sent(std::string message);
ApiFailure lost_connection(const ApiServer& server, const std::string& cause);

}  // namespace dagward::kubernetes
