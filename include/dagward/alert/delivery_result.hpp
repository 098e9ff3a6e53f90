#pragma once

// How a try to deliver alerts ends, and how long it may take.

#include <functional>
#include <map>

#include "dagward/model/incident.hpp"

namespace dagward::alert {

struct DeliveryResult {
  /// `Refused` is final for any message. `ContentRefused` is final for this one, but a smaller one may be accepted.
  enum class Kind : std::uint8_t { Delivered, TryAgain, Refused, ContentRefused };

  Kind kind = Kind::Delivered;
  std::string error;  ///< Why the delivery failed, with any secrets masked.
  std::optional<Duration> retry_after;
};

/// The result for each recipient of one message.
using DeliveryResults = std::map<std::string, DeliveryResult>;

/// How long a server may keep a delivery waiting.
struct Patience {
  Duration step = 20s;  ///< For each step until the message is sent.
  /// For the answer to the message. The server may have accepted it by then, so giving up risks a second copy.
  Duration answer = 20s;
};

struct DeliveryListener {
  /// Called with the ids of the messages that were delivered or dropped, and so need no longer be stored.
  std::function<void(std::vector<std::int64_t> messages)> done;
  /// Called after each try, with the name of the channel or the `recipient_name` of each recipient. `failing_for` is
  /// how long that has been failing, and `dropped` has the alerts that are given up for good.
  std::function<void(const std::string& name, const DeliveryResult& result, Duration failing_for,
                     const std::vector<Alert>& dropped)>
      tried;
};

}  // namespace dagward::alert
