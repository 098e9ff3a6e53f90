#include "dagward/worker/pod_session.hpp"

#include <system_error>

#include "dagward/logscan/masker.hpp"
#include "dagward/model/text.hpp"
#include "worker/attempt/cause_from_log.hpp"
#include "worker/pod/checked_results.hpp"
#include "worker/pod/log_copy.hpp"
#include "worker/pod/pod_messages.hpp"

namespace dagward::worker {
namespace {

constexpr Duration kTimeForJobToArrive = 1min;
/// A real worker has two at most, and a pod must not be able to flood the daemon's log.
constexpr int kMostWarningsOfPod = 8;

/// A reading of the worker's clock, and a time of the daemon's clock at which it had been taken already.
struct ClockPair {
  SteadyTime worker;
  SteadyTime daemon;
};

/// What holds only for one stream.
struct PodStream {
  std::string incoming;
  std::optional<ClockPair> greeting;
  std::optional<Bytes> unsent_log_from;
  bool is_job_sent = false;
  bool has_unsent_order = false;
  std::string error;
};

}  // namespace

Duration longest_pod_attempt(Duration timeout, Duration kill_grace) {
  const Duration needed = kTimeForJobToArrive + timeout + kill_grace;
  return needed + safety_margin(2 * needed);
}

std::chrono::seconds pod_grace_period(Duration kill_grace) {
  return std::chrono::ceil<std::chrono::seconds>(kill_grace + kTimeToFetchResult);
}

struct PodSession::State {
  Result<void> take_frames(Instant now) try {
    std::string_view rest = stream.incoming;
    while (true) {
      auto message = take_pod_message(rest);
      if (!message) return std::unexpected(message.error());
      if (!*message) break;
      if (auto taken = take_message(std::move(**message), now); !taken) return taken;
    }
    stream.incoming.erase(0, stream.incoming.size() - rest.size());
    if (stream.incoming.empty()) stream.incoming.shrink_to_fit();
    return {};
  } catch (const std::system_error& error) {
    return std::unexpected("its log cannot be opened in the home: " + one_line(error.what()));
  }

  Result<void> take_message(PodMessage message, Instant now) {
    if (message.status) return take_status(std::move(*message.status), now);
    if (!message.log || outcome) return {};
    if (!stream.greeting || !has_begun) return std::unexpected("its pod has sent a log before it had a job");
    return log.write(*message.log, now.steady);
  }

  Result<void> take_status(PodStatus status, Instant now) {
    if (status.pod_uid != pod_uid) return std::unexpected("another pod has taken the name of its pod");
    if (status.attempt ? status.attempt != key : has_begun)
      return std::unexpected("the worker in its pod is not the one that has this attempt");
    has_begun = status.attempt.has_value();
    if (!stream.greeting) take_greeting({status.clock, now.steady});
    if (!has_begun) return {};
    job.reset();
    if (status.report && status.report->number > report_number && is_valid_report(*status.report)) {
      report_number = status.report->number;
      news.report = std::move(status.report);
      news.report->key = key;
    }
    note_warning(status.warning, last_warning_of_pod);
    if (status.outcome && !has_ended()) held_outcome = checked_outcome(std::move(status), key, now.wall);
    return {};
  }

  void take_greeting(ClockPair clocks) {
    if (!has_begun) log.discard();
    if (!outcome) stream.unsent_log_from = log.resume();
    stream.greeting = clocks;
    stream.has_unsent_order = true;
  }

  void note_warning(std::string_view text, std::string& last) {
    std::string warning = one_line(text);
    if (warning.empty() || warning == last || warnings == kMostWarningsOfPod) return;
    ++warnings;
    news.warning += (news.warning.empty() ? "" : "; ") + warning;
    last = std::move(warning);
  }

  void give_outcome_if_log_is_whole() {
    if (!held_outcome || !stream.greeting || log.size() < held_outcome->log_size) return;
    held_outcome->log_size = log.size();
    log.close();
    news.outcome = outcome = std::exchange(held_outcome, std::nullopt);
    secrets.reset();
  }

