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
  /// Decides the answer to each request. It is called for one request at a time.
  using Judge = std::function<api::Response(const api::Request&)>;

  explicit Receiver(Judge judge = {});

  [[nodiscard]] std::string url(const std::string& path = "/hook") const;
  void set_judge(Judge judge);

  [[nodiscard]] std::vector<api::Request> accepted() const;
  [[nodiscard]] std::vector<Json> bodies() const;
  /// Returns the status of each answer, whether or not the request was accepted.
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

// These return why the real service would refuse the body, or an empty text if it would not.
std::string slack_objection(const std::string& body);
std::string pagerduty_objection(const std::string& body);

/// These return judges that enforce their service's limits on size and rate.
Receiver::Judge like_slack();
Receiver::Judge like_pagerduty();

}  // namespace dagward::test
