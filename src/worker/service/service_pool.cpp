// The daemon's side of a pool that the task service runs.

#include <fmt/core.h>

#include <map>

#include "dagward/model/text.hpp"
#include "dagward/os/socket.hpp"
#include "dagward/worker/pool.hpp"
#include "worker/pool/reconcile.hpp"
#include "worker/protocol/watched_channel.hpp"
#include "worker/service/messages.hpp"

namespace dagward::worker {
namespace {

constexpr Duration kShortestReconnectPause = 20ms;
constexpr Duration kLongestReconnectPause = 5s;
/// A service that has died is normally back long before this.
constexpr Duration kTimeUntilOutage = 3s;
constexpr Duration kCheckInterval = 2s;
/// Checks are counted, and not time, so that a daemon that was stopped itself does not blame the service.
constexpr int kMostSilentChecks = 5;
/// On an overloaded machine a start can take minutes, and another service would only have to begin again.
constexpr int kMostSilentChecksAtStart = 150;

/// Passes every call on to the service. If the connection is lost, it makes another, for which a new service is
/// started. That one adopts the workers just as it does after a restart of the daemon.
class ServicePool final : public Pool {
 public:
  ServicePool(os::Loop& loop, os::Path folder, os::Path socket, Listener listener)
      : loop_(loop), folder_(std::move(folder)), socket_(std::move(socket)), listener_(std::move(listener)) {
    connect_timer_.set(os::now().steady);
  }

  void reconcile(std::vector<Assignment> live) override {
    keep_only_live(attempts_, std::move(live));
    has_engine_ = true;
    send_reconciliation();
  }

  void settle(std::span<const AttemptKey> keys) override {
    for (const AttemptKey key : keys) attempts_.erase(key);
    next_order_.settle.insert(next_order_.settle.end(), keys.begin(), keys.end());
  }

  void start(std::vector<Assignment> assignments) override {
    for (const Assignment& each : assignments) {
      attempts_.emplace(each.key, LiveAttemptState{each});
      if (channel_) prepare_job(each.key);
    }
    next_order_.start = std::move(assignments);
    if (next_order_ != ServiceOrder{}) send(std::exchange(next_order_, {}));
  }

  void stop(AttemptKey key) override {
    const auto found = attempts_.find(key);
    if (found == attempts_.end()) return;
    found->second.assignment.is_stop_wanted = true;
    send({.stop = key});
  }

  void set_memory_budget(Bytes budget) override {
    memory_budget_ = budget;
    send({.memory_budget = budget});
  }

  [[nodiscard]] bool is_adopting() const override { return !is_state_current() || state_.is_adopting; }
  [[nodiscard]] bool has_strays() const override { return !outage() && (!is_state_current() || state_.has_strays); }
  [[nodiscard]] std::string cgroup() const override { return state_.cgroup; }

  [[nodiscard]] bool has_unfinished_attempts() const override {
    if (!has_engine_) return !is_heard_ || state_.has_unfinished_attempts;
    return state_.has_strays || std::ranges::any_of(attempts_, [](const auto& each) { return !each.second.has_ended; });
  }

  [[nodiscard]] std::optional<std::string> outage() const override {
    return is_outage_told_ ? std::optional(failure_) : std::nullopt;
  }

 private:
  struct LiveAttemptState {
    Assignment assignment;
    bool has_ended = false;
    PendingJob pending_job;
  };

  [[nodiscard]] bool is_state_current() const { return is_heard_ && state_.reconciliations == reconciliations_; }

  /// Whether the service has yet to answer, or to take in its first list of attempts, for which it adopts the workers.
  [[nodiscard]] bool is_starting() const { return !is_heard_ || (reconciliations_ > 0 && state_.reconciliations == 0); }

  void connect() {
    auto socket = os::connect_to(socket_);
    if (!socket) return lose_connection(fmt::format("{}: {}", socket_.string(), os::error_text(socket.error())));
    channel_.emplace(loop_, Channel(std::move(*socket)), [this] { receive(); });
    reconciliations_ = 0;
    send({.pool_folder = folder_, .memory_budget = memory_budget_, .wants_state = true});
    if (has_engine_) send_reconciliation();
  }

  void send_reconciliation() {
    std::vector<Assignment> live;
    for (const auto& [key, attempt] : attempts_) {
      // An attempt that ended with no worker has no record, and another service must not take it for one to start.
      live.emplace_back(attempt.assignment).may_send = attempt.assignment.may_send && !attempt.has_ended;
    }
    ++reconciliations_;
    send({.reconcile = std::move(live)});
  }

  void send(ServiceOrder order) {
    if (!channel_) return;
    order.version = kServiceVersion;
    channel_->get().queue(encode(order));
    channel_->flush();
    if (!check_timer_.is_set()) check_timer_.set(os::now().steady + kCheckInterval);
  }

