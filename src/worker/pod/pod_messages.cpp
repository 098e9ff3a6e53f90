#include "worker/pod/pod_messages.hpp"

#include "dagward/worker/outputs.hpp"
#include "worker/protocol/field_names.hpp"
#include "worker/protocol/frame.hpp"

// clang-format off
namespace dagward::logscan {

static constexpr void each_field(LogChunk*, auto visit) {
  visit("offset", &LogChunk::offset); visit("bytes", &LogChunk::bytes);
}

}  // namespace dagward::logscan

namespace dagward::worker {

static constexpr void each_field(PodStart*, auto visit) {
  using T = PodStart;
  visit("job", &T::job); visit("job_size", &T::job_size); visit("clock", &T::clock); visit("time_left", &T::time_left);
  visit("run_time_left", &T::run_time_left); visit("has_run_volume", &T::has_run_volume);
}

static constexpr void each_field(PodOrder*, auto visit) {
  using T = PodOrder;
  visit("key", &T::key); visit("log_from", &T::log_from); visit("start", &T::start); visit("stop", &T::stop);
  visit("forget", &T::forget);
}

static constexpr void each_field(PodStatus*, auto visit) {
  using T = PodStatus;
  visit("pod_uid", &T::pod_uid); visit("clock", &T::clock); visit("attempt", &T::attempt); visit("report", &T::report);
  visit("warning", &T::warning); visit("outcome", &T::outcome); visit("since_start", &T::since_start);
  visit("since_end", &T::since_end);
}

static constexpr void each_field(PodMessage*, auto visit) {
  visit("status", &PodMessage::status); visit("log", &PodMessage::log);
}
// clang-format on

namespace {

/// The largest message is an outcome, whose outputs may have 4 MiB.
constexpr std::uint64_t kLargestPodMessage = 5 * kMiB;

}  // namespace

std::uint64_t encoded_size(const Job& job) { return to_frame(job).size(); }
std::string encode(const PodOrder& order) { return to_frame(order); }
std::string encode(const PodMessage& message) { return to_frame(message); }

std::optional<PodOrder> take_pod_order(std::string_view& bytes) { return take_frame<PodOrder>(bytes); }

Result<std::optional<PodMessage>> take_pod_message(std::string_view& bytes) {
  const auto header = header_of(bytes);
  if (!header) return std::nullopt;
  if (header->length <= kLargestPodMessage) {
    if (bytes.size() < sizeof(FrameHeader) + header->length) return std::nullopt;
    if (auto message = take_frame<PodMessage>(bytes, kMostOutputNames)) return message;
  }
  return std::unexpected("its pod has sent something that is no message of Dagward's worker");
}

}  // namespace dagward::worker
