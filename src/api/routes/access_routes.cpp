// The routes for tokens and for signing in.

#include <fmt/core.h>

#include "api/access/session_secret.hpp"
#include "api/routes/route.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::api {
namespace {

Json render_session(const std::string& actor, Role role) { return {{"name", actor}, {"role", role}}; }

/// The cookie is SameSite=Lax, so that a link from an alert arrives signed in. That is safe, since no GET changes
/// anything.
Response with_cookie(Response response, const Services& services, const RequestArguments& call, std::string_view value,
                     Duration life) {
  response.headers["set-cookie"] =
      fmt::format("{}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{}", services.keyring.cookie_name(), value,
                  life / 1s, call.caller().uses_https ? "; Secure" : "");
  return response;
}

Response who_am_i(const Services&, const RequestArguments& call) {
  return respond(render_session(call.actor(), call.caller().identity.value().role));
}

Response sign_in(const Services& services, const RequestArguments& call) {
  const auto token = call.text("token");
  const auto code = call.text("code");
  if (token.has_value() == code.has_value()) return error_response(400, "give either 'token' or 'code'");
  const auto session = granted(token ? services.keyring.sign_in_by_token(trim(*token), os::now().wall)
                                     : services.keyring.sign_in_by_link(*code, os::now().wall));
  if (!session) {
    return ask_for_credentials(token ? "this token is unknown, or has been revoked"
                                     : "this link has been used or has expired; 'dagward ui' prints a new one");
  }
  const SessionSecret secret = SessionSecret::from_whole(session->secret);
  // This is the only answer with the key in it. If the cookie alone could fetch the key, it would be enough to act.
  Json json = render_session(session->record.actor, session->record.role);
  json["key"] = secret.key;
  return with_cookie(respond(json), services, call, secret.cookie, Keyring::kSessionLife);
}

Response sign_out(const Services& services, const RequestArguments& call) {
  granted(services.keyring.sign_out(call.caller().identity.value()));
  services.feed.recheck_access();
  return with_cookie(respond(Json::object()), services, call, "", 0s);
}

Response sign_out_everybody(const Services& services, const RequestArguments&) {
  const std::size_t ended = granted(services.keyring.sign_out_everybody());
  services.feed.recheck_access();
  return respond(Json{{"signed_out", ended}});
}

Response make_link(const Services& services, const RequestArguments& call) {
  const std::string base = granted(services.daemon.page_url());
  if (base.empty()) return error_response(409, "no web page is served, since 'listen' is off");
  // A browser sends no fragment, so the code reaches no proxy's log, and no preview of the link uses it up.
  const auto [code, expires_at] = services.keyring.make_link(call.actor(), os::now().wall);
  return respond(Json{{"url", fmt::format("{}/signin#{}", base, code)}, {"expires_at", expires_at}}, 201);
}

Response create_token(const Services& services, const RequestArguments& call) {
  const auto role = call.choice<Role>("role");
  if (!role) return error_response(400, "'role' is missing");
  const auto [secret, token] =
      granted(services.keyring.create_token(call.required_text("name"), *role, call.actor(), os::now().wall));
  Json json = render(token);
  json["token"] = secret;
  return respond(json, 201);
}

Response revoke_token(const Services& services, const RequestArguments& call) {
  const auto token = services.keyring.revoke_token(call.required_text("name"));
  services.feed.recheck_access();
  return respond(token);
}

// Signing in counts as a query, so that anonymous clients can never take the threads for commands.
// clang-format off
constexpr auto kAccessRoutes = std::to_array<Route>({
    {"GET",    "session",       "", who_am_i, Access::Viewer, Workload::Control},
    {"POST",   "session",       "token code", sign_in, Access::Anyone, Workload::Queries},
    {"DELETE", "session",       "", sign_out, Access::Viewer},
    {"DELETE", "sessions",      "", sign_out_everybody, Access::Socket},
    {"POST",   "links",         "", make_link, Access::Socket, Workload::Control},
    {"GET",    "tokens",        "", [](const Services& s, const RequestArguments&) { return respond(render(s.keyring.tokens())); }, Access::Socket, Workload::Control},
    {"POST",   "tokens",        "name role", create_token, Access::Socket},
    {"DELETE", "tokens/{name}", "", revoke_token, Access::Socket},
});
// clang-format on

}  // namespace

std::span<const Route> access_routes() { return kAccessRoutes; }

}  // namespace dagward::api
