#include "dagward/api/http_guard.hpp"

#include <fmt/core.h>

#include "api/access/session_secret.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/os/tcp.hpp"
#include "dagward/ui/files.hpp"

namespace dagward::api {
namespace {

constexpr auto kHardening = std::to_array<std::pair<const char*, const char*>>({
    {"content-security-policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"},
    {"x-content-type-options", "nosniff"},
    {"x-frame-options", "DENY"},
    {"referrer-policy", "same-origin"},
    {"cross-origin-resource-policy", "same-origin"},
    {"cache-control", "no-store"},
});

/// Another site can point a name of its own at this address, and is then of the same origin. It cannot do so with an
/// address. Any port will do, since a tunnel or a container may change it.
bool is_known_host(std::string_view header, const HostNames& names) {
  const auto endpoint = os::parse_endpoint(header);
  // No browser leaves the header out, and some load balancers' checks do.
  return header.empty() || (endpoint && (endpoint->is_numeric() || endpoint->host == "localhost" ||
                                         names.hosts.contains(endpoint->host)));
}

/// A cookie's SameSite does not tell one port or subdomain from another, so the origin is checked as well.
bool is_cross_origin(const Request& request, const HostNames& names) {
  const std::string_view site = request.header("sec-fetch-site");
  if (site == "cross-site" || site == "same-site") return true;
  const std::string origin = lower_ascii(request.header("origin"));
  const std::string host = lower_ascii(request.header("host"));
  return !origin.empty() && origin != names.public_url && origin != "http://" + host && origin != "https://" + host;
}

std::optional<std::string_view> bearer_token(const Request& request) {
  const auto words = split_words(request.header("authorization"));
  // Another scheme may be meant for a proxy in front.
  if (words.empty() || lower_ascii(words.front()) != "bearer") return std::nullopt;
  return words.back();
}

/// Another port of the host can set a cookie of the same name, so there may be several, and any may be the right one.
std::vector<std::string> session_secrets(const Request& request, const Keyring& keyring) {
  const std::string start = keyring.cookie_name() + '=';
  std::vector<std::string> secrets;
  for (const std::string_view cookie : split(request.header("cookie"), ';')) {
    if (!trim(cookie).starts_with(start)) continue;
    const SessionSecret secret{std::string(trim(cookie).substr(start.size())),
                               std::string(request.header(kSessionKeyHeader))};
    secrets.push_back(secret.whole());
  }
  return secrets;
}

/// It is for a request that nobody could be identified by, and gives nothing unless that comes from a sign-in.
std::optional<std::string> why_signed_out(const Request& request, const Keyring& keyring) {
  if (bearer_token(request) || request.header(kSessionKeyHeader).empty()) return std::nullopt;
  for (const std::string& secret : session_secrets(request, keyring)) {
    if (const auto why = keyring.why_ended(secret)) return "your sign-in has ended: " + *why;
  }
  return "your sign-in has expired, or the daemon no longer knows it";
}

bool has_json_body(const Request& request) {
  return lower_ascii(trim(split(request.header("content-type"), ';').front())) == "application/json";
}

bool uses_https(const Request& request, const HostNames& names) {
  const std::string_view origin = request.header("origin");
  return (origin.empty() ? names.public_url : origin).starts_with("https://");
}

/// The page has URLs of its own, such as `/runs/7`, so every path outside `/assets/` gets `index.html`.
Response page_file(const Request& request) {
  const std::string_view path = request.path();
  const auto file = ui::find_file(path.starts_with("/assets/") ? path : "/index.html");
  if (!file || request.method != "GET") return error_response(404, "there is nothing at " + in_quotes(path));
  const bool is_unchanged = request.header("if-none-match").contains(file->etag);
  return {.status = is_unchanged ? 304 : 200,
          .body = std::string(is_unchanged ? "" : file->bytes),
          .type = std::string(file->type),
          .headers = {{"etag", std::string(file->etag)}, {"cache-control", "no-cache"}}};
}

/// A refusal or a file of the web page. It gives nothing for a request that may go on to the router.
std::optional<Response> response_without_router(const Request& request, const Caller& caller, const HostNames& names) {
  if (!is_known_host(request.header("host"), names)) {
    return error_response(403, fmt::format("the daemon is not known as {}; set 'public_url', or add the name to "
                                           "'allowed_hosts'",
                                           in_quotes(request.header("host"))));
  }
  if (!is_routed(request.path())) return page_file(request);
  if (request.method == "GET") return std::nullopt;
  if (is_cross_origin(request, names)) {
    return error_response(403,
                          "a write from another origin is refused; behind a proxy, set 'public_url' to the "
                          "address that browsers use");
  }
  // A form on another site cannot send this type, even from a browser that names no origin.
  if (caller.identity && !bearer_token(request) && !has_json_body(request))
    return error_response(403, "a browser's write must have the content type application/json");
  return std::nullopt;
}

}  // namespace

void HttpGuard::set_names(HostNames names) {
  const std::scoped_lock lock(mutex_);
  names_ = std::move(names);
}

std::optional<Identity> HttpGuard::identify(const Request& request) const {
  if (const auto token = bearer_token(request)) return keyring_.by_token(*token);
  for (const std::string& secret : session_secrets(request, keyring_)) {
    if (auto identity = keyring_.by_session(secret, os::now().wall)) return identity;
  }
  return std::nullopt;
}

CancelWait HttpGuard::answer(Request request, Respond respond) const {
  Respond respond_hardened = [respond = std::move(respond)](Response response) {
    response.headers.insert(kHardening.begin(), kHardening.end());
    respond(std::move(response));
  };
  const HostNames names = [&] {
    const std::scoped_lock lock(mutex_);
    return names_;
  }();
  Caller caller{.identity = identify(request), .uses_https = uses_https(request, names)};
  if (!caller.identity) caller.why_signed_out = why_signed_out(request, keyring_);
  auto own_response = response_without_router(request, caller, names);
  if (!own_response) return router_.route(std::move(request), caller, std::move(respond_hardened));
  respond_hardened(std::move(*own_response));
  return {};
}

}  // namespace dagward::api
