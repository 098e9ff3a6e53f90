#include "dagward/worker/protocol.hpp"

#include "worker/protocol/field_names.hpp"
#include "worker/protocol/frame.hpp"

namespace dagward::worker {

// clang-format off
static constexpr void each_field(Order*, auto visit) {
  visit("stop", &Order::stop); visit("forget", &Order::forget); visit("run", &Order::run); visit("fail", &Order::fail);
  visit("prepare", &Order::prepare); visit("go", &Order::go);
}

static constexpr void each_field(Status*, auto visit) {
  using T = Status;
  visit("version", &T::version); visit("attempt", &T::attempt); visit("run_folder", &T::run_folder);
  visit("report", &T::report); visit("outcome", &T::outcome); visit("warning", &T::warning); visit("boot", &T::boot);
  visit("scratch", &T::scratch); visit("log_pipe", &T::log_pipe); visit("leader", &T::leader);
  visit("leader_start_time", &T::leader_start_time); visit("container", &T::container);
  visit("image_digest", &T::image_digest); visit("cgroup", &T::cgroup); visit("started_at", &T::started_at);
  visit("runtime_id", &T::runtime_id); visit("container_cgroup", &T::container_cgroup);
  visit("keeps_scratch", &T::keeps_scratch);
}
// clang-format on

std::string encode(const Order& order) { return to_frame(order); }
std::string encode(const Status& status) { return to_frame(status); }

std::optional<Order> take_order(std::string_view& bytes) { return take_frame<Order>(bytes); }
std::optional<Status> take_status(std::string_view& bytes) { return take_frame<Status>(bytes); }

std::optional<Status> parse_record(std::string_view bytes) {
  auto first = take_status(bytes);
  auto latest = first ? take_status(bytes) : std::nullopt;
  return latest && latest->attempt == first->attempt && latest->run_folder == first->run_folder ? latest : first;
}

}  // namespace dagward::worker
