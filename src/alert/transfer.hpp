#pragma once

// The transports that carry alerts out of the process. Each call blocks until it is done, has timed out, or `give_up`
// is set.

#include <atomic>

#include "dagward/alert/channel.hpp"
#include "dagward/alert/delivery_result.hpp"

namespace dagward::alert {

struct Reply {
  std::string failure;  ///< Why no answer came at all. It is empty if one did.
  long status = 0;
  std::string body;
  std::optional<Duration> retry_after;
};

/// Posts the body. TLS is verified. No redirect is followed, since it would turn the POST into a GET that looks like a
/// success.
Reply post_json(const Channel& channel, const std::string& body, Patience patience, const std::atomic<bool>& give_up);
Reply get(const std::string& url, const std::atomic<bool>& give_up);

DeliveryResults send_mail(const Channel& channel, const std::vector<std::string>& recipients,
                          const std::string& message, Patience patience, const std::atomic<bool>& give_up);

/// Returns the error, or an empty text on success.
std::string run_command(const Channel& channel, const std::string& input, const std::atomic<bool>& give_up);

}  // namespace dagward::alert
