#include "dagward/schedule/zone.hpp"

#include <filesystem>
#include <vector>

#include "dagward/model/text.hpp"

namespace dagward::schedule {
namespace {

// cctz makes UTC at its first use, behind a guard that ThreadSanitizer cannot see. So that first use is made here,
// before any thread starts.
[[maybe_unused]] const Zone kUtc = cctz::utc_time_zone();

bool looks_like_iana_name(std::string_view name) {
  constexpr std::string_view kAllowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/_+-";
  return !name.empty() && name.front() >= 'A' && name.front() <= 'Z' && name != "Factory" &&
         name.find_first_not_of(kAllowed) == std::string_view::npos;
}

std::vector<std::string> installed_zones() {
  const std::filesystem::path root = "/usr/share/zoneinfo";
  std::vector<std::string> zones;
  std::error_code missing;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root, missing)) {
    std::string name = entry.path().lexically_relative(root);
    if (looks_like_iana_name(name) && !entry.is_directory()) zones.push_back(std::move(name));
  }
  return zones;
}

std::string zone_hint(const std::string& name) {
  static const std::vector<std::string> zones = installed_zones();
  if (zones.empty()) return "; install the tzdata package";
  for (const std::string& zone : zones) {
    if (lower_ascii(zone).ends_with("/" + lower_ascii(name))) return "; did you mean " + in_quotes(zone) + "?";
  }
  // Abbreviations can be one letter from each other and hours apart, so a similar one is not suggested.
  const bool abbreviation = name.size() <= 4 && lower_ascii(name) != "utc";
  const std::string hint =
      abbreviation ? "" : did_you_mean(name, std::vector<std::string_view>(zones.begin(), zones.end()));
  return hint.empty() ? "; use an IANA name such as Asia/Seoul or UTC" : hint;
}

}  // namespace

Result<Zone> find_zone(const std::string& name) {
  Zone zone;
  if (looks_like_iana_name(name) && cctz::load_time_zone(name, &zone)) return zone;
  return std::unexpected("unknown time zone " + in_quotes(name) + zone_hint(name));
}

std::string format_in_zone(Time time, const Zone& zone) { return cctz::format("%E4Y-%m-%dT%H:%M:%E*S%Ez", time, zone); }

Result<Time> parse_in_zone(const std::string& text, const Zone& zone) {
  const auto time = parse_time(text);
  if (!time) return std::unexpected(in_quotes(text) + " is not a time; write it like 2026-01-31T09:00:00+09:00");
  constexpr std::size_t kDateLength = 10;
  if (text.find_first_of("Zz+-", kDateLength) != std::string::npos) return *time;
  return cctz::convert(cctz::convert(*time, cctz::utc_time_zone()), zone);
}

}  // namespace dagward::schedule
