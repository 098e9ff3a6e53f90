#include "dagward/alert/alert_sender.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <system_error>

#include "alert/transfer.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::alert {
namespace {

constexpr std::size_t kMostWaiting = 10'000;
constexpr std::size_t kMostAtOnce = 200;
constexpr Duration kLongestBackoff = 1min;
/// Slack and email wait this long for more alerts to send together. While a burst goes on, the pause between messages
/// doubles.
constexpr Duration kGathering = 1s;
constexpr Duration kLongestGathering = 16s;
/// PagerDuty takes about 120 events a minute. A few may go at once.
constexpr Duration kPagerDutyGap = 600ms;
constexpr Duration kPagerDutyBurst = 10s;

}  // namespace

/// One channel's queue. All of it lives on the loop, and only the sending itself is on the thread.
class AlertSender::Outbox {
 public:
  explicit Outbox(AlertSender& sender) : sender_(sender) {}

  void configure(const std::optional<Channel>& channel) {
    if (channel) thread();
    if (std::exchange(channel_, channel) != channel) forget_failures();
  }

  void forget_failures() {
    backoff_ = {};
    not_before_ = {};
    failing_since_.reset();
    due_.reset();
    schedule();
  }

  void post(Message message) {
    if (message.id != 0 && message.id <= last_posted_) {
      // If the message is no longer waiting, it was delivered, and the commit that recorded that was lost.
      if (std::ranges::find(waiting_, message.id, &Message::id) == waiting_.end()) sender_.listener_.done({message.id});
      return;
    }
    last_posted_ = std::max(last_posted_, message.id);
    waiting_.push_back(std::move(message));
    schedule();
  }

  [[nodiscard]] bool is_failing() const { return failing_since_.has_value(); }
  [[nodiscard]] bool is_idle() const { return waiting_.empty(); }
  [[nodiscard]] std::optional<SteadyTime> due() const { return due_; }

  void send_if_due(SteadyTime now) {
    if (!due_ || now < *due_) return;
    due_.reset();
    send();
  }

 private:
  os::SerialThread& thread() {
    try {
      return thread_ ? *thread_ : thread_.emplace();
    } catch (const std::system_error&) {
      return sender_.shared_thread_;
    }
  }

  [[nodiscard]] bool merges() const {
    return channel_ && (channel_->type == ChannelType::Slack || channel_->type == ChannelType::Email);
  }

  void schedule() {
    if (is_sending_) return;
    if (!channel_) take(waiting_.size());
    if (waiting_.size() > kMostWaiting && channel_) {
      sender_.listener_.tried(channel_->name, {DeliveryResult::Kind::Refused, "10,000 messages are waiting for it"}, {},
                              take(waiting_.size() - kMostWaiting));
    }
    if (waiting_.empty() || due_) return;
    due_ = std::max(not_before_, os::now().steady + (merges() ? kGathering : Duration()));
    sender_.set_timer();
  }

  void send() {
    if (!channel_ || waiting_.empty() || std::exchange(is_sending_, true)) return;
    std::vector<Alert> alerts(std::min(waiting_.size(), merges() ? kMostAtOnce : 1));
    for (std::size_t next = 0; next < alerts.size(); ++next) alerts[next] = waiting_[next].alert;
    thread().post([this, channel = *channel_, origin = sender_.origin_, alerts = std::move(alerts)] {
      const std::size_t count = how_many_fit(channel, origin, alerts);
      DeliveryResult result;
      sender_.reserve_.lend_to(
          [&] { result = deliver(channel, origin, std::span(alerts).first(count), sender_.stopping_); });
      sender_.loop_.post([this, channel, count, result = std::move(result)] { conclude(channel, count, result); });
    });
  }

  void conclude(const Channel& tried, std::size_t count, const DeliveryResult& result) {
    is_sending_ = false;
    const SteadyTime now = os::now().steady;
    const bool was_delivered = result.kind == DeliveryResult::Kind::Delivered;
    if (was_delivered) take(count);
    // A result says nothing about the channel if its settings have been replaced since the try began.
    if (channel_ == tried) {
      failing_since_ = was_delivered ? std::nullopt : std::optional(failing_since_.value_or(now));
      backoff_ = result.kind == DeliveryResult::Kind::TryAgain ? std::clamp<Duration>(2 * backoff_, 1s, kLongestBackoff)
                                                               : Duration();
      not_before_ = now + std::max({backoff_, result.retry_after.value_or(0s), pause_after_sending(tried, now)});
      sender_.listener_.tried(tried.name, result, now - failing_since_.value_or(now),
                              take(result.kind == DeliveryResult::Kind::Refused ? count : 0));
    }
    schedule();
  }

