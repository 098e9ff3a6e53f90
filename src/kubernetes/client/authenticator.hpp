#pragma once

#include <stop_token>

#include "dagward/logscan/masker.hpp"
#include "dagward/os/serial_thread.hpp"
#include "kubernetes/access/cluster_access.hpp"
#include "kubernetes/client/backoff.hpp"
#include "kubernetes/client/client_limits.hpp"
#include "kubernetes/transport/destination.hpp"
#include "kubernetes/transport/loop_thread.hpp"

namespace dagward::kubernetes {

/// What a call is made with.
struct Identity {
  std::shared_ptr<const Destination> destination;
  Credentials credentials;
  logscan::Masker masker;  ///< It hides the token, which a proxy's error might repeat.
};

/// Keeps the credentials fresh. Files are read and plugins are run on a thread of its own, one at a time, and only when
/// a call needs them.
class Authenticator {
 public:
  using OnIdentity = std::move_only_function<void(Result<std::shared_ptr<const Identity>>)>;

  Authenticator(LoopThread& loop, AccessSource source, ClusterAccess access, const ClientLimits& limits);
  ~Authenticator();

  Handle with_identity(OnIdentity on_identity);

  /// Tell what the server has made of an identity. One that is rejected is not given out again.
  void note_rejected(const std::shared_ptr<const Identity>& identity);
  void note_accepted();

 private:
  struct Fetched {
    std::shared_ptr<const Identity> identity;
    SteadyTime fresh_until;
  };

  void start_fetch();
  /// It runs on the thread, and is all that uses `source_` and `access_`.
  Result<Fetched> fetch(const std::shared_ptr<const Identity>& last);
  void take_fetched(Result<Fetched> fetched);

  LoopThread& loop_;
  ClientLimits limits_;
  AccessSource source_;
  ClusterAccess access_;
  Fetched current_;
  std::vector<std::weak_ptr<OnIdentity>> waiting_;
  /// Credentials that keep failing must not have the plugin run without a pause.
  Backoff backoff_{100ms, 5s};
  SteadyTime next_fetch_at_;
  Handle fetch_;
  std::stop_source stop_;
  os::SerialThread thread_;
};

}  // namespace dagward::kubernetes
