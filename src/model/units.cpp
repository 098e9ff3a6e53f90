#include "dagward/model/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "dagward/model/text.hpp"

namespace dagward {
namespace {

struct Unit {
  std::string_view name;
  std::int64_t size;
};

constexpr std::array<Unit, 5> kTimeUnits{{{"d", Duration(24h).count()},
                                          {"h", Duration(1h).count()},
                                          {"m", Duration(1min).count()},
                                          {"s", Duration(1s).count()},
                                          {"ms", Duration(1ms).count()}}};

constexpr Bytes kTiB = 1024 * kGiB;
constexpr std::array<Unit, 9> kSizeUnits{{{"TiB", kTiB},
                                          {"GiB", kGiB},
                                          {"MiB", kMiB},
                                          {"KiB", kKiB},
                                          {"B", 1},
                                          {"TB", 1'000'000'000'000},
                                          {"GB", 1'000'000'000},
                                          {"MB", 1'000'000},
                                          {"KB", 1'000}}};

struct Quantity {
  double amount;
  std::string_view unit;
};

/// Takes one number and the letters after it off the front of `text`.
std::optional<Quantity> take_quantity(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  double amount = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), amount, std::chars_format::fixed);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  text = trim(text.substr(digits.size()));
  const std::string_view unit = text.substr(0, text.find_first_of("0123456789. "));
  text = trim(text.substr(unit.size()));
  return Quantity{amount, unit};
}

}  // namespace

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

Result<Duration> parse_duration(std::string_view text) {
  const auto malformed = [&] {
    return std::unexpected(in_quotes(text) + " is not a duration; write it like 500ms, 90s, 1h30m or 7d");
  };
  std::string_view rest = trim(text);
  if (rest.empty()) return malformed();
  double total = 0;
  // Units must shrink, so that a slip such as `1m30m` is caught.
  for (const auto* allowed = kTimeUnits.begin(); !rest.empty(); ++allowed) {
    const auto quantity = take_quantity(rest);
    if (!quantity) return malformed();
    if (quantity->unit.empty() && allowed == kTimeUnits.begin() && rest.empty()) {
      return std::unexpected(
          fmt::format("{0} needs a unit, such as {1}s or {1}m", in_quotes(text), one_line(text, 20)));
    }
    allowed = std::ranges::find(allowed, kTimeUnits.end(), quantity->unit, &Unit::name);
    if (allowed == kTimeUnits.end()) return malformed();
    total += quantity->amount * static_cast<double>(allowed->size);
  }
  if (total > static_cast<double>(kLongestDuration.count())) {
    return std::unexpected(
        fmt::format("{} is over the limit of {}", in_quotes(text), format_duration(kLongestDuration)));
  }
  return Duration(std::llround(total));
}

std::string format_duration(Duration span) {
  std::string text;
  std::int64_t rest = span.count();
  for (const Unit& unit : kTimeUnits) {
    if (rest >= unit.size) text += fmt::format("{}{}", rest / unit.size, unit.name);
    rest %= unit.size;
  }
  return text.empty() ? "0s" : text;
}

std::string brief(Duration span) {
  if (span < 1s) return fmt::format("{}ms", std::max(span, Duration()) / 1ms);
  if (span < 10s) return fmt::format("{:.1f}s", std::chrono::duration<double>(span).count());
  const Duration unit = span < 1h ? Duration(1s) : span < 24h ? Duration(1min) : Duration(1h);
  return format_duration(span / unit * unit);
}

std::optional<long double> parse_number(std::string_view text) {
  const std::string digits(trim(text));
  // strtold would also take hexadecimal, `inf` and `nan`.
  if (digits.empty() || digits.find_first_not_of("0123456789.+-eE") != std::string::npos) return std::nullopt;
  char* end = nullptr;
  const long double value = std::strtold(digits.c_str(), &end);
  return *end == '\0' && std::isfinite(static_cast<double>(value)) ? std::optional(value) : std::nullopt;
}

Result<Bytes> parse_size(std::string_view text) {
  std::string_view rest = trim(text);
  const auto quantity = take_quantity(rest);
  if (quantity && rest.empty()) {
    if (quantity->unit.empty() && quantity->amount == 0) return 0;
    for (const Unit& unit : kSizeUnits) {
      if (lower_ascii(unit.name) != lower_ascii(quantity->unit)) continue;
      const double size = quantity->amount * static_cast<double>(unit.size);
      if (size > 1e18) return std::unexpected(in_quotes(text) + " is over the limit of 1000000TB");
      return std::llround(size);
    }
  }
  return std::unexpected(in_quotes(text) + " is not a size; write it with a unit, like 512MiB or 2GB");
}

std::string format_size(Bytes size) {
  for (const Unit& unit : kSizeUnits) {
    if (size < unit.size) continue;
    if (size % unit.size == 0) return fmt::format("{}{}", size / unit.size, unit.name);
    return fmt::format("{:.1f}{}", static_cast<double>(size) / static_cast<double>(unit.size), unit.name);
  }
  return "0B";
}

}  // namespace dagward
