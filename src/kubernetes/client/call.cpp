#include "kubernetes/client/call.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "kubernetes/json/json_fields.hpp"

namespace dagward::kubernetes {
namespace {

constexpr int kUnauthorized = 401;
constexpr int kTooManyRequests = 429;

ApiFailure failure_of(const HttpResponse& response, const Identity& identity) {
  const std::string body = identity.masker.masked(response.body);
  const Json status = Json::parse(body, nullptr, false);
  ApiFailure failure = failure_in(status, response.status);
  const std::string& url = identity.destination->server.url;
  if (response.status == kUnauthorized) {
    failure.message = fmt::format("the API server {} does not accept the credentials", url);
  } else if (failure.message.empty()) {
    // A kubelet or a proxy answers in plain text, or with a web page.
    const std::string said = trim(body).starts_with('<') ? "" : one_line(trim(body), 300);
    failure.message =
        fmt::format("the API server {} answered {}{}{}", url, response.status, said.empty() ? "" : ": ", said);
  }
  if (const auto seconds = parse_integer(response.retry_after))
    failure.retry_after = std::chrono::seconds(std::clamp<std::int64_t>(*seconds, 0, 600));
  return failure;
}

}  // namespace

ApiFailure failure_in(const Json& status, int http_status) {
  return {.kind = http_status >= 300 && http_status < 500 ? ApiFailure::Kind::Refused : ApiFailure::Kind::Uncertain,
          .status = http_status,
          .reason = one_line(text_at(status, {"reason"})),
          .message = one_line(text_at(status, {"message"}), 2000)};
}

CallContext::CallContext(LoopThread& its_loop, AccessSource source, ClusterAccess access,
                         const ClientLimits& its_limits)
    : loop(its_loop),
      limits(its_limits),
      authenticator(loop, std::move(source), std::move(access), limits),
      pool(loop, limits.idle_connection),
      requests(loop, limits.requests),
      handshakes(loop, limits.handshakes),
      watches(loop, std::numeric_limits<std::size_t>::max()) {}

Call::Call(CallContext& context, Turns& turns, Repeat repeat, Send send, OnFailure on_failure)
    : context_(context),
      repeat_(repeat),
      send_(std::move(send)),
      on_failure_(std::move(on_failure)),
      deadline_(os::now().steady + context.limits.queue),
      turn_(turns.take([this] { authenticate(); })) {
  wait_limit_ = context_.loop.after(context_.limits.queue, [this] {
    give_up(not_sent("earlier calls to the API server have held this one up for " +
                     format_duration(context_.limits.queue)));
  });
}

void Call::authenticate() {
  wait_limit_ = context_.loop.after(context_.limits.queue, [this] {
    give_up(not_sent("no credentials for the API server came within " + format_duration(context_.limits.queue)));
  });
  step_ = context_.authenticator.with_identity([this](Result<std::shared_ptr<const Identity>> identity) {
    wait_limit_ = {};
    if (!identity) return give_up(not_sent(identity.error()));
    const auto rejection = std::exchange(rejection_, std::nullopt);
    if (rejection && (*identity)->credentials == identity_->credentials) return give_up(*rejection);
    identity_ = std::move(*identity);
    send_(*identity_);
  });
}

void Call::note_failure(const HttpResult& result) {
  if (!result) return give_up(result.error());
  const ApiFailure failure = failure_of(*result, *identity_);
  if (failure.status == kUnauthorized) {
    context_.authenticator.note_rejected(identity_);
    if (std::exchange(was_rejected_, true)) return give_up(failure);
    rejection_ = failure;
    return authenticate();
  }
  const bool may_repeat =
      failure.status == kTooManyRequests ? repeat_ != Repeat::Never : repeat_ == Repeat::IfAsked && failure.retry_after;
  const Duration pause = failure.retry_after.value_or(0s) + backoff_.next();
  if (!may_repeat || os::now().steady + pause > deadline_) return give_up(failure);
  // The turn is kept during the pause, so that a busy server gets fewer calls.
  step_ = context_.loop.after(pause, [this] { authenticate(); });
}

void Call::give_up(ApiFailure failure) {
  turn_ = {};
  step_ = {};
  wait_limit_ = {};
  std::exchange(on_failure_, nullptr)(std::move(failure));
}

}  // namespace dagward::kubernetes
