#include "cli/framework/client.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <thread>

#include "cli/framework/terminal.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/os/socket.hpp"

namespace dagward::cli {
namespace {

constexpr Duration kAnswerPatience = 2min;
constexpr Duration kRestartPatience = 15s;

bool is_absence(int error) { return error == ENOENT || error == ECONNREFUSED || error == ENOTDIR; }

bool is_vacant(const daemon::Home& home) {
  const auto connection = os::connect_to(home.control_socket());
  return !connection && is_absence(connection.error());
}

/// A home that was named is never swapped for another: a command must not reach a daemon that it was not meant for.
daemon::Home choose_home(const Arguments& arguments) {
  daemon::Home home = arguments.home();
  if (arguments.named_home() || !is_vacant(home) || home.lock_holder()) return home;
  const daemon::Home system = daemon::Home::of_system();
  // While the system's daemon is down, the members of its group must not be told to start a daemon of their own.
  const bool has_only_that = ::access(home.root().c_str(), F_OK) < 0 && ::access(system.logs().c_str(), R_OK) == 0;
  return has_only_that || !is_vacant(system) ? system : home;
}

[[noreturn]] void explain_no_connection(const daemon::Home& home, int error) {
  const std::string root = home.root();
  if (error == EACCES || error == EPERM) {
    throw CommandError(
        Exit::Failed,
        fmt::format("you lack permission to use the daemon in {}; run this as its user or with sudo, or join its group",
                    root));
  }
  if (!is_absence(error))
    throw CommandError(Exit::Failed, fmt::format("cannot reach the daemon in {}: {}", root, os::error_text(error)));
  if (const auto holder = home.lock_holder()) {
    throw CommandError(
        Exit::NoDaemon,
        fmt::format("the daemon in {} (pid {}) is starting or stopping; try again in a moment", root, *holder));
  }
  throw CommandError(Exit::NoDaemon,
                     fmt::format("no daemon runs in {}; start one with '{}', or name its folder with --home", root,
                                 home.start_command()));
}

}  // namespace

Client::Client(const Arguments& arguments) : home_(choose_home(arguments)) {}

bool Client::has_daemon() const { return !is_vacant(home_); }

api::Response Client::send(const api::Request& request) const {
  const auto socket = os::connect_to(home_.control_socket());
  if (!socket) explain_no_connection(home_, socket.error());
  api::Response response;
  try {
    response = api::exchange(*socket, request, request.target == "/api/v1/daemon" ? 5s : kAnswerPatience);
  } catch (const std::runtime_error& error) {
    throw CommandError(Exit::NoDaemon,
                       fmt::format("the daemon in {} gave no answer: {}{}", home_.root().string(), error.what(),
                                   request.method == "GET" ? "" : "; the command may or may not have taken effect"));
  }
  if (response.status < 300) return response;
  const std::string message = text_of(Json::parse(response.body), "error");
  if (response.status == 503) throw Busy(message);
  throw CommandError(Exit::Failed, message);
}

api::Response Client::fetch(const std::string& path, const Json& arguments) const {
  std::string target = "/api/v1/" + path;
  for (const auto& [name, value] : arguments.items()) {
    if (!value.is_null())
      target += fmt::format("{}{}={}", target.contains('?') ? '&' : '?', name,
                            percent_encoded(text_of(arguments, name.c_str())));
  }
  return send({"GET", target});
}

Json Client::get(const std::string& path, const Json& arguments) const {
  return Json::parse(fetch(path, arguments).body);
}

api::Response Client::submit(const std::string& path, const Json& arguments) const {
  std::string body;
  try {
    if (!arguments.is_null()) body = arguments.dump();
  } catch (const Json::type_error&) {
    throw CommandError(Exit::Failed, "an argument is not UTF-8 text");
  }
  return send({"POST", "/api/v1/" + path, body});
}

Json Client::post(const std::string& path, const Json& arguments) const {
  return Json::parse(submit(path, arguments).body);
}

Json Client::remove(const std::string& path) const { return Json::parse(send({"DELETE", "/api/v1/" + path}).body); }

void Client::persist(const std::function<void()>& request) {
  for (SteadyTime give_up = SteadyTime::max(); true; std::this_thread::sleep_for(100ms)) {
    try {
      request();
      return;
    } catch (const Busy&) {
      give_up = SteadyTime::max();
    } catch (const CommandError& stop) {
      give_up = std::min(give_up, os::now().steady + kRestartPatience);
      if (stop.exit != Exit::NoDaemon || os::now().steady > give_up) throw;
    }
  }
}

std::string dag_path(const Arguments& arguments) { return "dags/" + percent_encoded(arguments.text("DAG")); }
std::string run_path(RunId run) { return fmt::format("runs/{}", run); }

bool printed_as_json(const Arguments& arguments, const Json& json) {
  if (arguments.wants_json()) print_line(json_text(json, 2));
  return arguments.wants_json();
}

std::string text_of(const Json& object, const char* field) {
  const auto found = object.find(field);
  if (found == object.end() || found->is_null()) return "";
  return found->is_string() ? found->get<std::string>() : found->dump();
}

std::optional<Time> time_of(const Json& object, const char* field) { return parse_time(text_of(object, field)); }

std::string relative_time_of(const Json& object, const char* field) {
  const auto time = time_of(object, field);
  return time ? relative(*time) : "";
}

}  // namespace dagward::cli
