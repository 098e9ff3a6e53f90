#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "dagward/api/http.hpp"

namespace dagward::api {

/// A fixed number of threads for request handlers that block. They all start at once, so requests are still answered
/// when the process can start no more threads. Any thread may call.
class HandlerPool {
 public:
  struct Limits {
    std::size_t threads = 1;
    std::size_t most_queued = 4096;
    Duration longest_queued = 10s;
  };

  explicit HandlerPool(Limits limits);
  /// Answers all that is queued first.
  ~HandlerPool() { stop(); }
  HandlerPool(const HandlerPool&) = delete;
  HandlerPool& operator=(const HandlerPool&) = delete;

  /// Responds with what `handler` returns, or with 500 if it throws. If the queue is full, or no thread has come free
  /// in time, the response is 503 and `handler` is never called.
  void submit(std::function<Response()> handler, Respond respond);

 private:
  struct Job {
    std::function<Response()> handler;
    Respond respond;
    SteadyTime start_by;
  };

  void work();
  static void run(Job job);
  void wake_one();
  void stop();

  Limits limits_;
  std::mutex mutex_;
  std::deque<Job> queue_;
  /// The thread that worked last is woken first. Each thread keeps memory that it has freed, so few should be used.
  std::vector<std::condition_variable*> idle_;
  bool is_stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace dagward::api
