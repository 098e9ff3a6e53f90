#pragma once

#include "api/call.hpp"
#include "dagward/api/render.hpp"

namespace dagward::api {

inline constexpr std::int64_t kMostRows = 1'000'000;

/// Who may call a route over TCP.
enum class Access : std::uint8_t { Anyone, Viewer, Operator, Socket };

struct Route {
  std::string_view method;
  std::string_view path;       ///< Under `/api/v1/`, unless it starts with a slash.
  std::string_view arguments;  ///< Those of the query or the body.
  Response (*answer)(Service&, const Call&) = nullptr;
  Access access = method == "GET" ? Access::Viewer : Access::Operator;
};

std::span<const Route> command_routes();
std::span<const Route> page_routes();
std::span<const Route> access_routes();

inline Response respond(const Json& json, int status = 200) { return {status, json_text(json) + "\n"}; }

template <class T>
Response respond(const Answer<T>& answer) {
  if (!answer) throw Refused(answer.error());
  return respond(render(*answer));
}

/// A 401.
Response ask_for_credentials(const std::string& message);

}  // namespace dagward::api
