#pragma once

#include "dagward/model/json.hpp"
#include "kubernetes/client/authenticator.hpp"
#include "kubernetes/client/turns.hpp"
#include "kubernetes/transport/http_exchange.hpp"

namespace dagward::kubernetes {

/// What the calls of one client share.
struct CallContext {
  CallContext(LoopThread& its_loop, AccessSource source, ClusterAccess access, const ClientLimits& its_limits);

  LoopThread& loop;
  ClientLimits limits;
  Authenticator authenticator;
  ConnectionPool pool;
  Turns requests;
  Turns handshakes;
  Turns watches;  ///< There is no limit on these, so a watch never waits behind requests.
};

/// Takes a request, a watch or an `exec` up to the server's consent. It waits for a turn and for credentials, and has
/// the call sent again where a refusal allows that. The turn lasts until it is destroyed.
class Call {
 public:
  using Send = std::move_only_function<void(const Identity&)>;
  using OnFailure = std::move_only_function<void(ApiFailure)>;

  /// Which answers of a busy server have the call sent again, after a pause.
  enum class Repeat : std::uint8_t {
    Never,
    IfRefused,  ///< Only 429, which says that nothing was done.
    IfAsked,    ///< Also an error with `Retry-After`. It suits a call that may be carried out twice.
  };

  /// `on_failure` may destroy this.
  Call(CallContext& context, Turns& turns, Repeat repeat, Send send, OnFailure on_failure);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// The owner answers each `send` with one of these.
  void note_success() { context_.authenticator.note_accepted(); }
  void note_failure(const HttpResult& result);

 private:
  void authenticate();
  void give_up(ApiFailure failure);

  CallContext& context_;
  Repeat repeat_;
  Send send_;
  OnFailure on_failure_;
  SteadyTime deadline_;  ///< No pause goes past it.
  std::shared_ptr<const Identity> identity_;
  std::optional<ApiFailure> rejection_;  ///< The 401 that `identity_` has met.
  bool was_rejected_ = false;
  Backoff backoff_;
  Handle turn_;
  Handle step_;
  Handle wait_limit_;
};

/// Reads a `Status` object, which is how the server tells of a failure.
ApiFailure failure_in(const Json& status, int http_status);

}  // namespace dagward::kubernetes
