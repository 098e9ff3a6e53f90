#pragma once

// Sends alerts to one channel, whatever its type.

#include <atomic>
#include <span>

#include "dagward/alert/channel.hpp"

namespace dagward::alert {

struct DeliveryResult {
  enum class Kind : std::uint8_t { Delivered, TryAgain, Refused };

  Kind kind = Kind::Delivered;
  std::string error;  ///< Why the delivery failed, with any secrets masked.
  std::optional<Duration> retry_after;
};

/// Returns how many of the first alerts fit into one message of this channel.
std::size_t how_many_fit(const Channel& channel, const Origin& origin, std::span<const Alert> alerts);

/// Sends the alerts as one message. It blocks for at most half a minute, and returns early once `give_up` is set.
DeliveryResult deliver(const Channel& channel, const Origin& origin, std::span<const Alert> alerts,
                       const std::atomic<bool>& give_up);

/// Sends a test alert, and returns the error, or an empty text if it was delivered.
std::string test_channel(const Channel& channel, const Origin& origin, const std::string& actor);

}  // namespace dagward::alert
