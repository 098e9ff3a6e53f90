#pragma once

#include "daemon/background/background_calls.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {

/// Makes background calls one at a time, in the order in which they were asked for. It lives on the loop.
class SerialCalls {
 public:
  SerialCalls(BackgroundCalls& background, std::string subject)
      : background_(background), subject_(std::move(subject)) {}

  /// As `BackgroundCalls::run`, but `work` may throw, and `done` gets a `Result`.
  template <class Work, class Done>
  void run(Work work, Done done) {
    using Outcome = Result<decltype(work())>;
    const auto guarded = [work = std::move(work)]() -> Outcome {
      try {
        if constexpr (std::is_void_v<decltype(work())>) {
          work();
          return {};
        } else {
          return work();
        }
      } catch (const std::exception& error) {
        return std::unexpected(one_line(error.what(), 2000));
      }
    };
    waiting_.emplace_back([this, guarded, done = std::move(done)] {
      return background_.run(subject_, guarded, [this, done](Outcome outcome) {
        done(std::move(outcome));
        start_next();
      });
    });
    if (!running_) start_next();
  }

 private:
  void start_next() {
    running_ = waiting_.empty() ? nullptr : waiting_.front()();
    if (running_) waiting_.pop_front();
  }

  BackgroundCalls& background_;
  std::string subject_;
  std::deque<std::move_only_function<BackgroundCalls::Ticket()>> waiting_;
  BackgroundCalls::Ticket running_;
};

}  // namespace dagward::daemon
