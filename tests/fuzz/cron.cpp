#include "dagward/schedule/schedule.hpp"
#include "target.hpp"

void try_input(std::string_view input) {
  using namespace dagward;
  static const schedule::Zone zone = schedule::find_zone("Australia/Lord_Howe").value();
  static const std::vector<std::string> holidays{"2026-04-06", "2026-04-30"};
  const std::string rule(input);
  const auto slots = schedule::Schedule::parse({&rule, 1}, zone, holidays);
  if (!slots) return;
  const Time before_change = parse_time("2026-04-04T14:00:00Z").value();
  const auto next = slots->next(before_change);
  invariant(next > before_change, "a schedule that is accepted fires");
  invariant(slots->latest(*next) == next, "a slot is the latest at its own time");
  const Time later = *next + 2400h;
  const Time last = slots->latest(later).value();
  invariant(slots->count(before_change + 1s, *next) == 1, "no slot is counted before the next");
  invariant(slots->count(*next, later) == slots->count(*next, last - 1s).value() + 1, "the last slot counts once");
}
