#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dagward/model/definition/dag.hpp"
#include "dagward/model/incident.hpp"

namespace dagward::alert {

enum class ChannelType : std::uint8_t { Slack, Webhook, PagerDuty, Email, Command };
constexpr auto names_of(ChannelType) { return names("slack", "webhook", "pagerduty", "email", "command"); }

/// A configured destination for alerts. Its URL, key, password, headers and variables are secrets.
struct Channel {
  std::string name;
  ChannelType type = ChannelType::Webhook;
  Severity min_severity = Severity::Warning;
  /// With either of these, it takes only the DAGs that have one of the owners or one of the tags.
  std::vector<std::string> owners;
  std::vector<std::string> tags;
  std::string report;  ///< The schedule on which it is sent `dagward report`, if any.
  std::string url;
  std::string ca_file;
  std::vector<std::string> headers;
  std::string routing_key;
  std::string from;
  std::vector<std::string> to;
  std::string username;
  std::string password;
  bool tls = true;  ///< Whether mail that leaves the machine must be encrypted.
  std::vector<std::string> argv;
  Variables env;
  std::string workdir = "/";
  std::vector<std::string> secrets;  ///< Every value that was filled in for a `${NAME}`.

  bool operator==(const Channel&) const = default;
};

/// The daemon that the alerts come from.
struct Origin {
  std::string host;
  std::string id;         ///< Tells apart incidents that have the same id on two daemons.
  std::string home_flag;  ///< The `--home` option that a command needs to reach the daemon, if any.
  std::string url;        ///< The base of links to the daemon's web page, or empty if it has none.
};

/// Checks the URL of a channel or a heartbeat. A problem is worded to follow "must", and does not quote the URL, which
/// is a secret.
std::optional<std::string> url_problem(const std::string& url, bool for_mail);

}  // namespace dagward::alert
