#pragma once

#include "cli/framework/command.hpp"
#include "dagward/api/http.hpp"
#include "dagward/model/json.hpp"

namespace dagward::cli {

/// The daemon cannot answer just now, but may in a moment.
struct Busy : Stop {
  explicit Busy(const std::string& message) : Stop(Exit::Failed, message) {}
};

/// The daemon's API. Calls throw `Stop` with the daemon's words if it refuses.
class Client {
 public:
  explicit Client(const Arguments& arguments);

  [[nodiscard]] const daemon::Home& home() const { return home_; }
  /// Throws if that cannot be told.
  [[nodiscard]] bool has_daemon() const;

  /// `path` is under `/api/v1/`. Arguments that are null are left out.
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

/// Prints `json` if that is what was asked for, and tells whether it was.
bool printed_as_json(const Arguments& arguments, const Json& json);

/// Empty for null, and for a field that is absent.
std::string text_of(const Json& object, const char* field);
std::optional<Time> time_of(const Json& object, const char* field);
/// `3m ago`, or nothing.
std::string relative_time_of(const Json& object, const char* field);

}  // namespace dagward::cli
