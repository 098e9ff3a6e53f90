#include "engine/catalog/holiday_changes.hpp"

#include <algorithm>
#include <iterator>

namespace dagward::engine {
namespace {

using Dates = std::vector<std::string>;

std::string date_of(Time time, const schedule::Zone& zone) { return cctz::format("%E4Y-%m-%d", time, zone); }

void toggle(Dates& dates, const std::string& date) {
  if (const auto place = std::ranges::lower_bound(dates, date); place != dates.end() && *place == date) {
    dates.erase(place);
  } else {
    dates.insert(place, date);
  }
}

/// Whether a slot such as that of `LW` changes sides: from those that are dealt with to those that are to come, or the
/// other way round. Such a slot never leaves its month, so the month has as many slots as before.
bool moves_slot_across_mark(const DagEntry& dag, const Dates& before, const Dates& after) {
  const schedule::Zone& zone = dag.schedule->zone();
  const Time mark = dag.record.slot_mark;
  const cctz::civil_month month(cctz::convert(mark, zone));
  const Time first = cctz::convert(cctz::civil_second(month), zone);
  const Time last = cctz::convert(cctz::civil_second(month + 1), zone) - 1s;
  return std::ranges::any_of(dag.definition->schedules, [&](const std::string& rule) {
    const auto old_slots = schedule::Schedule::parse({&rule, 1}, zone, before).value();
    const auto new_slots = schedule::Schedule::parse({&rule, 1}, zone, after).value();
    return old_slots.count(first, last) == new_slots.count(first, last) &&
           old_slots.count(first, mark) != new_slots.count(first, mark);
  });
}

}  // namespace

DagPtr with_holidays_in_force(const DagEntry& dag, const DagPtr& wanted, Time now) {
  const DagPtr& old = dag.definition;
  // Other rules void the slots that are due, and begin afresh.
  if (!dag.schedule || old->holidays == wanted->holidays || old->schedules != wanted->schedules ||
      old->timezone != wanted->timezone) {
    return wanted;
  }
  const schedule::Zone& zone = dag.schedule->zone();
  const std::string today = date_of(now, zone);
  const std::string day_of_last_slot = date_of(dag.schedule->latest(dag.record.slot_mark).value_or(now), zone);
  const std::string month_of_mark = cctz::format("%E4Y-%m-", dag.record.slot_mark, zone);

  Dates changed;
  std::ranges::set_symmetric_difference(old->holidays, wanted->holidays, std::back_inserter(changed));
  Dates in_force = old->holidays;
  for (const std::string& date : changed) {
    // The next interval has to reach across such a day, as when last year's list is replaced on 2 January.
    if (date > day_of_last_slot && date < today && std::ranges::binary_search(old->holidays, date)) continue;
    const Dates before = date.starts_with(month_of_mark) ? in_force : Dates();
    toggle(in_force, date);
    if (date.starts_with(month_of_mark) && moves_slot_across_mark(dag, before, in_force)) in_force = before;
  }
  if (in_force == wanted->holidays) return wanted;
  Dag definition = *wanted;
  definition.holidays = std::move(in_force);
  return std::make_shared<const Dag>(std::move(definition));
}

}  // namespace dagward::engine
