#include "dagward/model/units.hpp"

#include "dagward/model/cursor.hpp"
#include "target.hpp"

void try_input(std::string_view input) {
  using namespace dagward;
  if (const auto span = parse_duration(input)) {
    invariant(*span >= 0s && *span <= kLongestDuration, "a duration is within its limit");
    invariant(parse_duration(format_duration(*span)) == std::chrono::floor<std::chrono::milliseconds>(*span),
              "a duration reads back");
  }
  if (const auto size = parse_size(input)) invariant(*size >= 0, "a size is not negative");
  if (const auto time = parse_time(input))
    invariant(!steps_back(CursorOrder::Timestamp, format_time(*time), input), "a time is never rounded up");
  invariant(!steps_back(CursorOrder::Number, input, input), "no number is before itself");
}
