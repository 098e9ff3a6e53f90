#pragma once

#include <mutex>
#include <set>

#include "dagward/api/http.hpp"
#include "dagward/model/summaries.hpp"

namespace dagward::api {

/// Hands the daemon's news to the open streams of server-sent events. Any thread may call.
class EventFeed {
 public:
  /// Never waits for a client: what one has not taken yet is merged.
  void publish(const ChangeNotice& news);
  /// Has each stream ask again whether it may go on.
  void reconsider();

  /// An answer that streams for as long as `may_go_on` holds, or a refusal if too many are open.
  Response stream(std::function<bool()> may_go_on);

 private:
  class Subscription;

  std::mutex mutex_;
  std::set<Subscription*> subscriptions_;
};

}  // namespace dagward::api
