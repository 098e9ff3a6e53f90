#include "dagward/engine/usual_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "dagward/model/text.hpp"

namespace dagward::engine {

bool counts_trouble(std::string_view output) {
  constexpr auto kTrouble = names("error", "fail", "warn", "retries", "retried", "skip", "reject", "invalid", "dropped",
                                  "duplicate", "missing", "pending", "remaining", "backlog");
  const std::string name = lower_ascii(output);
  return std::ranges::any_of(kTrouble, [&](std::string_view word) { return name.contains(word); });
}

void remember(std::vector<double>& earlier, double value) {
  earlier.push_back(value);
  if (earlier.size() > kRememberedSuccesses) earlier.erase(earlier.begin());
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] / 2) + (values[values.size() / 2] / 2);
}

std::optional<std::string> describe_drop(double value, const std::vector<double>& earlier, double max_drop) {
  if (earlier.empty()) return std::nullopt;
  const double usual = median(earlier);
  const double fall = usual - value;
  if (usual == 0 || 100 * fall <= max_drop * std::abs(usual)) return std::nullopt;
  return fmt::format("{:.0f}% below its usual {:.10g}", 100 * fall / std::abs(usual), usual);
}

}  // namespace dagward::engine
