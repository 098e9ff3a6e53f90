#include "alert/outbox.hpp"

#include <algorithm>
#include <system_error>

#include "dagward/os/machine.hpp"

namespace dagward::alert {
namespace {

using Kind = DeliveryResult::Kind;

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
constexpr Duration kPatienceWithFormerKey = 10min;

bool has_result(const DeliveryResults& results, Kind kind) {
  return std::ranges::any_of(results, [&](const auto& each) { return each.second.kind == kind; });
}

void change_kind(DeliveryResults& results, Kind from, Kind to) {
  for (auto& [address, result] : results) {
    if (result.kind == from) result.kind = to;
  }
}

}  // namespace

void Outbox::configure(const std::optional<Channel>& channel) {
  if (channel) thread();
  if (std::exchange(channel_, channel) == channel) return;
  // A server that hangs must not keep the alerts from the one that replaces it.
  interrupt();
  std::map<std::string, Recipient> earlier = std::exchange(recipients_, {});
  if (channel) {
    for (const std::string& address : recipients_of(*channel)) recipients_[address] = earlier[address];
  }
  forget_failures();
}

void Outbox::forget_failures() {
  for (auto& [address, recipient] : recipients_) recipient = {.next = recipient.next};
  not_before_ = {};
  schedule();
}

void Outbox::post(Message message) {
  if (message.id != 0 && message.id <= last_posted_) {
    // If the message is no longer waiting, it was delivered, and the commit that recorded that was lost.
    if (std::ranges::none_of(waiting_, [&](const Waiting& each) { return each.message.id == message.id; }))
      shared_.listener.done({message.id});
    return;
  }
  last_posted_ = std::max(last_posted_, message.id);
  waiting_.push_back({std::move(message)});
  schedule();
}

void Outbox::send_if_due(SteadyTime now) {
  if (!due_ || now < *due_) return;
  due_.reset();
  send(now);
}

std::optional<SteadyTime> Outbox::failing_since() const {
  std::optional<SteadyTime> since;
  for (const auto& [address, recipient] : recipients_) {
    if (!recipient.failing_since) return std::nullopt;
    since = std::max(since, recipient.failing_since);
  }
  return since;
}

bool Outbox::is_idle() const {
  return std::ranges::all_of(
      recipients_, [&](const auto& each) { return each.second.next == waiting_.size() || each.second.failing_since; });
}

os::SerialThread& Outbox::thread() {
  try {
    return thread_ ? *thread_ : thread_.emplace();
  } catch (const std::system_error&) {
    return shared_.spare_thread;
  }
}

bool Outbox::merges() const {
  return channel_ && (channel_->type == ChannelType::Slack || channel_->type == ChannelType::Email);
}

std::vector<Alert> Outbox::alerts_between(std::size_t first, std::size_t end) const {
  std::vector<Alert> alerts;
  for (; first < end; ++first) alerts.push_back(waiting_[first].message.alert);
  return alerts;
}

const Outbox::Recipient* Outbox::next_in_turn() const {
  const Recipient* first = nullptr;
  for (const auto& [address, recipient] : recipients_) {
    if (recipient.next < waiting_.size() && (first == nullptr || recipient.not_before < first->not_before))
      first = &recipient;
  }
  return first;
}

void Outbox::schedule() {
  // The try that is under way knows its alerts by their places.
  if (is_sending_) return;
  drop_overflow();
  forget_finished();
  const Recipient* next = next_in_turn();
  if (next == nullptr) return;
  const auto due =
      std::max<SteadyTime>({not_before_, next->not_before, os::now().steady + (merges() ? kGathering : Duration())});
  if (due_ && due_ <= due) return;
  due_ = due;
  shared_.on_due_changed();
}

void Outbox::drop_overflow() {
  if (waiting_.size() <= kMostWaiting) return;
  const std::size_t kept = waiting_.size() - kMostWaiting;
  for (auto& [address, recipient] : recipients_) {
    if (recipient.next >= kept) continue;
    shared_.listener.tried(recipient_name(*channel_, address), {Kind::Refused, "10,000 messages are waiting for it"},
                           {}, alerts_between(std::exchange(recipient.next, kept), kept));
  }
}

void Outbox::forget_finished() {
  std::size_t count = waiting_.size();
  for (const auto& [address, recipient] : recipients_) count = std::min(count, recipient.next);
  if (count == 0) return;
  for (auto& [address, recipient] : recipients_) recipient.next -= count;
  std::vector<std::int64_t> ids;
  for (; count > 0; --count, waiting_.pop_front()) {
    if (waiting_.front().message.id != 0) ids.push_back(waiting_.front().message.id);
  }
  shared_.listener.done(std::move(ids));
}

void Outbox::send(SteadyTime now) {
  const Recipient* next = next_in_turn();
  if (next == nullptr || next->not_before > now) return schedule();
  Attempt attempt{*channel_, now, next->next};
  std::vector<std::string> addresses;
  for (const std::string& address : recipients_of(*channel_)) {
    const Recipient& recipient = recipients_.at(address);
    if (recipient.next == attempt.first && recipient.not_before <= now) addresses.push_back(address);
  }
  const std::size_t limit = std::min(waiting_.size(), attempt.first + (merges() ? kMostAtOnce : 1));
  std::size_t end = attempt.first + 1;
  while (end < limit && !waiting_[end - 1].ends_batch) ++end;
  std::vector<Alert> alerts = alerts_between(attempt.first, end);
  // PagerDuty pages nobody for a trigger of an alert that is open, so a new cause first resolves that alert. In a
  // group, a new cause has another alert, and the engine resolves the earlier one.
  attempt.ends_page = channel_->type == ChannelType::PagerDuty && alerts.front().event == AlertEvent::Updated &&
                      !alerts.front().group && !waiting_[attempt.first].has_ended_page;
  if (attempt.ends_page) alerts.front().event = AlertEvent::Resolved;

  is_sending_ = true;
  give_up_ = false;
  thread().post([this, attempt, addresses, origin = shared_.origin, alerts = std::move(alerts)]() mutable {
    const Channel& channel = attempt.channel;
    attempt.count = how_many_fit(channel, origin, alerts);
    DeliveryResults results;
    shared_.reserve.lend_to([&] {
      results = deliver(channel, addresses, origin, std::span(alerts).first(attempt.count), patience_with(channel.type),
                        give_up_);
    });
    shared_.loop.post([this, attempt, results] { conclude(attempt, results); });
  });
}

void Outbox::conclude(const Attempt& attempt, DeliveryResults results) {
  const SteadyTime now = os::now().steady;
  if (channel_ == attempt.channel) {
    not_before_ = now + pause_after(attempt, results, now);
    note_failures(attempt, results, now);
    if (has_result(results, Kind::ContentRefused) && make_smaller(attempt))
      change_kind(results, Kind::ContentRefused, Kind::TryAgain);
    report(attempt, results, now);
  } else {
    // A failure says nothing about the channel if its settings have been replaced since the try began.
    std::erase_if(results, [](const auto& each) { return each.second.kind != Kind::Delivered; });
  }
  move_on(attempt, results);
  is_sending_ = false;
  schedule();
}

// Besides the recipients' state, it settles which of the failures are final.
void Outbox::note_failures(const Attempt& attempt, DeliveryResults& results, SteadyTime now) {
  for (const auto& [address, result] : results) {
    auto& since = recipients_.at(address).failing_since;
    since = result.kind == Kind::Delivered ? std::nullopt : std::optional(since.value_or(attempt.began));
  }
  if (const auto since = failing_since()) {
    // A server that takes mail for nobody has most likely been set up wrongly, so the alerts wait until it is mended.
    if (channel_->type == ChannelType::Email) change_kind(results, Kind::Refused, Kind::TryAgain);
    if (is_former_ && now - *since > kPatienceWithFormerKey) change_kind(results, Kind::TryAgain, Kind::Refused);
  }
  for (const auto& [address, result] : results) {
    Recipient& recipient = recipients_.at(address);
    recipient.backoff =
        result.kind == Kind::TryAgain ? std::clamp<Duration>(2 * recipient.backoff, 1s, kLongestBackoff) : Duration();
    recipient.not_before = now + std::max(recipient.backoff, result.retry_after.value_or(0s));
  }
}

// Several alerts are split in halves, and a single one is shortened. It returns false if neither can be done.
bool Outbox::make_smaller(const Attempt& attempt) {
  waiting_[attempt.first + attempt.count - 1].ends_batch = true;
  if (attempt.count == 1) return !attempt.ends_page && shorten(waiting_[attempt.first].message.alert);
  waiting_[attempt.first + (attempt.count / 2) - 1].ends_batch = true;
  return true;
}

void Outbox::move_on(const Attempt& attempt, const DeliveryResults& results) {
  for (const auto& [address, result] : results) {
    const auto recipient = recipients_.find(address);
    if (result.kind == Kind::TryAgain || recipient == recipients_.end() || recipient->second.next != attempt.first)
      continue;
    if (attempt.ends_page) {
      waiting_[attempt.first].has_ended_page = true;
    } else {
      recipient->second.next += attempt.count;
    }
  }
}

// While the channel reaches somebody, a failure is reported as its recipient's, so that the others can be told of it.
void Outbox::report(const Attempt& attempt, const DeliveryResults& results, SteadyTime now) {
  const auto tell = [&](const std::string& name, const DeliveryResult& result, std::optional<SteadyTime> since) {
    const bool is_dropped = result.kind != Kind::Delivered && result.kind != Kind::TryAgain && !attempt.ends_page;
    shared_.listener.tried(name, result, now - since.value_or(now),
                           alerts_between(attempt.first, attempt.first + (is_dropped ? attempt.count : 0)));
  };
  if (const auto since = failing_since()) {
    const auto gravest = std::ranges::max_element(results, {}, [](const auto& each) { return each.second.kind; });
    return tell(channel_->name, gravest->second, since);
  }
  if (recipients_.size() > 1 && has_result(results, Kind::Delivered)) tell(channel_->name, {}, now);
  for (const auto& [address, result] : results)
    tell(recipient_name(*channel_, address), result, recipients_.at(address).failing_since);
}

Duration Outbox::pause_after(const Attempt& attempt, const DeliveryResults& results, SteadyTime now) {
  if (channel_->type == ChannelType::PagerDuty) {
    paid_until_ = std::max(paid_until_, now) + kPagerDutyGap;
    return paid_until_ - now - kPagerDutyBurst;
  }
  if (!merges()) return {};
  if (!has_result(results, Kind::Delivered)) return kGathering;
  const bool is_burst = now - std::exchange(paid_until_, now) < gathering_ + (2 * kGathering);
  // While a refused message goes in parts, or the backlog is large, a longer wait would not fill the next one.
  const std::size_t end = attempt.first + attempt.count;
  const bool would_gain = !waiting_[end - 1].ends_batch && waiting_.size() - attempt.first < kMostAtOnce / 4;
  return gathering_ = is_burst && would_gain ? std::clamp(2 * gathering_, kGathering, kLongestGathering) : kGathering;
}

}  // namespace dagward::alert
