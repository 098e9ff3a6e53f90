#include "kubernetes/transport/http_message.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "dagward/model/version.hpp"

namespace dagward::kubernetes {

std::string request_target(const ApiServer& server, const std::string& path) {
  return percent_encoded(server.path_prefix + path, "/?&=%:,+");
}

std::string host_header(const ApiServer& server) {
  return server.endpoint.port == 443 ? server.endpoint.host : server.endpoint.text();
}

std::vector<std::pair<std::string, std::string>> usual_headers(const std::string& token) {
  std::vector<std::pair<std::string, std::string>> headers{{"User-Agent", fmt::format("dagward/{}", version())},
                                                           {"Accept", "application/json, */*"}};
  if (!token.empty()) headers.emplace_back("Authorization", "Bearer " + token);
  return headers;
}

ApiFailure not_sent(std::string message) { return {.kind = ApiFailure::Kind::NotSent, .message = std::move(message)}; }

ApiFailure lost_connection(const ApiServer& server, const std::string& cause) {
  return {.kind = ApiFailure::Kind::Uncertain,
          .message = fmt::format("the connection to the API server {} was lost: {}", server.url, cause)};
}

}  // namespace dagward::kubernetes
