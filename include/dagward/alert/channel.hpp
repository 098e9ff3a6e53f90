#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dagward/model/dag.hpp"
#include "dagward/model/incident.hpp"

namespace dagward::alert {

enum class ChannelType : std::uint8_t { Slack, Webhook, PagerDuty, Email, Command };
constexpr auto names_of(ChannelType) { return names("slack", "webhook", "pagerduty", "email", "command"); }

/// Its URL, key, password, headers and variables are secrets.
struct Channel {
  std::string name;
  ChannelType type = ChannelType::Webhook;
  Severity min_severity = Severity::Warning;
  std::string url;
  std::string ca_file;
  std::vector<std::string> headers;
  std::string routing_key;
  std::string from;
  std::vector<std::string> to;
  std::string username;
  std::string password;
  bool tls = true;  ///< Mail that leaves the machine must be encrypted.
  std::vector<std::string> argv;
  Variables env;
  std::string workdir = "/";
  std::vector<std::string> secrets;  ///< All that was filled in for a `${NAME}`.

  bool operator==(const Channel&) const = default;
};

/// The daemon that the alerts come from.
struct Origin {
  std::string host;
  std::string id;         ///< Keeps two daemons' incident 7 apart.
  std::string home_flag;  ///< What a command needs at its end to reach it.
  std::string url;        ///< The base of links to its web page; empty if it has none.
};

struct DeliveryResult {
  enum class Kind : std::uint8_t { Delivered, TryAgain, Refused };

  Kind kind = Kind::Delivered;
  std::string error;  ///< It holds no secret.
  std::optional<Duration> retry_after;
};

/// How many of these, from the front, fit into one message of this channel.
std::size_t how_many_fit(const Channel& channel, const Origin& origin, std::span<const Alert> alerts);

/// Sends them as one message. It blocks, for at most half a minute, or until `give_up` is set.
DeliveryResult deliver(const Channel& channel, const Origin& origin, std::span<const Alert> alerts,
                       const std::atomic<bool>& give_up);

/// Sends a made-up alert, and gives the error, if any.
std::string test_channel(const Channel& channel, const Origin& origin, const std::string& actor);

/// What a channel's or a heartbeat's URL must be, if this one is not that. It does not quote the URL.
std::optional<std::string> url_problem(const std::string& url, bool for_mail);

}  // namespace dagward::alert
