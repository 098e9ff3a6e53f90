#include "dagward/api/event_feed.hpp"

#include <fmt/core.h>

#include "api/http/body_stream.hpp"
#include "dagward/api/render.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::api {
namespace {

/// This is half of the active connections that TCP allows, so that streams never shut requests out.
constexpr std::size_t kMostStreams = 128;
constexpr Duration kEventGap = 250ms;
/// Keeps proxies from closing a quiet stream, and lets the page tell one from a dead one.
constexpr Duration kPingGap = 15s;

}  // namespace

/// One client's stream of events.
class EventFeed::Subscription : public BodyStream {
 public:
  Subscription(EventFeed& feed, std::function<bool()> may_go_on) : feed_(feed), may_go_on_(std::move(may_go_on)) {}
  ~Subscription() override {
    const std::scoped_lock lock(feed_.mutex_);
    feed_.subscriptions_.erase(this);
  }
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;

  // The caller of these two holds the feed's mutex.
  void offer(const ChangeNotice& news) {
    if (unsent_ == ChangeNotice()) wake();
    unsent_.add(news);
  }
  void wake() const {
    if (wake_) wake_();
  }

  void start(std::function<void()> wake_server) override {
    const std::scoped_lock lock(feed_.mutex_);
    wake_ = std::move(wake_server);
  }

  std::optional<Piece> next() override {
    if (!may_go_on_()) return std::nullopt;
    const SteadyTime now = os::now().steady;
    if (now < quiet_until_) return Piece{.pause = quiet_until_ - now};
    std::string bytes;
    if (now >= ping_at_) {
      ping_at_ = now + kPingGap;
      bytes = "event: ping\ndata: {}\n\n";
    }
    const ChangeNotice news = take_unsent();
    if (news == ChangeNotice()) return Piece{std::move(bytes), ping_at_ - now};
    quiet_until_ = now + kEventGap;
    return Piece{fmt::format("{}event: change\ndata: {}\n\n", bytes, json_text(render(news))), kEventGap};
  }

 private:
  ChangeNotice take_unsent() {
    const std::scoped_lock lock(feed_.mutex_);
    return std::exchange(unsent_, {});
  }

  EventFeed& feed_;
  std::function<bool()> may_go_on_;
  SteadyTime ping_at_;
  SteadyTime quiet_until_;
  // The feed's mutex guards these two.
  ChangeNotice unsent_;
  std::function<void()> wake_;
};

void EventFeed::publish(const ChangeNotice& news) {
  if (news == ChangeNotice()) return;
  const std::scoped_lock lock(mutex_);
  for (Subscription* each : subscriptions_) each->offer(news);
}

void EventFeed::recheck_access() {
  const std::scoped_lock lock(mutex_);
  for (const Subscription* each : subscriptions_) each->wake();
}

// The client is subscribed before the headers go out, so one that reads everything once it is connected misses nothing.
Response EventFeed::stream(std::function<bool()> may_go_on) {
  const auto subscription = std::make_shared<Subscription>(*this, std::move(may_go_on));
  const std::scoped_lock lock(mutex_);
  if (subscriptions_.size() >= kMostStreams)
    return error_response(429, fmt::format("the limit of {} open streams of events is reached", kMostStreams));
  subscriptions_.insert(subscription.get());
  return {.type = "text/event-stream", .headers = {{"x-accel-buffering", "no"}}, .stream = subscription};
}

}  // namespace dagward::api
