#include "daemon/history/level_shift.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

namespace dagward::daemon {
namespace {

/// It takes this many readings to make a level, so that one or two outliers make none.
constexpr std::size_t kFewest = 3;
constexpr std::size_t kMostForPresentLevel = 9;
constexpr double kSmallestRatio = 4.0 / 3;
constexpr double kSmallestRatioInPeriod = 1.15;
/// A change by this factor is never put down to chance, however few readings show it.
constexpr double kSureRatio = 7;
/// From this many readings after a change, medians of neighbours are judged in place of single readings.
constexpr std::size_t kFewestToSmooth = 20;

using Values = std::span<const double>;

double quantile(Values values, double share) {
  std::vector<double> sorted(values.begin(), values.end());
  const auto wanted = sorted.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(sorted.size() - 1));
  std::ranges::nth_element(sorted, wanted);
  return *wanted;
}

double middle_of(Values values) { return quantile(values, 0.5); }

std::vector<double> values_of(std::span<const Reading> readings) {
  std::vector<double> values(readings.size());
  std::ranges::transform(readings, values.begin(), &Reading::value);
  return values;
}

/// Puts the values on a logarithmic scale, on which the change that is looked for is a rise. A value of 0 lies far
/// below every positive one.
std::vector<double> levels_of(Values values, double direction) {
  double smallest = std::numeric_limits<double>::max();
  for (const double value : values) smallest = value > 0 ? std::min(smallest, value) : smallest;
  std::vector<double> levels(values.size());
  std::ranges::transform(values, levels.begin(), [&](double value) {
    return direction * (value > 0 ? std::log(value) : std::log(smallest) - std::log(100));
  });
  return levels;
}

/// Replaces each level by the median of the `width` levels around it.
std::vector<double> smoothed(Values levels, std::size_t width) {
  std::vector<double> medians(levels.size());
  for (std::size_t i = 0; i < levels.size(); ++i)
    medians[i] = middle_of(levels.subspan(std::min(i - std::min(i, width / 2), levels.size() - width), width));
  return medians;
}

/// Returns the position that best parts lower levels from higher ones after them.
std::size_t best_cut(Values levels) {
  const std::size_t size = levels.size();
  std::vector<double> sums(size + 1);
  std::inclusive_scan(levels.begin(), levels.end(), sums.begin() + 1);
  std::pair best{-std::numeric_limits<double>::max(), kFewest};
  for (std::size_t cut = kFewest; cut + kFewest <= size; ++cut) {
    const auto before = static_cast<double>(cut);
    const auto after = static_cast<double>(size - cut);
    const double rise = ((sums[size] - sums[cut]) / after) - (sums[cut] / before);
    best = std::max(best, {rise * std::sqrt(before * after), cut});
  }
  return best.second;
}

/// Returns the largest rise at the cut that chance can explain. The noise is measured between readings that are a few
/// apart, so that a busy hour adds to it, but neither a step nor a steady creep does. Few readings tell little of their
/// noise, so they need a wider margin.
double rise_by_chance(Values levels, std::size_t cut) {
  const std::size_t apart = std::clamp<std::size_t>(levels.size() / 7, 1, 8);
  std::vector<double> steps(levels.size() - apart);
  for (std::size_t i = 0; i < steps.size(); ++i) steps[i] = levels[i + apart] - levels[i];
  const double drift = middle_of(steps);
  for (double& step : steps) step = std::abs(step - drift);
  // With normal noise, three quarters of the steps are within 1.63 of its standard deviations.
  const double deviation = quantile(steps, 0.75) / 1.63;
  const auto size = static_cast<double>(levels.size());
  const auto before = static_cast<double>(cut);
  return (6 + (24 / size)) * deviation * std::sqrt((1 / before) + (1 / (size - before)));
}

/// Whether the high levels after the cut clearly outweigh the readings that lie on the wrong side of the `border`. A
/// level that comes and goes, by chance or by the time of day or week, does not pass.
bool has_stayed_high(std::span<const Reading> readings, Values levels, std::size_t cut, double border) {
  std::size_t high_readings = 0;
  std::size_t high_runs = 0;
  std::size_t stray_runs = 0;
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const bool is_high = levels[i] > border;
    if (is_high != (i >= cut)) {
      stray_runs += readings[i].runs;
    } else if (is_high) {
      ++high_readings;
      high_runs += readings[i].runs;
    }
  }
  return high_readings >= kFewest && high_runs > 2 * stray_runs && middle_of(levels.last(kFewest)) > border;
}