  /// A job that is ready at once is added to the next order, and any other is sent by itself.
  void prepare_job(AttemptKey key) {
    const auto found = attempts_.find(key);
    if (found == attempts_.end()) return next_order_.jobs.push_back({.key = key, .refusal = "it has ended"});
    PendingJob& pending = found->second.pending_job;
    pending.reset();
    pending = listener_.prepare_job(key, [this, key, &pending](Result<Job> job) {
      PreparedJob prepared = job ? PreparedJob{key, std::move(*job)} : PreparedJob{key, std::nullopt, job.error()};
      if (!pending) return next_order_.jobs.push_back(std::move(prepared));
      send({.jobs = {std::move(prepared)}});
    });
  }

  void receive() {
    if (!channel_) return;
    Channel& channel = channel_->get();
    const bool is_connected = channel.receive();
    while (const auto news = channel.next(take_service_news)) {
      if (!news->error.empty()) return lose_connection(one_line(news->error));
      silent_checks_ = 0;
      take_in(*news);
    }
    if (!is_connected) lose_connection("it has ended");
  }

  void take_in(const ServiceNews& news) {
    if (news.wants_job) {
      prepare_job(*news.wants_job);
      if (!next_order_.jobs.empty()) send({.jobs = std::exchange(next_order_.jobs, {})});
    }
    if (!news.warning.empty()) listener_.warning(one_line(news.warning, 4 * kKiB));
    if (news.report) listener_.report(*news.report);
    if (const auto found = news.outcome ? attempts_.find(news.outcome->key) : attempts_.end();
        found != attempts_.end()) {
      found->second.has_ended = true;
      listener_.outcome(*news.outcome);
    }
    if (!news.state || (is_heard_ && state_ == *news.state)) return;
    state_ = *news.state;
    if (!std::exchange(is_heard_, true)) connected_at_ = os::now().steady;
    if (std::exchange(is_outage_told_, false)) listener_.warning("the task service is back");
    listener_.changed();
  }

  /// A frozen service would keep every result from the daemon. The service that replaces it kills it.
  void check_service() {
    if (!channel_ || (is_state_current() && !has_unfinished_attempts())) return;
    if (++silent_checks_ > (is_starting() ? kMostSilentChecksAtStart : kMostSilentChecks))
      return lose_connection("it does not answer");
    if (silent_checks_ == kMostSilentChecks + 1) note_failure("it is slow to start", true);
    send({.wants_state = true});
  }

  void lose_connection(const std::string& reason) {
    const SteadyTime now = os::now().steady;
    if (std::exchange(is_heard_, false)) {
      listener_.warning(fmt::format("the task service is started again, since {}; running tasks go on", reason));
      // A service that dies again and again has not really been back.
      if (now >= connected_at_ + kLongestReconnectPause) {
        away_since_ = now;
        pause_ = {};
      }
    }
    channel_.reset();
    silent_checks_ = 0;
    for (auto& [key, attempt] : attempts_) attempt.pending_job.reset();
    connect_timer_.set(
        now + std::exchange(pause_, std::clamp<Duration>(2 * pause_, kShortestReconnectPause, kLongestReconnectPause)));
    note_failure(reason, now >= away_since_ + kTimeUntilOutage);
  }

  void note_failure(std::string_view reason, bool is_outage) {
    failure_ = fmt::format("the task service is unavailable ({})", reason);
    if (is_outage && !std::exchange(is_outage_told_, true)) listener_.warning(failure_ + ", so no task starts");
    listener_.changed();
  }

  os::Loop& loop_;
  os::Path folder_;
  os::Path socket_;
  Listener listener_;

  std::map<AttemptKey, LiveAttemptState> attempts_;
  bool has_engine_ = false;
  std::optional<Bytes> memory_budget_;
  ServiceOrder next_order_;

  std::optional<WatchedChannel> channel_;
  int reconciliations_ = 0;
  bool is_heard_ = false;  ///< Whether `state_` has come over the present connection.
  PoolState state_;
  int silent_checks_ = 0;

  SteadyTime connected_at_;
  SteadyTime away_since_ = os::now().steady;
  Duration pause_{};
  std::string failure_;
  bool is_outage_told_ = false;

  os::Timer<SteadyTime> connect_timer_{loop_, [this] { connect(); }};
  os::Timer<SteadyTime> check_timer_{loop_, [this] { check_service(); }};
};

}  // namespace

std::unique_ptr<Pool> make_service_pool(os::Loop& loop, const os::Path& folder, const os::Path& socket,
                                        Pool::Listener listener) {
  return std::make_unique<ServicePool>(loop, folder, socket, std::move(listener));
}

}  // namespace dagward::worker
