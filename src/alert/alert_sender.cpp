#include "dagward/alert/alert_sender.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "alert/outbox.hpp"
#include "alert/transfer.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::alert {

AlertSender::AlertSender(os::Loop& loop, Origin origin, DeliveryListener listener)
    : loop_(loop), origin_(std::move(origin)), listener_(std::move(listener)), timer_(loop, [this] {
        for (const auto& [name, outbox] : outboxes_) outbox->send_if_due(os::now().steady);
        set_timer();
      }) {}

AlertSender::~AlertSender() {
  stopping_ = true;
  for (const auto& [name, outbox] : outboxes_) outbox->interrupt();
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

Outbox& AlertSender::outbox_named(const std::string& name, bool is_former) {
  auto& outbox = outboxes_[name];
  if (!outbox) {
    outbox = std::make_unique<Outbox>(
        Outbox::Shared{loop_, origin_, listener_, reserve_, shared_thread_, [this] { set_timer(); }}, is_former);
  }
  return *outbox;
}

void AlertSender::configure(const std::vector<Channel>& channels) {
  if (!channels.empty()) reserve_.hold(std::ranges::count(channels, ChannelType::Command, &Channel::type) > 0);
  for (const Channel& channel : channels) outbox_named(channel.name, false);
  for (const auto& [name, outbox] : outboxes_) {
    const std::optional<Channel>& present = outbox->channel();
    const bool is_unused_pager = present && present->type == ChannelType::PagerDuty &&
                                 std::ranges::count(channels, present->routing_key, &Channel::routing_key) == 0;
    if (outbox->is_former()) {
      // A key that is in use again keeps its alerts.
      if (!is_unused_pager) outbox->configure(std::nullopt);
      continue;
    }
    if (is_unused_pager) keep_as_former(*outbox);
    const auto found = std::ranges::find(channels, name, &Channel::name);
    outbox->configure(found == channels.end() ? std::nullopt : std::optional(*found));
  }
}

void AlertSender::keep_as_former(const Outbox& outbox) {
  Channel channel = *outbox.channel();
  channel.name += kFormerKey;
  Outbox& former = outbox_named(fmt::format("{}:{:x}", channel.name, checksum(channel.routing_key)), true);
  former.configure(channel);
  former.lacks_open_incidents = true;
  // The end of an incident that is over already may still be waiting.
  for (Alert& alert : outbox.waiting_alerts()) {
    if (alert.event == AlertEvent::Resolved) former.post({.alert = std::move(alert)});
  }
}

void AlertSender::resolve_under_former_keys(const std::vector<Alert>& open) {
  for (const auto& [name, outbox] : outboxes_) {
    if (!std::exchange(outbox->lacks_open_incidents, false)) continue;
    for (Alert alert : open) {
      alert.event = AlertEvent::Resolved;
      outbox->post({.alert = std::move(alert)});
    }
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
  if (const auto outbox = outboxes_.find(channel); outbox != outboxes_.end()) outbox->second->forget_failures();
}

bool AlertSender::is_healthy() const {
  return std::ranges::none_of(
      outboxes_, [](const auto& outbox) { return !outbox.second->is_former() && outbox.second->failing_since(); });
}

bool AlertSender::is_idle() const {
  return std::ranges::all_of(outboxes_, [](const auto& outbox) { return outbox.second->is_idle(); });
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
