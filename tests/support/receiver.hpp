#pragma once

#include <mutex>

#include "dagward/api/http.hpp"
#include "dagward/model/json.hpp"

namespace dagward::test {

struct Listener {
  os::Fd socket;
  int port = 0;
};
Listener listen_on_loopback();
inline int unused_port() { return listen_on_loopback().port; }

/// An HTTP server on loopback that keeps the requests that it has accepted.
class Receiver {
 public:
  /// Decides each answer, one request at a time.
  using Judge = std::function<api::Response(const api::Request&)>;

  explicit Receiver(Judge judge = {});

  [[nodiscard]] std::string url(const std::string& path = "/hook") const;
  void set_judge(Judge judge);

  [[nodiscard]] std::vector<api::Request> accepted() const;
  [[nodiscard]] std::vector<Json> bodies() const;
  /// The status of each answer, accepted or not.
  [[nodiscard]] std::vector<int> statuses() const;

 private:
  api::Response answer(const api::Request& request);

  mutable std::mutex mutex_;
  Judge judge_;
  std::vector<api::Request> accepted_;
  std::vector<int> statuses_;
  Listener listener_ = listen_on_loopback();
  api::Server server_;
};

// What the real service would refuse the body for; empty if nothing.
std::string slack_objection(const std::string& body);
std::string pagerduty_objection(const std::string& body);

/// Each enforces its service's limits on size and rate.
Receiver::Judge like_slack();
Receiver::Judge like_pagerduty();

}  // namespace dagward::test
