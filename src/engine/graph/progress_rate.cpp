#include "engine/graph/progress_rate.hpp"

#include <algorithm>

#include "dagward/model/text.hpp"
#include "dagward/model/units.hpp"

namespace dagward::engine {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr Duration kWindow = 10min;
constexpr double kSlowdown = 10;

bool is_complete(const ProgressRate& pace) { return pace.total && pace.value >= *pace.total; }

}  // namespace

std::optional<SteadyTime> overdue_at(const ProgressRate& pace) {
  if (pace.best_rate <= 0 || pace.fallen_to || is_complete(pace)) return std::nullopt;
  const double seconds = pace.step * kSlowdown / pace.best_rate;
  if (seconds >= Seconds(kLongestDuration).count()) return std::nullopt;
  return pace.risen_at + std::max(kWindow, std::chrono::ceil<Duration>(Seconds(seconds)));
}

void note_progress(Instant now, AttemptRecord& attempt, std::string_view progress) {
  const auto parts = split(progress, '/');
  const auto number = parts.size() <= 2 ? parse_number(parts.front()) : std::nullopt;
  if (!number) {
    attempt.pace.reset();
    return;
  }
  // The value is bounded so that no difference or rate overflows.
  const double value = std::clamp(static_cast<double>(*number), -1e100, 1e100);
  // A count that goes down, or that goes on after reaching its total, has begun another phase with another speed.
  if (!attempt.pace || value < attempt.pace->value || is_complete(*attempt.pace))
    attempt.pace = ProgressRate{now.steady, value, value};
  ProgressRate& pace = *attempt.pace;
  pace.total = parts.size() == 2 ? std::optional<double>(parse_number(parts.back())) : std::nullopt;
  if (value == pace.value) return;
  pace.step = value - std::exchange(pace.value, value);
  pace.risen_at = now.steady;
  if (now.steady - pace.window_start < kWindow) return;
  const double rate = (value - pace.window_value) / Seconds(now.steady - pace.window_start).count();
  pace.fallen_to = rate < pace.best_rate / kSlowdown ? std::optional(rate) : std::nullopt;
  pace.best_rate = std::max(pace.best_rate, rate);
  pace.window_start = now.steady;
  pace.window_value = value;
}

void note_standstill(ProgressRate& pace) {
  pace.fallen_to = 0;
  pace.window_start = pace.risen_at;
  pace.window_value = pace.value;
}

}  // namespace dagward::engine
