#include "dagward/schedule/zone.hpp"

#include <cctz/zone_info_source.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <vector>

#include "dagward/model/text.hpp"

namespace dagward::schedule {
namespace {

// cctz makes UTC at its first use, behind a guard that ThreadSanitizer cannot see. So that first use is made here,
// before any thread starts.
const Zone kUtc = cctz::utc_time_zone();

bool looks_like_iana_name(std::string_view name) {
  constexpr std::string_view kAllowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/_+-";
  return !name.empty() && name.front() >= 'A' && name.front() <= 'Z' && name != "Factory" &&
         name.find_first_not_of(kAllowed) == std::string_view::npos;
}

std::filesystem::path zone_folder() {
  const char* named = std::getenv("TZDIR");
  return named != nullptr && *named != '\0' ? named : "/usr/share/zoneinfo";
}

/// Returns a text that changes whenever the zone's file does.
std::string stamp_of(const std::string& name) {
  const std::filesystem::path file = zone_folder() / name;
  std::error_code missing;
  return fmt::format("{} {}", std::filesystem::last_write_time(file, missing).time_since_epoch().count(),
                     std::filesystem::file_size(file, missing));
}

/// cctz keeps each zone, and each failure to load one, under its name for the life of the process. So it is asked for
/// `NAME#STAMP`, and its source of files is made to leave the stamp out.
class ZoneCache {
 public:
  ZoneCache() {
    cctz_extension::zone_info_source_factory =
        [](const std::string& name,
           const std::function<std::unique_ptr<cctz::ZoneInfoSource>(const std::string&)>& usual) {
          return usual(name.substr(0, name.find('#')));
        };
  }

  std::optional<Zone> find(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    const auto [entry, is_new] = entries_.try_emplace(name);
    if (Zone zone; is_new) {
      entry->second.stamp = stamp_of(name);
      if (cctz::load_time_zone(name + "#" + entry->second.stamp, &zone)) entry->second.zone = zone;
    }
    return entry->second.zone;
  }

  std::size_t forget_changed() {
    const std::scoped_lock lock(mutex_);
    return changes_ +=
           std::erase_if(entries_, [](const auto& each) { return stamp_of(each.first) != each.second.stamp; });
  }

 private:
  struct Entry {
    std::string stamp;
    std::optional<Zone> zone;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  std::size_t changes_ = 0;
};

ZoneCache& zone_cache() {
  static ZoneCache cache;
  return cache;
}

std::vector<std::string> installed_zones() {
  const std::filesystem::path root = zone_folder();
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
  if (name.starts_with("US/") && !std::ranges::any_of(zones, [](auto& zone) { return zone.starts_with("US/"); }))
    return "; install the tzdata-legacy package, or use a name such as America/New_York";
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
  if (name == "UTC") return kUtc;
  if (const auto zone = looks_like_iana_name(name) ? zone_cache().find(name) : std::nullopt) return *zone;
  return std::unexpected("unknown time zone " + in_quotes(name) + zone_hint(name));
}

std::size_t refresh_zones() { return zone_cache().forget_changed(); }

std::string format_in_zone(Time time, const Zone& zone) { return cctz::format("%E4Y-%m-%dT%H:%M:%E*S%Ez", time, zone); }

Result<Time> parse_in_zone(const std::string& text, const Zone& zone) {
  const auto time = parse_time(text);
  if (!time) return std::unexpected(in_quotes(text) + " is not a time; write it like 2026-01-31T09:00:00+09:00");
  constexpr std::size_t kDateLength = 10;
  if (text.find_first_of("Zz+-", kDateLength) != std::string::npos) return *time;
  return cctz::convert(cctz::convert(*time, cctz::utc_time_zone()), zone);
}

}  // namespace dagward::schedule
