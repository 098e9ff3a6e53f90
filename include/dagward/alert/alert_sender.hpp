#pragma once

#include <functional>
#include <map>
#include <memory>

#include "dagward/alert/delivery.hpp"
#include "dagward/alert/reserve.hpp"
#include "dagward/os/serial_thread.hpp"

namespace dagward::alert {

class Outbox;

/// A channel's name has this ending while alerts are resolved under a routing key that it no longer has.
inline constexpr std::string_view kFormerKey = ":former-key";

/// Delivers each channel's messages, at least once and in order. Each channel has a thread of its own, so a slow or
/// dead channel delays no other. The threads start when the channels are configured, because the system may have no
/// thread to spare when an alert is due. Call it only on the loop, which is also where it calls back.
class AlertSender {
 public:
  AlertSender(os::Loop& loop, Origin origin, DeliveryListener listener);
  ~AlertSender();

  /// Sets the channels. The waiting messages of a channel whose settings have changed are tried again without backing
  /// off. Those of a channel that has been removed are dropped.
  void configure(const std::vector<Channel>& channels);

  /// Resolves these alerts under each PagerDuty key that `configure` has taken out of use since the last call. A
  /// resolve under another key would not reach them.
  void resolve_under_former_keys(const std::vector<Alert>& open);

  /// Sets the base of the links in the messages that are sent from now on.
  void set_url(std::string url) { origin_.url = std::move(url); }

  /// Queues a message, unless it has been posted before. The id 0 marks a message that is not stored in the database.
  void post(Message message);

  /// Ends the back-off of a channel that is known to work again.
  void try_now(const std::string& channel);

  /// Whether every channel has a recipient whose last try, if it has had one, succeeded.
  [[nodiscard]] bool is_healthy() const;
  /// Whether every recipient either has no waiting message or is failing.
  [[nodiscard]] bool is_idle() const;

  /// Sends the heartbeat as a GET request, unless the last one is still under way. `done` gets the error, or an empty
  /// text.
  void beat(const std::string& url, std::function<void(std::string)> done);

 private:
  void set_timer();
  Outbox& outbox_named(const std::string& name, bool is_former);
  void keep_as_former(const Outbox& outbox);

  os::Loop& loop_;
  Origin origin_;
  DeliveryListener listener_;
  std::map<std::string, std::unique_ptr<Outbox>> outboxes_;
  std::atomic<bool> stopping_ = false;
  bool is_beating_ = false;
  AlertResourceReserve reserve_;
  os::Timer<SteadyTime> timer_;
  /// It sends the heartbeat, and serves any channel that could not get a thread of its own.
  os::SerialThread shared_thread_;
};

}  // namespace dagward::alert
