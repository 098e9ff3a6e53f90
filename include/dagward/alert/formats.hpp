#pragma once

// What each kind of channel is sent. What broke, why, and what to type come first in all of them.

#include "dagward/alert/channel.hpp"

namespace dagward::alert {

std::string plain_text(const Alert& alert, const Origin& origin);
std::string webhook_body(const Alert& alert, const Origin& origin);
std::string pagerduty_body(const Alert& alert, const Origin& origin, const std::string& routing_key);

/// More than a few alerts become a list, with a line for each.
std::string slack_body(std::span<const Alert> alerts, const Origin& origin);
std::size_t slack_capacity(std::span<const Alert> alerts, const Origin& origin);

/// With its headers.
std::string email_message(std::span<const Alert> alerts, const Origin& origin, const Channel& channel);

}  // namespace dagward::alert
