#pragma once

#include "api/routes/request_arguments.hpp"
#include "dagward/api/render.hpp"
#include "dagward/api/services.hpp"

namespace dagward::api {

inline constexpr std::int64_t kMostRows = 1'000'000;

/// Who may call a route. A person on the control socket may call all.
enum class Access : std::uint8_t {
  Anyone,
  Viewer,          ///< Tasks may call it too.
  OperatorOrTask,  ///< It only starts or stops work.
  Operator,
  Socket
};

/// What a route's handler may have to wait for. Each workload has threads of its own, so one that is stuck holds up no
/// other: slow queries do not delay a command, and a database that hangs does not delay `/healthz` or a stop.
enum class Workload : std::uint8_t {
  Health,    ///< It waits for the daemon's loop. Anybody may ask for it.
  Metrics,   ///< It waits for the daemon's loop, and may have much to render.
  Control,   ///< It waits for the daemon's loop at most.
  Queries,   ///< It reads from the database or from log files.
  Commands,  ///< It waits for a commit.
  Checks,    ///< It waits for something outside, such as an alert channel or the DAG folder.
  Reports,   ///< It works through a long stretch of history.
  Searches,  ///< It works through many logs, for a fraction of a second at a time.
};

/// Ends a long wait with the response, or with nothing if the route's `answer` is to give the response now.
using EndWait = std::function<void(std::optional<Response>)>;

struct Route {
  std::string_view method;
  std::string_view path;       ///< It is under `/api/v1/`, unless it starts with a slash.
  std::string_view arguments;  ///< Those of the query or the body.
  Response (*answer)(const Services&, const RequestArguments&) = nullptr;
  Access access = method == "GET" ? Access::Viewer : Access::Operator;
  Workload workload = method == "GET" ? Workload::Queries : Workload::Commands;
  /// For a request with a `wait`, this is called first. It must not block, so the wait holds no thread.
  CancelWait (*start_wait)(const Services&, const RequestArguments&, Duration patience, EndWait) = nullptr;
};

std::span<const Route> command_routes();
std::span<const Route> page_routes();
std::span<const Route> access_routes();
std::span<const Route> forecast_routes();
std::span<const Route> history_routes();
std::span<const Route> fleet_routes();

inline Response respond(const Json& json, int status = 200) { return {status, json_text(json) + "\n"}; }

template <class T>
Response respond(const Answer<T>& answer) {
  if (!answer) throw Refused(answer.error());
  return respond(render(*answer));
}

inline Response refusal_response(const Refusal& refusal) {
  constexpr std::array kStatuses{400, 404, 409, 503};
  Json json{{"error", refusal.message}};
  if (!refusal.fields.empty()) json["fields"] = refusal.fields;
  return respond(json, kStatuses.at(std::to_underlying(refusal.kind)));
}

inline Response ask_for_credentials(const std::string& message) {
  Response response = error_response(401, message);
  response.headers["www-authenticate"] = "Bearer";
  return response;
}

}  // namespace dagward::api
