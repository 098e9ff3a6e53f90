#pragma once

#include <deque>

#include "dagward/alert/delivery.hpp"
#include "dagward/alert/reserve.hpp"
#include "dagward/os/serial_thread.hpp"

namespace dagward::alert {

/// One channel's queue. Each recipient has its own place in it, so one that fails neither delays the others nor has
/// them get a message twice. All of it lives on the loop, and only the sending itself is on the thread.
class Outbox {
 public:
  /// What all outboxes share. It must outlive them.
  struct Shared {
    os::Loop& loop;
    const Origin& origin;
    const DeliveryListener& listener;
    AlertResourceReserve& reserve;
    os::SerialThread& spare_thread;  ///< It serves an outbox that could not get a thread of its own.
    std::function<void()> on_due_changed;
  };

  /// An outbox that `is_former` only resolves the alerts that PagerDuty has under a routing key that is no longer used.
  /// It does not try for long, since that key may have been revoked.
  Outbox(Shared shared, bool is_former) : shared_(std::move(shared)), is_former_(is_former) {}

  void configure(const std::optional<Channel>& channel);
  void forget_failures();
  void post(Message message);
  void send_if_due(SteadyTime now);
  /// Breaks off the try that is under way.
  void interrupt() { give_up_ = true; }

  [[nodiscard]] const std::optional<Channel>& channel() const { return channel_; }
  [[nodiscard]] bool is_former() const { return is_former_; }
  [[nodiscard]] std::vector<Alert> waiting_alerts() const { return alerts_between(0, waiting_.size()); }
  /// Returns since when the channel has reached no recipient at all.
  [[nodiscard]] std::optional<SteadyTime> failing_since() const;
  /// Whether each recipient either has no waiting message or is failing.
  [[nodiscard]] bool is_idle() const;
  [[nodiscard]] std::optional<SteadyTime> due() const { return due_; }

  bool lacks_open_incidents = false;  ///< It is a former one that has not been given the alerts to resolve yet.

 private:
  struct Waiting {
    Message message;
    bool ends_batch = false;      ///< No later alert is merged with it, because a message that had it was refused.
    bool has_ended_page = false;  ///< PagerDuty's alert for the incident's earlier cause is resolved.
  };

  struct Recipient {
    std::size_t next = 0;  ///< Its place in `waiting_`.
    std::optional<SteadyTime> failing_since;
    Duration backoff{};
    SteadyTime not_before;
  };

  /// One try to send some of the waiting alerts as one message.
  struct Attempt {
    Channel channel;
    SteadyTime began;
    std::size_t first = 0;
    std::size_t count = 0;
    bool ends_page = false;  ///< It resolves PagerDuty's alert, ahead of the trigger for a new cause.
  };

  os::SerialThread& thread();
  [[nodiscard]] bool merges() const;
  [[nodiscard]] std::vector<Alert> alerts_between(std::size_t first, std::size_t end) const;
  [[nodiscard]] const Recipient* next_in_turn() const;

  void schedule();
  void drop_overflow();
  void forget_finished();
  void send(SteadyTime now);
  void conclude(const Attempt& attempt, DeliveryResults results);
  void note_failures(const Attempt& attempt, DeliveryResults& results, SteadyTime now);
  bool make_smaller(const Attempt& attempt);
  void move_on(const Attempt& attempt, const DeliveryResults& results);
  void report(const Attempt& attempt, const DeliveryResults& results, SteadyTime now);
  Duration pause_after(const Attempt& attempt, const DeliveryResults& results, SteadyTime now);

  Shared shared_;
  bool is_former_;
  std::optional<Channel> channel_;  ///< It is unset once the channel has been removed.
  std::map<std::string, Recipient> recipients_;
  std::deque<Waiting> waiting_;  ///< A message stays until every recipient has had it, or has refused it for good.
  std::int64_t last_posted_ = 0;
  bool is_sending_ = false;
  std::atomic<bool> give_up_ = false;
  Duration gathering_{};
  SteadyTime paid_until_;
  SteadyTime not_before_;
  std::optional<SteadyTime> due_;
  std::optional<os::SerialThread> thread_;
};

}  // namespace dagward::alert
