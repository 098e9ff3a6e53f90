#include "worker/service/messages.hpp"

#include "worker/protocol/field_names.hpp"
#include "worker/protocol/frame.hpp"

namespace dagward::worker {

// clang-format off
static constexpr void each_field(Assignment*, auto visit) {
  using T = Assignment;
  visit("key", &T::key); visit("run_folder", &T::run_folder); visit("label", &T::label); visit("timeout", &T::timeout);
  visit("stall_timeout", &T::stall_timeout); visit("run_deadline", &T::run_deadline);
  visit("poll_deadline", &T::poll_deadline); visit("log", &T::log); visit("scratch", &T::scratch);
  visit("container", &T::container); visit("may_send", &T::may_send); visit("is_stop_wanted", &T::is_stop_wanted);
}

static constexpr void each_field(PreparedJob*, auto visit) {
  visit("key", &PreparedJob::key); visit("job", &PreparedJob::job); visit("refusal", &PreparedJob::refusal);
}

static constexpr void each_field(ServiceOrder*, auto visit) {
  using T = ServiceOrder;
  visit("version", &T::version); visit("function", &T::function); visit("arguments", &T::arguments);
  visit("pool_folder", &T::pool_folder); visit("memory_budget", &T::memory_budget); visit("reconcile", &T::reconcile);
  visit("settle", &T::settle); visit("start", &T::start); visit("jobs", &T::jobs); visit("stop", &T::stop);
  visit("wants_state", &T::wants_state);
}

static constexpr void each_field(PoolState*, auto visit) {
  using T = PoolState;
  visit("reconciliations", &T::reconciliations); visit("is_adopting", &T::is_adopting);
  visit("has_strays", &T::has_strays); visit("has_unfinished_attempts", &T::has_unfinished_attempts);
  visit("cgroup", &T::cgroup);
}

static constexpr void each_field(ServiceNews*, auto visit) {
  using T = ServiceNews;
  visit("error", &T::error); visit("result", &T::result); visit("wants_job", &T::wants_job);
  visit("report", &T::report); visit("outcome", &T::outcome); visit("warning", &T::warning); visit("state", &T::state);
}
// clang-format on

std::string encode(const ServiceOrder& order) { return to_frame(order); }
std::string encode(const ServiceNews& news) { return to_frame(news); }

std::optional<ServiceOrder> take_service_order(std::string_view& bytes) { return take_frame<ServiceOrder>(bytes); }
std::optional<ServiceNews> take_service_news(std::string_view& bytes) { return take_frame<ServiceNews>(bytes); }

}  // namespace dagward::worker
