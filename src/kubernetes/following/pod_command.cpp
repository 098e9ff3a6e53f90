#include "kubernetes/following/pod_command.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::kubernetes {
namespace {

constexpr std::size_t kMostKeptOutput = 2 * kKiB;
constexpr int kFailuresByChance = 2;

}  // namespace

void keep_start(std::string& kept, std::string_view bytes) { kept += bytes.substr(0, kMostKeptOutput - kept.size()); }

ApiFailure failure_of(const std::expected<int, ApiFailure>& end, std::string_view errors) {
  if (!end) return end.error();
  const std::string words = one_line(trim(errors));
  return {.message =
              fmt::format("Dagward's command in it ended with exit {}{}{}", *end, words.empty() ? "" : ": ", words)};
}

bool is_lasting(const ApiFailure& last, int failures) {
  return failures > (last.status == 403 ? 0 : kFailuresByChance);
}

PodCommand::PodCommand(Client& client, ExecCommand command, std::shared_ptr<const std::string> input,
                       std::function<void()> on_change)
    : client_(client), command_(std::move(command)), input_(std::move(input)), on_change_(std::move(on_change)) {}

void PodCommand::keep_running(Deadlines& clock) {
  if (stream_ || !clock.has_passed(next_try_)) return;
  printed_ = {};
  stream_ =
      client_.exec(command_, {.on_output = [this](std::string_view bytes) { keep_start(printed_.output, bytes); },
                              .on_error_output = [this](std::string_view bytes) { keep_start(printed_.errors, bytes); },
                              .on_end = [this](const std::expected<int, ApiFailure>& end) { take_end(end); }});
  if (input_) stream_->write(input_);
}

void PodCommand::take_end(const std::expected<int, ApiFailure>& end) {
  failure_ = failure_of(end, printed_.errors);
  failures_ = end == 0 ? 0 : failures_ + 1;
  printed_.code = end.value_or(0);
  exit_ = end ? std::optional(printed_) : std::nullopt;
  next_try_ = os::now().steady + backoff_.next();
  stream_.reset();
  on_change_();
}

std::optional<Obstacle> PodCommand::obstacle(std::string_view doing) const {
  return is_lasting(failure_, failures_) ? std::optional(obstacle_of_call(doing, failure_)) : std::nullopt;
}

}  // namespace dagward::kubernetes