  [[nodiscard]] PodStart start_order(ClockPair clocks) const {
    PodStart start{.job = job->job,
                   .clock = clocks.worker,
                   .time_left = job->ends_by - clocks.daemon,
                   .has_run_volume = job->has_run_volume};
    if (const auto deadline = std::exchange(start.job.run_deadline, std::nullopt))
      start.run_time_left = *deadline - os::now().steady;
    start.job_size = encoded_size(start.job);
    return start;
  }

  [[nodiscard]] bool has_ended() const { return held_outcome || outcome; }

  AttemptKey key;
  std::string pod_uid;
  LogCopy log;
  PodStream stream;

  std::optional<PodJob> job;
  /// A later daemon does not know these, since a secret may have changed.
  std::optional<std::vector<std::string>> secrets;
  bool is_stop_wanted = false;
  bool is_forgotten = false;

  bool has_begun = false;
  std::int64_t report_number = 0;
  std::string last_warning_of_pod;
  std::string last_warning_of_home;
  int warnings = 0;
  std::optional<Outcome> held_outcome;  ///< It waits here for the rest of the log.
  std::optional<Outcome> outcome;
  PodNews news;
};

PodSession::PodSession(AttemptKey key, std::string pod_uid, os::Path log, Bytes max_log_size)
    : state_(std::make_unique<State>(State{key, std::move(pod_uid), LogCopy(std::move(log), max_log_size)})) {}
PodSession::PodSession(PodSession&&) noexcept = default;
PodSession& PodSession::operator=(PodSession&&) noexcept = default;
PodSession::~PodSession() = default;

void PodSession::connect() { state_->stream = {}; }

Result<PodNews> PodSession::receive(std::string_view bytes, Instant now) {
  State& state = *state_;
  if (!state.stream.error.empty()) return std::unexpected(state.stream.error);
  state.stream.incoming += bytes;
  if (const auto taken = state.take_frames(now); !taken) {
    state.stream = {.error = taken.error()};
    return std::unexpected(taken.error());
  }
  if (const std::string failure = state.log.failure(); !failure.empty())
    state.note_warning("part of its log is lost: " + failure, state.last_warning_of_home);
  state.give_outcome_if_log_is_whole();
  return std::exchange(state.news, {});
}

std::string PodSession::take_output() {
  State& state = *state_;
  PodStream& stream = state.stream;
  if (!stream.greeting || !std::exchange(stream.has_unsent_order, false)) return "";
  PodOrder order{.key = state.key,
                 .log_from = std::exchange(stream.unsent_log_from, std::nullopt),
                 .stop = state.is_stop_wanted,
                 .forget = state.is_forgotten};
  if (state.job && !order.stop && !order.forget && !std::exchange(stream.is_job_sent, true))
    order.start = state.start_order(*stream.greeting);
  return encode(order);
}

bool PodSession::needs_job() const {
  return is_heard() && !state_->has_begun && !state_->job && !state_->is_stop_wanted && !state_->is_forgotten;
}

void PodSession::send_job(PodJob job) {
  if (state_->has_begun) return;
  state_->secrets = job.job.secrets;
  state_->job = std::move(job);
  state_->stream.has_unsent_order = true;
}

void PodSession::stop() { state_->is_stop_wanted = state_->stream.has_unsent_order = true; }
void PodSession::forget() { state_->is_forgotten = state_->stream.has_unsent_order = true; }

bool PodSession::is_heard() const { return state_->stream.greeting.has_value(); }
bool PodSession::has_ended() const { return state_->has_ended(); }
const std::optional<Outcome>& PodSession::outcome() const { return state_->outcome; }

Outcome PodSession::outcome_without_worker(Reason reason, std::string cause) const {
  Outcome outcome{.key = state_->key, .reason = reason, .cause = std::move(cause)};
  try {
    outcome.log_size = state_->log.size();
    if (!state_->secrets) return outcome;
    // An excerpt has no colour codes, which may have kept the pieces of a secret apart. So it must be masked again.
    Outcome explained = outcome;
    add_cause_from_log(explained, state_->log.tail(), std::nullopt);
    outcome.excerpt = logscan::Masker(*state_->secrets).masked(explained.excerpt);
  } catch (const std::system_error& error) {
    outcome.cause += "; its log cannot be read: " + one_line(error.what());
  }
  return outcome;
}

}  // namespace dagward::worker
