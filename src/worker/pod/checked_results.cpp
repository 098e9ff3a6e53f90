#include "worker/pod/checked_results.hpp"

#include <algorithm>

#include "dagward/model/error_kinds.hpp"
#include "dagward/model/text.hpp"
#include "dagward/worker/outputs.hpp"

namespace dagward::worker {
namespace {

constexpr std::size_t kLongestPodCause = 8 * kKiB;
constexpr std::size_t kMostExcerptLines = 50;
constexpr Bytes kLargestPeak = Bytes{1} << 50;

template <class T>
std::optional<T> if_up_to(std::optional<T> value, T most) {
  return value && *value >= T{} && *value <= most ? value : std::nullopt;
}

std::string checked_excerpt(std::string_view excerpt) {
  const auto lines = split(excerpt.substr(0, kLongestPodCause), '\n');
  std::string text;
  for (std::size_t at = 0; at < std::min(lines.size(), kMostExcerptLines); ++at)
    text += (at == 0 ? "" : "\n") + one_line(lines[at]);
  return text;
}

std::vector<LoggedError> checked_errors(std::vector<LoggedError> errors) {
  constexpr std::int64_t kLargestCount = std::int64_t{1} << 40;
  errors.resize(std::min(errors.size(), kMostKindsInALog));
  for (LoggedError& error : errors) {
    error.kind = one_line(error.kind, kLongestKind);
    error.line = one_line(error.line);
    error.excerpt = checked_excerpt(error.excerpt);
    error.count = std::clamp<std::int64_t>(error.count, 1, kLargestCount);
  }
  return errors;
}

/// The other reasons are the engine's to give, and a success needs an exit with 0.
bool is_verdict_of_worker(const Outcome& outcome) {
  if (!outcome.reason) return outcome.stopped || outcome.exit_code == 0;
  return outcome.reason != Reason::Expectation && outcome.reason != Reason::Rejected &&
         outcome.reason != Reason::Upstream;
}

}  // namespace

bool is_valid_report(const Report& report) {
  return are_valid_outputs(
      {{"checkpoint", report.checkpoint.value_or("")}, {"progress", report.progress.value_or("")}});
}

Outcome checked_outcome(PodStatus status, AttemptKey key, Time now) {
  Outcome& said = status.outcome.value();
  const Duration since_end = std::clamp(status.since_end, Duration::zero(), kLongestDuration);
  Outcome outcome{.key = key,
                  .stopped = said.stopped,
                  .reason = said.reason,
                  .cause = one_line(said.cause, kLongestPodCause),
                  .cause_is_last_line = said.cause_is_last_line,
                  .excerpt = checked_excerpt(said.excerpt),
                  .exit_code = if_up_to(said.exit_code, 255),
                  .signal = if_up_to(said.signal, 255),
                  .ended_at = now - since_end,
                  .peak_memory = if_up_to(said.peak_memory, kLargestPeak),
                  .cpu_time = if_up_to(said.cpu_time, kLongestDuration),
                  .log_size = said.log_size,
                  .run_dir_is_empty = said.run_dir_is_empty,
                  .removed_files = said.removed_files,
                  .errors = checked_errors(std::move(said.errors)),
                  .has_all_errors = said.has_all_errors};
  if (status.since_start) outcome.started_at = now - std::clamp(*status.since_start, since_end, kLongestDuration);
  if (is_verdict_of_worker(said) && are_valid_outputs(said.outputs)) {
    outcome.outputs = std::move(said.outputs);
  } else {
    outcome.reason = Reason::BadOutput;
    outcome.cause = "its pod has sent a result that Dagward's worker never gives";
  }
  return outcome;
}

}  // namespace dagward::worker
