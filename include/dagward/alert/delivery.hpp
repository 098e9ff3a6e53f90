#pragma once

// Sends alerts to one channel, whatever its type.

#include <atomic>
#include <span>

#include "dagward/alert/channel.hpp"
#include "dagward/alert/delivery_result.hpp"

namespace dagward::alert {

Patience patience_with(ChannelType type);

/// Returns the addresses of a mail channel. Any other channel has one recipient, which is an empty text.
std::vector<std::string> recipients_of(const Channel& channel);

/// Names one recipient in an incident or a log, as in `mail:ops@example.com`. A channel's only recipient has the
/// channel's own name.
std::string recipient_name(const Channel& channel, const std::string& recipient);

/// Returns the name of the channel in a name that `recipient_name` has made.
inline std::string channel_of(const std::string& name) { return name.substr(0, name.find(':')); }

/// Returns how many of the first alerts fit into one message of this channel.
std::size_t how_many_fit(const Channel& channel, const Origin& origin, std::span<const Alert> alerts);

/// Takes out of an alert the next part that a channel may have objected to. Returns false if no such part is left.
bool shorten(Alert& alert);

/// Sends the alerts as one message to some of the channel's recipients. It blocks, but returns early once `give_up` is
/// set.
DeliveryResults deliver(const Channel& channel, const std::vector<std::string>& recipients, const Origin& origin,
                        std::span<const Alert> alerts, Patience patience, const std::atomic<bool>& give_up);

/// Sends a test alert, and returns the error, or an empty text if it was delivered to every recipient.
std::string test_channel(const Channel& channel, const Origin& origin, const std::string& actor);

}  // namespace dagward::alert
