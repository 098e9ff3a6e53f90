#pragma once

#include <functional>
#include <map>
#include <memory>

#include "dagward/alert/delivery.hpp"
#include "dagward/alert/reserve.hpp"
#include "dagward/os/serial_thread.hpp"

namespace dagward::alert {

/// Delivers each channel's messages, at least once and in order. Each channel has a thread of its own, so a slow or
/// dead channel delays no other. The threads start when the channels are configured, because the system may have no
/// thread to spare when an alert is due. Call it only on the loop, which is also where it calls back.
class AlertSender {
 public:
  struct Listener {
    /// Called with the ids of the messages that were delivered or dropped, and so need no longer be stored.
    std::function<void(std::vector<std::int64_t> messages)> done;
    /// Called after each try. `failing_for` is how long the channel has been failing, and `dropped` has the alerts that
    /// are given up for good.
    std::function<void(const std::string& channel, const DeliveryResult& result, Duration failing_for,
                       const std::vector<Alert>& dropped)>
        tried;
  };

  AlertSender(os::Loop& loop, Origin origin, Listener listener);
  ~AlertSender();

  /// Sets the channels. The waiting messages of a channel whose settings have changed are tried again without backing
  /// off. Those of a channel that has been removed are dropped.
  void configure(const std::vector<Channel>& channels);

  /// Sets the base of the links in the messages that are sent from now on.
  void set_url(std::string url) { origin_.url = std::move(url); }

  /// Queues a message, unless it has been posted before. The id 0 marks a message that is not stored in the database.
  void post(Message message);

  /// Ends the back-off of a channel that is known to work again.
  void try_now(const std::string& channel);

  /// Whether every channel's last try, if it has had one, succeeded.
  [[nodiscard]] bool is_healthy() const;
  /// Whether every channel either has no waiting message or is failing.
  [[nodiscard]] bool is_idle() const;

  /// Sends the heartbeat as a GET request, unless the last one is still under way. `done` gets the error, or an empty
  /// text.
  void beat(const std::string& url, std::function<void(std::string)> done);

 private:
  class Outbox;

  void set_timer();

  os::Loop& loop_;
  Origin origin_;
  Listener listener_;
  std::map<std::string, std::unique_ptr<Outbox>> outboxes_;
  std::atomic<bool> stopping_ = false;
  bool is_beating_ = false;
  AlertResourceReserve reserve_;
  os::Timer<SteadyTime> timer_;
  /// It sends the heartbeat, and serves any channel that could not get a thread of its own.
  os::SerialThread shared_thread_;
};

}  // namespace dagward::alert