  Duration pause_after_sending(const Channel& channel, SteadyTime now) {
    if (channel.type == ChannelType::PagerDuty) {
      paid_until_ = std::max(paid_until_, now) + kPagerDutyGap;
      return paid_until_ - now - kPagerDutyBurst;
    }
    if (!merges()) return {};
    const bool is_burst = now - std::exchange(paid_until_, now) < gathering_ + (2 * kGathering);
    // With a large backlog, the next message is full anyway, so a longer wait would gain nothing.
    return gathering_ =
               is_burst && waiting_.size() < kMostAtOnce / 4 ? std::min(2 * gathering_, kLongestGathering) : kGathering;
  }

  std::vector<Alert> take(std::size_t count) {
    std::vector<Alert> alerts;
    std::vector<std::int64_t> ids;
    for (; count > 0; --count, waiting_.pop_front()) {
      if (waiting_.front().id != 0) ids.push_back(waiting_.front().id);
      alerts.push_back(std::move(waiting_.front().alert));
    }
    if (!alerts.empty()) sender_.listener_.done(std::move(ids));
    return alerts;
  }

  AlertSender& sender_;
  std::optional<Channel> channel_;  ///< It is unset once the channel has been removed.
  std::deque<Message> waiting_;
  std::int64_t last_posted_ = 0;
  bool is_sending_ = false;
  std::optional<SteadyTime> failing_since_;
  Duration backoff_{};
  Duration gathering_ = kGathering;
  SteadyTime paid_until_;
  SteadyTime not_before_;
  std::optional<SteadyTime> due_;
  std::optional<os::SerialThread> thread_;
};

AlertSender::AlertSender(os::Loop& loop, Origin origin, Listener listener)
    : loop_(loop), origin_(std::move(origin)), listener_(std::move(listener)), timer_(loop, [this] {
        for (const auto& [name, outbox] : outboxes_) outbox->send_if_due(os::now().steady);
        set_timer();
      }) {}

AlertSender::~AlertSender() {
  stopping_ = true;
  shared_thread_.stop();
  outboxes_.clear();
}

// One timer serves all channels, so that adding a channel takes no descriptor.
void AlertSender::set_timer() {
  std::optional<SteadyTime> first;
  for (const auto& [name, outbox] : outboxes_) {
    if (const auto due = outbox->due(); due && (!first || due < first)) first = due;
  }
  timer_.set(first);
}

void AlertSender::configure(const std::vector<Channel>& channels) {
  if (!channels.empty()) reserve_.hold(std::ranges::count(channels, ChannelType::Command, &Channel::type) > 0);
  for (const Channel& channel : channels) {
    if (!outboxes_.contains(channel.name)) outboxes_.emplace(channel.name, std::make_unique<Outbox>(*this));
  }
  for (const auto& [name, outbox] : outboxes_) {
    const auto found = std::ranges::find(channels, name, &Channel::name);
    outbox->configure(found == channels.end() ? std::nullopt : std::optional(*found));
  }
}

void AlertSender::post(Message message) {
  if (const auto outbox = outboxes_.find(message.channel); outbox != outboxes_.end()) {
    outbox->second->post(std::move(message));
  } else {
    listener_.done({message.id});
  }
}

void AlertSender::try_now(const std::string& channel) {
  if (const auto outbox = outboxes_.find(channel); outbox != outboxes_.end() && outbox->second->is_failing())
    outbox->second->forget_failures();
}

bool AlertSender::is_healthy() const {
  return std::ranges::none_of(outboxes_, [](const auto& outbox) { return outbox.second->is_failing(); });
}

bool AlertSender::is_idle() const {
  return std::ranges::all_of(
      outboxes_, [](const auto& outbox) { return outbox.second->is_idle() || outbox.second->is_failing(); });
}

void AlertSender::beat(const std::string& url, std::function<void(std::string)> done) {
  if (std::exchange(is_beating_, true)) return;
  shared_thread_.post([this, url, done = std::move(done)] {
    const Reply reply = get(url, stopping_);
    const std::string error =
        !reply.failure.empty() || reply.status / 100 == 2 ? reply.failure : fmt::format("it answered {}", reply.status);
    loop_.post([this, done, error] {
      is_beating_ = false;
      done(error);
    });
  });
}

}  // namespace dagward::alert
