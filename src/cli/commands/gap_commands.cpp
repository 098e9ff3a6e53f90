#include <fmt/core.h>

#include "cli/framework/client.hpp"
#include "cli/framework/terminal.hpp"
#include "dagward/model/text.hpp"
#include "dagward/schedule/slot_name.hpp"

namespace dagward::cli {
namespace {

void print_gaps(const Json& gaps) {
  Table table({"DAG", "FROM", "TO", "SLOTS", "WHY"});
  for (const Json& gap : gaps) {
    const std::string timezone = gap["timezone"];
    const std::string first = schedule::slot_name(gap["from"], timezone);
    table.add({text_of(gap, "dag"),
               first,
               gap["slots"] == 1 ? first : schedule::slot_name(gap["to"], timezone),
               gap["slots"].is_null() ? "many" : text_of(gap, "slots"),
               {text_of(gap, "why"), Tone::Bad}});
  }
  table.print();
}

Exit gaps(const Arguments& arguments) {
  const bool accepts = arguments.has("--accept");
  if (accepts && !arguments.has("DAG")) throw CommandError(Exit::Usage, "name the DAG whose gaps are to be accepted");
  const Client client(arguments);
  const std::string path = arguments.has("DAG") ? dag_path(arguments) + "/gaps" : "gaps";
  const Json range{{"from", arguments.find("--from")}, {"to", arguments.find("--to")}};
  const Json found = accepts ? client.post(path + "/accept", range) : client.get(path, range);
  if (printed_as_json(arguments, found)) return Exit::Done;
  if (found.empty()) {
    print_line("There is no gap.");
    return Exit::Done;
  }
  print_gaps(found);
  const std::string dag = arguments.find("DAG").value_or("DAG");
  print_line(accepts ? "\nThese are given up. They count as covered now, so the runs that wait for them can start."
                     : fmt::format("\nFor the command that fills them: dagward why {0}\n"
                                   "To give them up:                 dagward gaps {0} --accept",
                                   dag));
  return Exit::Done;
}

}  // namespace

std::vector<Command> gap_commands() {
  return {{"gaps",
           "List the slots whose work is not done",
           "dagward gaps orders --accept --from 2026-01-01 --to 2026-01-02",
           {{"[DAG]", "Only this DAG's"},
            {"--from TIME", "Only from this slot. A bare date is the start of that day in the DAG's zone"},
            {"--to TIME", "Only up to this slot. A bare date is that whole day"},
            {"--accept", "Give them up, so that they count as covered"}},
           gaps}};
}

}  // namespace dagward::cli
