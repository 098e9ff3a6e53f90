#pragma once

#include <mutex>
#include <set>

#include "dagward/api/http.hpp"
#include "dagward/model/answers/summaries.hpp"

namespace dagward::api {

/// Hands notices of what has changed to the open streams of server-sent events. Any thread may call.
class EventFeed {
 public:
  /// Never waits for a client: what one has not taken yet is merged.
  void publish(const ChangeNotice& news);
  /// Has each stream call its `may_go_on` again, because a token or a session has ended.
  void recheck_access();

  /// Gives a response that streams for as long as `may_go_on` holds, or a refusal if too many streams are open.
  /// `may_go_on` must not block.
  Response stream(std::function<bool()> may_go_on);

 private:
  class Subscription;

  std::mutex mutex_;
  std::set<Subscription*> subscriptions_;
};

}  // namespace dagward::api
