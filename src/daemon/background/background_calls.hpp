#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "dagward/os/loop.hpp"

namespace dagward::daemon {

/// Makes calls that may never return, such as a read from a network file system, each on a thread of its own. A call
/// that hangs holds up neither the loop, nor calls about other subjects, nor the daemon's exit. One thread is kept in
/// reserve, so calls still take turns on it when the machine can make no more. It lives on the loop.
class BackgroundCalls {
 public:
  /// Whoever drops the ticket gives up on the call, and its result is then thrown away.
  using Ticket = std::shared_ptr<void>;

  /// Throws `std::system_error` if it cannot make the first thread.
  explicit BackgroundCalls(os::Loop& loop);
  /// Leaves behind the threads that hang.
  ~BackgroundCalls();
  BackgroundCalls(const BackgroundCalls&) = delete;
  BackgroundCalls& operator=(const BackgroundCalls&) = delete;

  /// Calls `work` on a thread, and then `done` with its result on the loop. `work` may outlive every object of the
  /// daemon, so it must own all that it uses, and it must not throw. `subject` names what it reads: only a few calls
  /// about one subject run at a time, so that one file that hangs cannot use up the threads.
  template <class Work, class Done>
  [[nodiscard]] Ticket run(const std::string& subject, Work work, Done done) {
    auto ticket = std::make_shared<Done>(std::move(done));
    enqueue(subject, {ticket, [work = std::move(work), receiver = std::weak_ptr(ticket)]() mutable -> os::Callback {
                        return [result = work(), receiver]() mutable {
                          if (const auto held = receiver.lock()) (*held)(std::move(result));
                        };
                      }});
    return ticket;
  }

 private:
  struct Call {
    std::weak_ptr<void> ticket;
    /// It runs on a thread, and returns what is left to do on the loop.
    std::move_only_function<os::Callback()> work;
  };

  struct Subject {
    int running = 0;
    std::deque<Call> waiting;
  };

  struct Threads;

  void enqueue(const std::string& subject, Call call);
  void start_waiting(const std::string& name);
  void add_missing_threads();

  std::shared_ptr<Threads> threads_;
  std::map<std::string, Subject> subjects_;
  os::Timer<SteadyTime> retry_timer_;
};

}  // namespace dagward::daemon
