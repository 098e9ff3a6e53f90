#pragma once

// The message formats of the kinds of channel. Each begins with what broke, why, and what to type.

#include <span>

#include "dagward/alert/channel.hpp"

namespace dagward::alert {

std::string plain_text(const Alert& alert, const Origin& origin);
std::string webhook_body(const Alert& alert, const Origin& origin);
std::string pagerduty_body(const Alert& alert, const Origin& origin, const std::string& routing_key);

/// Builds a Slack message. If there are more than a few alerts, each gets only one line of a list.
std::string slack_body(std::span<const Alert> alerts, const Origin& origin);
std::size_t slack_capacity(std::span<const Alert> alerts, const Origin& origin);

/// Builds a whole email, including its headers.
std::string email_message(std::span<const Alert> alerts, const Origin& origin, const Channel& channel);

}  // namespace dagward::alert