std::size_t count_before(std::span<const Reading> readings, Time since) {
  return static_cast<std::size_t>(
      std::ranges::count_if(readings, [&](const Reading& each) { return each.at < since; }));
}

/// Whether the level was still well below `present` as the period began. The last two readings before the period
/// count as part of it, since they were too few for the report of the period before.
bool has_risen_in_period(Values levels, std::size_t before_period, double present) {
  if (before_period == levels.size()) return false;
  if (before_period < kFewest) return true;
  const Values earlier = levels.first(before_period - (kFewest - 1));
  return present - middle_of(earlier.last(std::min(earlier.size(), kFewest))) >= std::log(kSmallestRatioInPeriod);
}

std::optional<LevelShift> find_shift(std::span<const Reading> readings, Time since, double direction) {
  if (readings.size() < 2 * kFewest) return std::nullopt;
  const std::vector<double> values = values_of(readings);
  const std::vector<double> all_levels = levels_of(values, direction);
  const Values levels = all_levels;
  const std::size_t cut = best_cut(smoothed(levels, kFewest));
  // The two ends say how far a creep has come, which the middles of the two sides would understate.
  const std::size_t oldest = std::max(kFewest, cut / 2);
  const std::size_t newest = std::clamp((levels.size() - cut) / 2, kFewest, kMostForPresentLevel);
  const double present = middle_of(levels.last(newest));
  const double ratio = std::exp(present - middle_of(levels.first(oldest)));
  if (ratio < kSmallestRatio) return std::nullopt;

  const double low = middle_of(levels.first(cut));
  const double high = middle_of(levels.subspan(cut));
  const double border = std::midpoint(low, high);
  const std::vector<double> judged =
      smoothed(levels, levels.size() - cut >= kFewestToSmooth ? kMostForPresentLevel : 1);
  if ((ratio < kSureRatio && high - low <= rise_by_chance(levels, cut)) ||
      !has_stayed_high(readings, judged, cut, border) ||
      !has_risen_in_period(levels, count_before(readings, since), present))
    return std::nullopt;
  std::size_t first = cut;
  while (judged[first] <= border) ++first;
  while (first > 0 && judged[first - 1] > border) --first;
  return LevelShift{middle_of(Values(values).first(oldest)), middle_of(Values(values).last(newest)), readings[first]};
}

/// One 0 is no noise if the values before it never came near 0.
std::optional<LevelShift> find_first_zeros(std::span<const Reading> readings, Time since) {
  const auto zero = std::ranges::find(readings, 0.0, &Reading::value);
  const std::span earlier(readings.begin(), zero);
  if (zero == readings.end() || zero->at < since || earlier.size() < kFewest ||
      std::any_of(zero, readings.end(), [](const Reading& each) { return each.value != 0; }))
    return std::nullopt;
  const std::vector<double> values = values_of(earlier);
  const double usual = middle_of(values);
  return usual > 0 && std::ranges::min(values) >= usual / 2 ? std::optional(LevelShift{usual, 0, *zero}) : std::nullopt;
}

}  // namespace

std::optional<LevelShift> find_rise(std::span<const Reading> readings, Time since) {
  return find_shift(readings, since, 1);
}

std::optional<LevelShift> find_fall(std::span<const Reading> readings, Time since) {
  const auto zeros = find_first_zeros(readings, since);
  return zeros ? zeros : find_shift(readings, since, -1);
}

}  // namespace dagward::daemon
