#include <fmt/core.h>

#include "cli/commands/bulk_commands.hpp"
#include "cli/framework/client.hpp"
#include "cli/framework/selectors.hpp"
#include "cli/framework/terminal.hpp"
#include "dagward/model/text.hpp"

namespace dagward::cli {
namespace {

Exit why(const Arguments& arguments) {
  const Json points = Client(arguments).get("why/" + percent_encoded(arguments.text("WHAT")));
  if (printed_as_json(arguments, points)) return Exit::Done;
  for (const Json& point : points) {
    print(indented(text_of(point, "text"), ""));
    if (!point["log"].is_null()) print(styled(indented(text_of(point, "log"), "  | "), Tone::Faint));
    for (const Json& step : point["steps"])
      print_line(fmt::format("  {}: {}", text_of(step, "purpose"),
                             styled(one_line(text_of(step, "command"), 4 * kKiB), Tone::Strong)));
  }
  return Exit::Done;
}

std::string state_of(const Json& incident) {
  const auto is_ahead = [&](const char* field) { return relative_time_of(incident, field).starts_with("in "); };
  if (incident["state"] == "resolved") return "resolved " + relative_time_of(incident, "resolved_at");
  return is_ahead("acked_until") ? "open, acked" : "open";
}

void print_incidents(const Json& found) {
  std::map<Json, int> group_sizes;
  for (const Json& incident : found) ++group_sizes[incident["group"]];
  Table table({"ID", "GROUP", "KIND", "SEVERITY", "STATE", "OPENED", "COUNT", "WHAT"});
  for (const Json& incident : found) {
    const Tone tone = tone_of(text_of(incident, incident["state"] == "open" ? "severity" : "state"));
    table.add({text_of(incident, "id"),
               group_sizes[incident["group"]] > 1 ? text_of(incident, "group") : "",
               {text_of(incident, "kind"), tone},
               text_of(incident, "severity"),
               state_of(incident),
               relative_time_of(incident, "opened_at"),
               incident["count"] == 1 ? "" : text_of(incident, "count"),
               fmt::format("{}: {}", text_of(incident, "summary"), text_of(incident, "cause"))});
  }
  table.print();
}

Exit incidents(const Arguments& arguments) {
  constexpr std::int64_t kMostResolved = 1000;
  const bool with_resolved = arguments.has("--all");
  const Json found = Client(arguments).get("incidents", with_selectors_of(arguments, {{"all", with_resolved}}));
  if (!printed_as_json(arguments, found)) {
    if (!found.empty()) print_incidents(found);
    if (found.empty())
      print_line(has_selectors(arguments) ? "The selectors choose no incident."
                 : with_resolved          ? "There has been no incident."
                                          : "No incident is open.");
  }
  const auto resolved = std::ranges::count_if(found, [](const Json& each) { return each["state"] == "resolved"; });
  if (with_resolved && (resolved == kMostResolved || has_selectors(arguments))) {
    flush_output();
    print_error("Of the resolved incidents, only the last thousand are looked at.\n");
  }
  return Exit::Done;
}

Exit ack(const Arguments& arguments) {
  if (is_bulk(arguments, "ID")) return ack_chosen(arguments);
  const auto id = arguments.number("ID", 1, std::numeric_limits<std::int64_t>::max());
  if (!id) throw CommandError(Exit::Usage, "give an incident's number, or selectors such as --group");
  const Json incident = Client(arguments).post(fmt::format("incidents/{}/ack", *id));
  if (printed_as_json(arguments, incident)) return Exit::Done;
  print_line(incident["kind"] == "suspect"
                 ? fmt::format("incident {} is resolved, and what it found counts as normal from now on", *id)
                 : fmt::format("incident {} sends no reminder for 24h; its end is still sent, and so is a new cause, "
                               "which ends the ack",
                               *id));
  return Exit::Done;
}

std::optional<Time> present_silence_end(const Arguments& arguments) try {
  return time_of(Client(arguments).get(dag_path(arguments)), "silenced_until");
} catch (const CommandError&) {
  // A DAG that has just been saved is not known until a command loads it. Any other error comes again with the command.
  return std::nullopt;
}

Exit silence(const Arguments& arguments) {
  if (!arguments.has("--for"))
    throw CommandError(Exit::Usage, "say how long, such as --for 2h; there is no silence for ever");
  const auto span = parse_duration(arguments.text("--for"));
  if (!span) throw CommandError(Exit::Usage, span.error());
  if (is_bulk(arguments, "DAG")) return silence_chosen(arguments);
  if (!arguments.has("DAG")) throw CommandError(Exit::Usage, "name a DAG, or give selectors such as --tag");
  const std::optional<Time> earlier_end = present_silence_end(arguments);
  Json answer = Client(arguments).post(dag_path(arguments) + "/silence", {{"for", arguments.text("--for")}});
  const bool cuts_short = earlier_end > time_of(answer, "silenced_until");
  answer["cut_short_from"] = cuts_short ? earlier_end : std::nullopt;
  if (printed_as_json(arguments, answer)) return Exit::Done;
  print_line(*span == 0s ? arguments.text("DAG") + " is no longer silenced"
                         : fmt::format("{} is silenced until {}; what is still open then is sent",
                                       arguments.text("DAG"), local_time(answer["silenced_until"])));
  if (cuts_short) print_line("That cuts short a silence that was to last until " + local_time(*earlier_end));
  if (*span > 0s) print_line("If an incident that has been sent already resolves meanwhile, that is still sent");
  return Exit::Done;
}

Exit test_channels(const Arguments& arguments) {
  const Json results = Client(arguments).post("alerts/test", {{"channel", arguments.find("CHANNEL")}});
  if (!printed_as_json(arguments, results)) {
    Table table({"", "", ""});
    for (const Json& result : results) {
      table.add({text_of(result, "channel"),
                 result["delivered"] == true ? Table::Cell("delivered", Tone::Good) : Table::Cell("failed", Tone::Bad),
                 text_of(result, "error")});
    }
    table.print();
  }
  return std::ranges::all_of(results, [](const Json& result) { return result["delivered"] == true; }) ? Exit::Done
                                                                                                      : Exit::Failed;
}

}  // namespace

std::vector<Command> incident_commands() {
  return {
      {"why",
       "Say why a DAG or a run is not running, waits or has failed",
       "dagward why collector",
       {{"WHAT", "A DAG's id, or a run's number"}},
       why},
      {"incidents", "List the open incidents", "dagward incidents --all",
       with_selectors({{"--all", "The last thousand that are resolved, too"}}), incidents},
      {"ack", "Stop an incident's reminders for 24 hours, or accept a suspect as normal", "dagward ack 7",
       with_bulk_options({{"[ID]", "The incident's number"}}), ack},
      {"silence", "Hold back a DAG's alerts for a while", "dagward silence collector --for 2h",
       with_bulk_options({{"[DAG]", "The DAG's id"},
                          {"--for DURATION", "How long from now, in place of any earlier silence; 0s ends one"}}),
       silence},
      {"alert", "Try the alert channels", "dagward alert test"},
      {"alert test",
       "Send a test message; in PagerDuty it pages, and stays open",
       "dagward alert test ops",
       {{"[CHANNEL]", "Only to this one"}},
       test_channels},
  };
}

}  // namespace dagward::cli
