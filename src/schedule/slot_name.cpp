#include "dagward/schedule/slot_name.hpp"

namespace dagward::schedule {

std::string slot_name(Time slot, const std::string& timezone) {
  const auto found = find_zone(timezone);
  const Zone zone = found.value_or(Zone());
  const cctz::civil_second on_clock = cctz::convert(std::chrono::floor<std::chrono::seconds>(slot), zone);
  std::string form = on_clock.second() == 0 ? "%Y-%m-%d %H:%M " : "%Y-%m-%d %H:%M:%S ";
  if (zone.lookup(on_clock).kind == Zone::civil_lookup::REPEATED) form += "%Ez ";
  return cctz::format(form, slot, zone) + (found ? timezone : "UTC");
}

}  // namespace dagward::schedule
