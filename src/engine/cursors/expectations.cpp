#include "engine/cursors/expectations.hpp"

#include <fmt/core.h>

#include <ranges>

#include "dagward/engine/usual_values.hpp"
#include "dagward/model/cursor.hpp"
#include "dagward/model/decimal.hpp"
#include "dagward/model/text.hpp"

namespace dagward::engine {
namespace {

/// Digits are compared exactly, since an id or a checksum may have more of them than any float holds.
bool is_equal(std::string_view value, std::string_view wanted) {
  if (!cursor_problem(CursorOrder::Number, value) && !cursor_problem(CursorOrder::Number, wanted)) {
    return !steps_back(CursorOrder::Number, value, wanted) && !steps_back(CursorOrder::Number, wanted, value);
  }
  return trim(value) == trim(wanted);
}

std::optional<std::string> violation(const Expectation& expected, std::string_view text,
                                     const std::vector<double>& earlier) {
  if (expected.equals && !is_equal(text, *expected.equals))
    return fmt::format("{}, and must be {}", in_quotes(text), in_quotes(*expected.equals));
  if (!expected.min && !expected.max && !expected.max_drop) return std::nullopt;
  const auto value = parse_number(text);
  if (!value) return in_quotes(text) + ", which is not a number";
  const std::string shown = one_line(trim(text), 60);
  if (expected.min && is_number_below(text, *expected.min))
    return fmt::format("{}, below its min of {}", shown, *expected.min);
  if (expected.max && is_number_below(*expected.max, text))
    return fmt::format("{}, above its max of {}", shown, *expected.max);
  if (!expected.max_drop) return std::nullopt;
  const auto drop = describe_drop(static_cast<double>(*value), earlier, *expected.max_drop);
  if (!drop) return std::nullopt;
  return fmt::format("{}, which is {}; its max_drop is {}%", shown, *drop, *expected.max_drop);
}

}  // namespace

std::optional<std::string> unmet_expectation(const Task& spec, const Variables& outputs, const Baseline* baseline) {
  for (const Expectation& expected : spec.extras->expect) {
    const auto output = outputs.find(expected.output);
    if (output == outputs.end()) {
      const auto names = std::views::keys(outputs);
      const std::vector<std::string_view> reported(names.begin(), names.end());
      const auto near = nearest(expected.output, reported);
      return fmt::format("it exited with 0, but never reported the output {} in $DAGWARD_OUTPUT{}", expected.output,
                         near ? ", only " + in_quotes(*near) : "");
    }
    const bool has_history = baseline != nullptr && baseline->outputs.contains(expected.output);
    if (const auto wrong =
            violation(expected, output->second,
                      has_history ? baseline->outputs.at(expected.output).values : std::vector<double>())) {
      return fmt::format("it exited with 0, but {} is {}", expected.output, *wrong);
    }
  }
  return std::nullopt;
}

}  // namespace dagward::engine
