#pragma once

#include "cli/framework/command.hpp"
#include "dagward/api/http.hpp"
#include "dagward/model/json.hpp"

namespace dagward::cli {

/// The daemon cannot answer just now, but may in a moment.
struct Busy : CommandError {
  explicit Busy(const std::string& message) : CommandError(Exit::Failed, message) {}
};

/// A client of the daemon's API, over the control socket. If the daemon refuses a request, the call throws
/// `CommandError` with the daemon's message.
class Client {
 public:
  explicit Client(const Arguments& arguments);

  [[nodiscard]] const daemon::Home& home() const { return home_; }
  /// Whether a daemon seems to run in the home. It is also true if the socket is there but this user may not use it.
  [[nodiscard]] bool has_daemon() const;

  /// Sends a GET request. `path` is relative to `/api/v1/`. Arguments that are null are left out.
  [[nodiscard]] api::Response fetch(const std::string& path, const Json& arguments = {}) const;
  [[nodiscard]] Json get(const std::string& path, const Json& arguments = {}) const;
  api::Response submit(const std::string& path, const Json& arguments) const;
  Json post(const std::string& path, const Json& arguments = {}) const;
  [[nodiscard]] Json remove(const std::string& path) const;

  /// Repeats `request` through an outage of the database, or a restart of the daemon.
  static void persist(const std::function<void()>& request);

 private:
  [[nodiscard]] api::Response send(const api::Request& request) const;

  daemon::Home home_;
};

std::string dag_path(const Arguments& arguments);
std::string run_path(RunId run);

/// Prints `json` if `--json` was given, and returns whether it was.
bool printed_as_json(const Arguments& arguments, const Json& json);

/// Returns a field as text. The text is empty if the field is null or absent.
std::string text_of(const Json& object, const char* field);
std::optional<Time> time_of(const Json& object, const char* field);
/// Returns a time field in the form `3m ago`, or an empty text if the field holds no time.
std::string relative_time_of(const Json& object, const char* field);

}  // namespace dagward::cli
