#include "dagward/api/routes.hpp"

#include <fmt/core.h>

#include "api/route.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::api {
namespace {

/// Each with its whole path.
const std::vector<std::pair<std::string, Route>>& all_routes() {
  static const auto all = [] {
    std::vector<std::pair<std::string, Route>> routes;
    for (const auto table : {command_routes, page_routes, access_routes}) {
      for (const Route& each : table())
        routes.emplace_back(fmt::format("{}{}", each.path.starts_with('/') ? "" : "/api/v1/", each.path), each);
    }
    return routes;
  }();
  return all;
}

std::optional<std::map<std::string, std::string>> match(std::string_view pattern,
                                                        std::span<const std::string_view> parts) {
  const auto wanted = split(pattern, '/');
  if (wanted.size() != parts.size()) return std::nullopt;
  std::map<std::string, std::string> arguments;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (wanted[i].starts_with('{')) {
      arguments.emplace(wanted[i].substr(1, wanted[i].size() - 2), percent_decoded(parts[i]));
    } else if (wanted[i] != parts[i]) {
      return std::nullopt;
    }
  }
  return arguments;
}

int status_of(Refusal::Kind kind) {
  constexpr std::array kStatuses{400, 404, 409, 503};
  return kStatuses.at(std::to_underlying(kind));
}

std::optional<Response> objection(Access access, const Caller& caller) {
  if (caller.peer || access == Access::Anyone) return std::nullopt;
  if (!caller.identity) {
    return ask_for_credentials(
        "this takes a valid token, sent as 'Authorization: Bearer TOKEN', or a browser that is signed in; "
        "see 'dagward token create' and 'dagward ui'");
  }
  if (access == Access::Socket)
    return error_response(403, "this is served only on the control socket; use the dagward command on that machine");
  if (access == Access::Operator && caller.identity->role != Role::Operator)
    return error_response(403, in_quotes(caller.identity->actor) + " is a viewer, and this takes an operator");
  return std::nullopt;
}

}  // namespace

Response error_response(int status, const std::string& message) { return respond(Json{{"error", message}}, status); }

Response ask_for_credentials(const std::string& message) {
  Response response = error_response(401, message);
  response.headers["www-authenticate"] = "Bearer";
  return response;
}

bool is_routed(std::string_view path) {
  return path.starts_with("/api/") ||
         std::ranges::any_of(all_routes(), [&](const auto& each) { return each.first == path; });
}

Response route(Service& service, const Request& request, const Caller& caller) {
  const std::string_view path = request.path();
  const auto parts = split(path, '/');
  bool has_other_method = false;
  for (const auto& [pattern, each] : all_routes()) {
    auto from_path = match(pattern, parts);
    has_other_method = has_other_method || from_path;
    if (!from_path || each.method != request.method) continue;
    if (auto refusal = objection(each.access, caller)) return std::move(*refusal);
    try {
      return each.answer(service, Call(request, caller, std::move(*from_path), split_words(each.arguments)));
    } catch (const Refused& refused) {
      return error_response(status_of(refused.kind), refused.what());
    }
  }
  if (auto refusal = objection(Access::Viewer, caller)) return std::move(*refusal);
  if (has_other_method) return error_response(405, in_quotes(path) + " does not take " + in_quotes(request.method));
  return error_response(404, "there is nothing at " + in_quotes(path));
}

Response route_from_control_socket(Service& service, const Request& request) {
  return route(service, request, {Identity{os::account_name(request.peer), Role::Operator}, request.peer});
}

std::vector<RouteOutline> list_routes() {
  std::vector<RouteOutline> outlines;
  for (const auto& [path, each] : all_routes())
    outlines.push_back({std::string(each.method), path, split_words(each.arguments)});
  return outlines;
}

}  // namespace dagward::api
