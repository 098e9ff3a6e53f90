#pragma once

#include <functional>
#include <map>
#include <memory>

#include "dagward/alert/channel.hpp"
#include "dagward/alert/reserve.hpp"
#include "dagward/os/serial_thread.hpp"

namespace dagward::alert {

/// Delivers messages, at least once and in order. Each channel has a thread of its own, so one that is slow or dead
/// delays nothing else. Threads start as channels are configured, since none may be left when an alert is due.
/// It is called, and calls back, on the loop.
class AlertSender {
 public:
  struct Listener {
    /// These need not be kept any more.
    std::function<void(std::vector<std::int64_t> messages)> done;
    /// After each try. `failing_for` is how long the channel has taken nothing; `dropped` are given up for good.
    std::function<void(const std::string& channel, const DeliveryResult& result, Duration failing_for,
                       const std::vector<Alert>& dropped)>
        tried;
  };

  AlertSender(os::Loop& loop, Origin origin, Listener listener);
  ~AlertSender();

  /// What waits for a channel that stays is sent with its new settings, at once. What waits for another is dropped.
  void configure(const std::vector<Channel>& channels);

  /// For the links in what is sent from now on.
  void set_url(std::string url) { origin_.url = std::move(url); }

  /// A message that has been posted before is not sent again. One with the id 0 is stored nowhere.
  void post(Message message);

  /// The channel is known to work, so what waits for it need wait no longer.
  void try_now(const std::string& channel);

  /// Whether no channel's last try has failed.
  [[nodiscard]] bool is_healthy() const;
  /// Whether nothing waits for a channel that works.
  [[nodiscard]] bool is_idle() const;

  /// A GET, unless the last one is still under way. `done` gets the error, if any.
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
  Reserve reserve_;
  os::Timer<SteadyTime> timer_;
  os::SerialThread shared_lane_;  ///< For the heartbeat, and for a channel that could get no thread of its own.
};

}  // namespace dagward::alert
