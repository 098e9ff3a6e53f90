#include "dagfile/holidays/holidays.hpp"
#include "dagward/model/text.hpp"
#include "dagward/schedule/holidays.hpp"
#include "target.hpp"

void try_input(std::string_view input) {
  using namespace dagward;
  const auto dates = dagfile::read_holidays_file("holidays.csv", input);
  if (!dates) {
    invariant(!dates.error().empty(), "a file gives dates or says why not");
    invariant(find_unstorable(dagfile::render(dates.error())) == std::string::npos, "a message can be stored");
    return;
  }
  invariant(schedule::Holidays::parse(*dates).value().days().size() == dates->size(), "each date is a day of its own");
  std::string clean;
  for (const std::string& date : *dates) clean += date + "\n";
  invariant(dagfile::read_holidays_file("holidays.csv", clean).value() == *dates, "a clean file reads the same");
}
