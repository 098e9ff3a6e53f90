#include "daemon/plots/output_comparison.hpp"

#include <algorithm>
#include <ranges>

#include "dagward/engine/usual_values.hpp"

namespace dagward::daemon {
namespace {

/// The drop, in percent, beyond which an output with no `max_drop` gets a note.
constexpr double kNotableDrop = 50;

void compare_point(PlotPoint& point, const std::vector<double>& earlier, double max_drop) {
  point.usual = earlier.empty() ? std::nullopt : std::optional(engine::median(earlier));
  // Work that was cut short has a lower value for a known reason.
  const bool is_judged = point.value && point.state != PointState::Partial;
  point.drop = is_judged ? engine::describe_drop(*point.value, earlier, max_drop).value_or("") : "";
}

}  // namespace

std::int64_t compare_outputs(std::vector<OutputEvent> events, const Expectation* expected,
                             const std::optional<std::vector<double>>& kept) {
  const double max_drop = expected == nullptr ? kNotableDrop : expected->max_drop.value_or(kNotableDrop);
  std::ranges::stable_sort(events, {},
                           [](const OutputEvent& event) { return event.mark == nullptr ? event.at : event.mark->at; });
  std::vector<double> earlier;
  std::int64_t unchanged = 0;
  for (const auto& [point, at, mark] : events) {
    if (mark != nullptr) earlier.clear();
    compare_point(*point, earlier, max_drop);
    if (point->state != PointState::Success || !point->value || (mark != nullptr && !mark->has_finished)) continue;
    unchanged = !earlier.empty() && earlier.back() == point->value ? unchanged + 1 : 1;
    engine::remember(earlier, *point->value);
  }
  // Since the last success, the engine has compared with exactly the values that it holds now. Those may be of runs
  // that are no longer stored, or of attempts that a retry has replaced.
  for (const OutputEvent& event : std::views::reverse(events)) {
    if (!kept || event.point->state == PointState::Success) break;
    compare_point(*event.point, *kept, max_drop);
  }
  return unchanged;
}

}  // namespace dagward::daemon
