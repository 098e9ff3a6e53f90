#include "kubernetes/client/authenticator.hpp"

#include "dagward/os/machine.hpp"
#include "kubernetes/access/credential_plugin.hpp"

namespace dagward::kubernetes {
namespace {

/// Credentials are renewed this long before they expire, so that they do not expire on the way.
constexpr Duration kExpiryMargin = 10s;
/// A plugin with a cache of its own may give credentials that are about to expire, however often it is run.
constexpr Duration kShortestFreshness = 1s;

}  // namespace

Authenticator::Authenticator(LoopThread& loop, AccessSource source, ClusterAccess access, const ClientLimits& limits)
    : loop_(loop), limits_(limits), source_(std::move(source)), access_(std::move(access)) {
  // Someone's `kubectl config use-context` must not make the daemon another user.
  source_.context = access_.context;
}

Authenticator::~Authenticator() {
  stop_.request_stop();
  thread_.stop();
}

Handle Authenticator::with_identity(OnIdentity on_identity) {
  if (current_.identity && os::now().steady < current_.fresh_until)
    return loop_.after(
        0s, [identity = current_.identity, on_identity = std::move(on_identity)]() mutable { on_identity(identity); });
  auto waiter = std::make_shared<OnIdentity>(std::move(on_identity));
  waiting_.push_back(waiter);
  if (!fetch_) fetch_ = loop_.after(next_fetch_at_ - os::now().steady, [this] { start_fetch(); });
  return Handle::owning(std::move(waiter));
}

void Authenticator::note_rejected(const std::shared_ptr<const Identity>& identity) {
  if (identity == current_.identity) current_.fresh_until = {};
}

void Authenticator::note_accepted() {
  backoff_.reset();
  next_fetch_at_ = {};
}

void Authenticator::start_fetch() {
  thread_.post([this, last = current_.identity] {
    loop_.post([this, stop = stop_.get_token(), fetched = fetch(last)]() mutable {
      if (!stop.stop_requested()) take_fetched(std::move(fetched));
    });
  });
}

Result<Authenticator::Fetched> Authenticator::fetch(const std::shared_ptr<const Identity>& last) {
  // A file may be half written, and the pods that are running are in the first cluster, so neither an error nor another
  // server replaces what has worked.
  if (auto reread = read_access(source_); reread && reread->server.url == access_.server.url)
    access_ = std::move(*reread);

  Credentials credentials = access_.credentials;
  Duration freshness = limits_.credentials;
  if (access_.plugin) {
    auto issued = run_plugin(*access_.plugin, limits_.plugin, stop_.get_token());
    if (!issued) return std::unexpected(issued.error());
    credentials = std::move(issued->credentials);
    freshness = issued->expires_at ? std::clamp(*issued->expires_at - os::now().wall - kExpiryMargin,
                                                kShortestFreshness, kLongestDuration)
                                   : kLongestDuration;
  }

  // Connections are kept for as long as their destination is.
  const bool is_same_tls = last && last->destination->server == access_.server &&
                           last->credentials.certificate == credentials.certificate &&
                           last->credentials.key == credentials.key;
  const auto destination = is_same_tls ? last->destination : make_destination(access_.server, credentials);
  if (!destination) return std::unexpected(destination.error());
  const logscan::Masker masker(std::span(&credentials.token, credentials.token.empty() ? 0 : 1));
  return Fetched{std::make_shared<const Identity>(*destination, credentials, masker), os::now().steady + freshness};
}

void Authenticator::take_fetched(Result<Fetched> fetched) {
  fetch_ = {};
  next_fetch_at_ = os::now().steady + backoff_.next();
  if (fetched) current_ = *fetched;
  for (const std::weak_ptr<OnIdentity>& each : std::exchange(waiting_, {})) {
    const auto waiter = each.lock();
    if (waiter && fetched)
      (*waiter)(fetched->identity);
    else if (waiter)
      (*waiter)(std::unexpected(fetched.error()));
  }
}

}  // namespace dagward::kubernetes
