#include "dagward/api/event_feed.hpp"

#include <fmt/core.h>

#include "dagward/api/render.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/os/signals.hpp"

namespace dagward::api {
namespace {

/// Half of the connections that TCP has, so that streams never shut requests out.
constexpr std::size_t kMostStreams = 128;
constexpr Duration kEventGap = 250ms;
/// Keeps proxies from closing a quiet stream, and lets the page tell one from a dead one.
constexpr Duration kPingGap = 15s;

}  // namespace

class EventFeed::Subscription {
 public:
  explicit Subscription(EventFeed& feed) : feed_(feed) {}
  ~Subscription() {
    const std::scoped_lock lock(feed_.mutex_);
    feed_.subscriptions_.erase(this);
  }
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;

  /// With the feed's mutex held.
  void offer(const ChangeNotice& news) {
    if (unsent_ == ChangeNotice()) wake();
    unsent_.add(news);
  }
  void wake() const { wakeup_.raise(); }

  void serve(Outlet& outlet, const std::function<bool()>& may_go_on) {
    for (SteadyTime ping_at = os::now().steady; outlet.wait(wakeup_.fd(), ping_at - os::now().steady);) {
      const ChangeNotice news = take();
      if (!may_go_on()) return;
      if (os::now().steady >= ping_at) {
        ping_at = os::now().steady + kPingGap;
        if (!outlet.write("event: ping\ndata: {}\n\n")) return;
      }
      if (news == ChangeNotice()) continue;
      if (!outlet.write(fmt::format("event: change\ndata: {}\n\n", json_text(render(news))))) return;
      if (!outlet.wait(-1, kEventGap)) return;
    }
  }

 private:
  ChangeNotice take() {
    const std::scoped_lock lock(feed_.mutex_);
    wakeup_.clear();
    return std::exchange(unsent_, {});
  }

  EventFeed& feed_;
  ChangeNotice unsent_;
  os::Wakeup wakeup_;
};

void EventFeed::publish(const ChangeNotice& news) {
  if (news == ChangeNotice()) return;
  const std::scoped_lock lock(mutex_);
  for (Subscription* each : subscriptions_) each->offer(news);
}

void EventFeed::reconsider() {
  const std::scoped_lock lock(mutex_);
  for (const Subscription* each : subscriptions_) each->wake();
}

// Subscribed before the headers go out, so that a client that reads everything once it is connected misses nothing.
Response EventFeed::stream(std::function<bool()> may_go_on) {
  const auto subscription = std::make_shared<Subscription>(*this);
  const std::scoped_lock lock(mutex_);
  if (subscriptions_.size() >= kMostStreams)
    return error_response(429, fmt::format("the limit of {} open streams of events is reached", kMostStreams));
  subscriptions_.insert(subscription.get());
  return {.type = "text/event-stream",
          .headers = {{"x-accel-buffering", "no"}},
          .stream = [subscription, may_go_on = std::move(may_go_on)](Outlet& outlet) {
            subscription->serve(outlet, may_go_on);
          }};
}

}  // namespace dagward::api
