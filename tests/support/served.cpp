#include "support/served.hpp"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include "dagward/model/text.hpp"
#include "dagward/os/socket.hpp"

namespace dagward::test {

Wire::Wire(int port) : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const sockaddr_in address{AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
  os::checked(::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "cannot connect");
  ::fcntl(socket_.get(), F_SETFL, O_NONBLOCK);
}

void Wire::send(std::string_view bytes) const {
  for (pollfd wait{socket_.get(), POLLOUT, 0}; !bytes.empty() && ::poll(&wait, 1, -1) > 0;) {
    const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0) return;
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
}

const std::string& Wire::received() {
  std::array<char, 4096> piece{};
  ssize_t got = 0;
  while ((got = ::recv(socket_.get(), piece.data(), piece.size(), 0)) > 0)
    received_.append(piece.data(), static_cast<std::size_t>(got));
  closed_ = got == 0 || errno != EAGAIN;
  return received_;
}

bool Wire::is_closed() {
  received();
  return closed_;
}

const std::string& Wire::rest() {
  wait_until([&] { return is_closed(); });
  return received_;
}

int Served::port() const {
  constexpr std::string_view kBefore = "listening on http://127.0.0.1:";
  const std::string said = daemon->err();
  return std::stoi(said.substr(said.find(kBefore) + kBefore.size()));
}

std::string Served::new_token(const std::string& name, const std::string& role) const {
  return json({"token", "create", name, "--role", role})["token"];
}

Headers Served::sign_in(const Json& proof) const {
  const api::Response response = http("POST", "session", {}, proof);
  return {{"cookie", std::string(split(response.headers.at("set-cookie"), ';').front())},
          {"dagward-session-key", Json::parse(response.body).at("key")}};
}

std::string Served::link_code() const {
  const std::string url = json({"ui"})["url"];
  return url.substr(url.find('#') + 1);
}

api::Response Served::http(const std::string& method, const std::string& path, Headers headers,
                           const Json& body) const {
  return api::exchange(
      Wire(port()).socket(),
      {method, path.starts_with('/') ? path : "/api/v1/" + path, body.is_null() ? "" : body.dump(), std::move(headers)},
      1min);
}

Json Served::get(const std::string& path) const {
  const api::Response response =
      api::exchange(os::connect_to(home() / "control.sock").value(), {"GET", "/api/v1/" + path}, 1min);
  if (response.status != 200) throw std::runtime_error(path + " gave " + response.body);
  return Json::parse(response.body);
}

Wire Served::events(const Headers& headers) const {
  Wire stream(port());
  std::string request = "GET /api/v1/events HTTP/1.1\r\nHost: localhost\r\n";
  for (const auto& [name, value] : headers) request += fmt::format("{}: {}\r\n", name, value);
  stream.send(request + "\r\n");
  wait_until([&] { return stream.received().contains("event: ping"); });
  return stream;
}

}  // namespace dagward::test
