#include "support/receiver.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <deque>
#include <regex>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::test {
namespace {

std::string text_objection(const Json& text, std::size_t limit) {
  static const std::regex link("<https?://[^<>| ]*(\\|[A-Za-z ]+)?>|&amp;|&lt;|&gt;");
  if (text.empty() || count_characters(text.get<std::string>()) > limit) return "invalid_blocks";
  return std::regex_replace(text.get<std::string>(), link, "").find_first_of("<>&") == std::string::npos ? ""
                                                                                                         : "unescaped";
}

Receiver::Judge limited(std::size_t most, Duration window, int success, std::string (*objection)(const std::string&)) {
  return [=, recent = std::deque<SteadyTime>()](const api::Request& request) mutable -> api::Response {
    while (!recent.empty() && os::now().steady - recent.front() > window) recent.pop_front();
    if (recent.size() >= most) return {.status = 429, .headers = {{"retry-after", "1"}}};
    recent.push_back(os::now().steady);
    const std::string problem = objection(request.body);
    return {problem.empty() ? success : 400, problem};
  };
}

}  // namespace

Listener listen_on_loopback() {
  os::Fd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  os::checked(::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size), "cannot bind");
  os::checked(::listen(socket.get(), SOMAXCONN), "cannot listen");
  ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return {std::move(socket), ntohs(address.sin_port)};
}

Receiver::Receiver(Judge judge)
    : judge_(std::move(judge)),
      server_(std::move(listener_.socket), [this](const api::Request& request, const api::Respond& respond) {
        respond(answer(request));
        return api::CancelWait();
      }) {}

std::string Receiver::url(const std::string& path) const {
  return fmt::format("http://127.0.0.1:{}{}", listener_.port, path);
}

void Receiver::set_judge(Judge judge) {
  const std::scoped_lock lock(mutex_);
  judge_ = std::move(judge);
}

api::Response Receiver::answer(const api::Request& request) {
  const std::scoped_lock lock(mutex_);
  api::Response response = judge_ ? judge_(request) : api::Response();
  statuses_.push_back(response.status);
  if (response.status < 300) accepted_.push_back(request);
  return response;
}

std::vector<api::Request> Receiver::accepted() const {
  const std::scoped_lock lock(mutex_);
  return accepted_;
}

std::vector<Json> Receiver::bodies() const {
  std::vector<Json> parsed;
  for (const api::Request& request : accepted()) parsed.push_back(Json::parse(request.body));
  return parsed;
}

std::vector<int> Receiver::statuses() const {
  const std::scoped_lock lock(mutex_);
  return statuses_;
}

std::string slack_objection(const std::string& body) {
  const Json message = Json::parse(body);
  if (message.at("blocks").size() > 50) return "invalid_blocks";
  std::string objection = text_objection(message.at("text"), 4000);
  std::size_t characters = 0;
  for (const Json& block : message["blocks"]) {
    characters += count_characters(block.dump());
    if (block.contains("text"))
      objection += text_objection(block["text"]["text"], block["type"] == "header" ? 150 : 3000);
    for (const Json& field : block.value("fields", block.value("elements", Json::array())))
      objection += text_objection(field["text"], 2000);
  }
  return characters > 11'000 ? "msg_blocks_too_long" : objection;
}

std::string pagerduty_objection(const std::string& body) {
  const Json event = Json::parse(body);
  if (body.size() > 512'000 || event.value("routing_key", "").empty() || event.value("dedup_key", "").size() > 255)
    return "invalid event";
  if (event.at("event_action") == "resolve") return event.contains("dedup_key") ? "" : "no dedup_key";
  const Json& payload = event.at("payload");
  const bool is_whole = !payload.value("summary", "").empty() && !payload.value("source", "").empty() &&
                        (payload["severity"] == "critical" || payload["severity"] == "warning");
  return event["event_action"] == "trigger" && is_whole && count_characters(payload.value("summary", "")) <= 1024
             ? ""
             : "invalid payload";
}

Receiver::Judge like_slack() { return limited(1, 1s, 200, slack_objection); }
Receiver::Judge like_pagerduty() { return limited(120, 1min, 202, pagerduty_objection); }

}  // namespace dagward::test
