#include "dagward/api/routes.hpp"

#include <fmt/core.h>

#include "api/http/handler_pool.hpp"
#include "api/routes/route.hpp"
#include "dagward/model/text.hpp"

namespace dagward::api {
namespace {

constexpr Duration kLongestWait = 1min;
/// These are in the order of `Workload`. Queries share two database connections, so more threads would only queue
/// there. Reports and searches have one each, so that neither takes more than one core however many clients ask.
constexpr auto kThreadsByWorkload = std::to_array<std::size_t>({1, 1, 2, 3, 4, 2, 1, 1});
static_assert(kThreadsByWorkload.size() == std::to_underlying(Workload::Searches) + 1U);

/// Gives every route, each with its whole path.
const std::vector<std::pair<std::string, Route>>& all_routes() {
  static const auto all = [] {
    std::vector<std::pair<std::string, Route>> routes;
    for (const auto table :
         {command_routes, page_routes, access_routes, forecast_routes, history_routes, fleet_routes}) {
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

std::optional<Response> access_refusal(Access access, const Caller& caller) {
  if (caller.peer || access == Access::Anyone) return std::nullopt;
  if (caller.why_signed_out) return ask_for_credentials(*caller.why_signed_out);
  if (!caller.identity) {
    return ask_for_credentials(
        "this takes a valid token, sent as 'Authorization: Bearer TOKEN', or a browser that is signed in; "
        "see 'dagward token create' and 'dagward ui'");
  }
  if (access == Access::Socket)
    return error_response(403, "this is served only on the control socket; use the dagward command on that machine");
  if (access >= Access::OperatorOrTask && caller.identity->role != Role::Operator)
    return error_response(403, in_quotes(caller.identity->actor) + " is a viewer, and this takes an operator");
  return std::nullopt;
}

struct RouteMatch {
  const Route* route = nullptr;
  std::map<std::string, std::string> from_path;
};

/// Gives the refusal if there is no such route, or if the caller may not use it.
std::expected<RouteMatch, Response> find_route(const Request& request, const Caller& caller) {
  const std::string_view path = request.path();
  const auto parts = split(path, '/');
  bool has_other_method = false;
  for (const auto& [pattern, each] : all_routes()) {
    auto from_path = match(pattern, parts);
    has_other_method = has_other_method || from_path;
    if (!from_path || each.method != request.method) continue;
    if (auto refusal = access_refusal(each.access, caller)) return std::unexpected(std::move(*refusal));
    return RouteMatch{&each, std::move(*from_path)};
  }
  if (auto refusal = access_refusal(Access::Viewer, caller)) return std::unexpected(std::move(*refusal));
  return std::unexpected(has_other_method
                             ? error_response(405, in_quotes(path) + " does not take " + in_quotes(request.method))
                             : error_response(404, "there is nothing at " + in_quotes(path)));
}

/// A request with all that its handler needs later, on another thread.
class RoutedRequest {
 public:
  RoutedRequest(RouteMatch found, Request request, Caller caller)
      : found_(std::move(found)), request_(std::move(request)), caller_(std::move(caller)) {}

  /// Parses the arguments, and throws `Refused` if they are invalid.
  [[nodiscard]] RequestArguments call() const {
    return {request_, caller_, found_.from_path, split_words(found_.route->arguments)};
  }

  [[nodiscard]] Response answer(const Services& services) const {
    try {
      const Route& route = *found_.route;
      Caller caller = caller_;
      if (caller.peer && route.access >= Access::OperatorOrTask)
        caller.task = granted(services.daemon.calling_task(*caller.peer));
      if (caller.task && route.access >= Access::Operator) {
        return error_response(403, fmt::format("this comes from {}, and a task may only read, and start or stop work; "
                                               "a person must do it, from an account of their own or with sudo",
                                               *caller.task));
      }
      return route.answer(services, {request_, caller, found_.from_path, split_words(route.arguments)});
    } catch (const Refused& refused) {
      return refusal_response(*refused.refusal);
    }
  }

 private:
  RouteMatch found_;
  Request request_;
  Caller caller_;
};

}  // namespace

bool is_routed(std::string_view path) {
  return path.starts_with("/api/") ||
         std::ranges::any_of(all_routes(), [&](const auto& each) { return each.first == path; });
}

Router::Router(const Services& services) : services_(services) {
  for (const std::size_t threads : kThreadsByWorkload)
    pools_.push_back(std::make_unique<HandlerPool>(HandlerPool::Limits{.threads = threads}));
}

Router::~Router() = default;

// NOLINTNEXTLINE(performance-unnecessary-value-param): it has the signature of every other handler of requests.
CancelWait Router::route(Request request, const Caller& caller, Respond respond) {
  auto found = find_route(request, caller);
  if (!found) {
    respond(std::move(found.error()));
    return {};
  }
  const Route& chosen = *found->route;
  const auto routed = std::make_shared<const RoutedRequest>(std::move(*found), std::move(request), caller);
  const auto answer_on_pool = [this, &chosen, routed, respond] {
    pools_.at(std::to_underlying(chosen.workload))
        ->submit([this, routed] { return routed->answer(services_); }, respond);
  };
  if (chosen.start_wait != nullptr) {
    try {
      const RequestArguments call = routed->call();
      if (const Duration patience = std::min(call.duration("wait").value_or(0s), kLongestWait); patience > 0s) {
        return chosen.start_wait(services_, call, patience,
                                 [answer_on_pool, respond](std::optional<Response> response) {
                                   if (response) return respond(std::move(*response));
                                   answer_on_pool();
                                 });
      }
    } catch (const Refused& refused) {
      respond(refusal_response(*refused.refusal));
      return {};
    }
  }
  answer_on_pool();
  return {};
}

std::vector<RouteOutline> list_routes() {
  std::vector<RouteOutline> outlines;
  for (const auto& [path, each] : all_routes())
    outlines.push_back({std::string(each.method), path, split_words(each.arguments)});
  return outlines;
}

}  // namespace dagward::api
