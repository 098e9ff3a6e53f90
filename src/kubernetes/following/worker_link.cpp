#include "kubernetes/following/worker_link.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "kubernetes/following/pod_command.hpp"

namespace dagward::kubernetes {
namespace {

/// Only a stream that has lasted this long ends the back-off, so that one that breaks at once is not opened in a loop.
constexpr Duration kSteadyStream = 10s;

}  // namespace

WorkerLink::WorkerLink(Client& client, ExecCommand command, worker::PodSession session,
                       std::function<void(const worker::PodNews&)> on_news)
    : client_(client),
      command_(std::move(command)),
      session_(std::move(session)),
      on_news_(std::move(on_news)),
      heard_at_(os::now().steady),
      unheard_since_(heard_at_) {}

void WorkerLink::keep_open(Deadlines& clock) {
  if (stream_ && is_untaken_ && clock.has_passed(opened_at_ + kSteadyStream)) {
    is_untaken_ = false;
    on_news_({});
  }
  if (stream_ || !clock.has_passed(next_try_)) return;
  errors_.clear();
  opened_at_ = clock.now();
  session_.connect();
  stream_ = client_.exec(
      command_,
      {.on_output = [this](std::string_view bytes) { receive(bytes); },
       .on_error_output = [this](std::string_view bytes) { keep_start(errors_, bytes); },
       .on_end = [this](const std::expected<int, ApiFailure>& end) { close(failure_of(end, errors_), false); }});
  flush();
}

void WorkerLink::hurry() {
  backoff_.reset();
  next_try_ = {};
}

void WorkerLink::receive(std::string_view bytes) {
  const Instant now = os::now();
  const Result<worker::PodNews> news = session_.receive(bytes, now);
  if (session_.is_heard()) heard_at_ = now.steady;
  if (!news) return close({.message = news.error()}, true);
  if (session_.is_heard()) failures_ = 0;
  flush();
  on_news_(*news);
}

void WorkerLink::close(ApiFailure failure, bool is_untaken) {
  const SteadyTime now = os::now().steady;
  if (session_.is_heard()) unheard_since_ = now;
  if (session_.is_heard() && now >= opened_at_ + kSteadyStream) backoff_.reset();
  next_try_ = now + backoff_.next();
  ++failures_;
  failure_ = std::move(failure);
  is_untaken_ = is_untaken;
  stream_.reset();
  on_news_({});
}

void WorkerLink::flush() {
  if (std::string bytes = session_.take_output(); stream_ && !bytes.empty()) stream_->write(std::move(bytes));
}

void WorkerLink::send_job(worker::PodJob job) {
  session_.send_job(std::move(job));
  flush();
}

void WorkerLink::stop() {
  if (!std::exchange(is_stopping_, true)) session_.stop();
  flush();
}

void WorkerLink::dismiss() {
  if (!std::exchange(is_dismissed_, true)) session_.forget();
  flush();
}

WorkerFacts WorkerLink::facts() const {
  const bool is_heard = stream_ && session_.is_heard();
  return {.is_heard = is_heard,
          .needs_job = is_heard && session_.needs_job(),
          .has_ended = session_.has_ended(),
          .outcome = session_.outcome() ? &*session_.outcome() : nullptr,
          .heard_at = heard_at_,
          .unheard_since = unheard_since_,
          .failure = failure_.message,
          .is_untaken = is_untaken_};
}

std::optional<Obstacle> WorkerLink::obstacle() const {
  if (!is_lasting(failure_, failures_)) return std::nullopt;
  return obstacle_of_call("its pod cannot be reached", failure_);
}

}  // namespace dagward::kubernetes
