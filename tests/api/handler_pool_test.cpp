#include "api/http/handler_pool.hpp"

#include <gmock/gmock.h>

#include <future>

namespace dagward::api {
namespace {

using ::testing::ElementsAre;

/// Gives the statuses in the order of their responses, of a handler that blocks the pool's one thread and of two that
/// are submitted meanwhile. Those would answer 201 and throw.
std::vector<int> statuses_behind_a_stuck_handler(HandlerPool::Limits limits, Duration stuck_for) {
  std::vector<int> statuses;
  const Respond note = [&](const Response& response) { statuses.push_back(response.status); };
  std::promise<void> started;
  std::promise<void> released;
  {
    HandlerPool pool(limits);
    pool.submit(
        [&] {
          started.set_value();
          released.get_future().wait();
          return Response();
        },
        note);
    started.get_future().wait();
    pool.submit([] { return Response{201}; }, note);
    pool.submit([]() -> Response { throw std::runtime_error("broken"); }, note);
    std::this_thread::sleep_for(stuck_for);
    released.set_value();
  }
  return statuses;
}

TEST(HandlerPool, AllThatIsQueuedIsAnsweredBeforeItGoes) {
  EXPECT_THAT(statuses_behind_a_stuck_handler({}, 0s), ElementsAre(200, 201, 500));
}

TEST(HandlerPool, AFullQueueRefusesAtOnce) {
  EXPECT_THAT(statuses_behind_a_stuck_handler({.most_queued = 1}, 0s), ElementsAre(503, 200, 201));
}

TEST(HandlerPool, AHandlerThatHasQueuedForTooLongIsNeverRun) {
  EXPECT_THAT(statuses_behind_a_stuck_handler({.longest_queued = 1s}, 1100ms), ElementsAre(200, 503, 503));
}

}  // namespace
}  // namespace dagward::api
