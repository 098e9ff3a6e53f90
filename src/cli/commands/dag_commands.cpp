#include <fmt/core.h>

#include "cli/commands/bulk_commands.hpp"
#include "cli/framework/client.hpp"
#include "cli/framework/selectors.hpp"
#include "cli/framework/terminal.hpp"
#include "cli/printing/print_status.hpp"
#include "dagward/model/text.hpp"

namespace dagward::cli {
namespace {

Exit status(const Arguments& arguments) {
  const Client client(arguments);
  const Json dags = client.get("dags", with_selectors_of(arguments));
  if (printed_as_json(arguments, dags)) return Exit::Done;
  const Json daemon = client.get("daemon");
  if (dags.empty() && has_selectors(arguments)) {
    print_line("The selectors choose no DAG.");
  } else {
    print_dags(daemon, dags);
  }
  print_problems(daemon, dags);
  return Exit::Done;
}

template <bool kPauses>
Exit set_paused(const Arguments& arguments) {
  arguments.refuse_together("DAG", "--all");
  if (is_bulk(arguments, "DAG") && (has_selectors(arguments) || arguments.has("--dry-run")))
    return set_chosen_paused(arguments, kPauses);
  if (!arguments.has("DAG") && !arguments.has("--all"))
    throw CommandError(Exit::Usage, "name a DAG, or give --all or selectors such as --tag");
  const std::string verb = kPauses ? "pause" : "resume";
  const Json answer = Client(arguments).post(arguments.has("DAG") ? dag_path(arguments) + "/" + verb : verb);
  if (printed_as_json(arguments, answer)) return Exit::Done;
  print_line(fmt::format("{}d {}{}", verb, arguments.find("DAG").value_or(count_of(std::ssize(answer["dags"]), "DAG")),
                         kPauses ? "; runs that have begun go on, and 'trigger' still works" : ""));
  return Exit::Done;
}

Exit rewind(const Arguments& arguments) {
  const Json answer = Client(arguments).post("rewind");
  if (printed_as_json(arguments, answer)) return Exit::Done;
  const auto dags = answer["dags"].get<std::vector<std::string>>();
  print_line(dags.empty() ? "no DAG is ahead of the clock" : "rewound " + some_of(dags));
  return Exit::Done;
}

}  // namespace

std::vector<Command> dag_commands() {
  const std::vector<Option> which = with_bulk_options({{"[DAG]", "The DAG's id"}, {"--all", "Every DAG"}});
  return {
      {"status", "Show how each DAG is doing", "dagward status --owner data", with_selectors({}), status},
      {"pause", "Stop a DAG's schedule", "dagward pause collector", which, set_paused<true>},
      {"resume", "Let a DAG's schedule go on", "dagward resume --all", which, set_paused<false>},
      {"rewind", "Take DAGs back to the present after the clock was ahead", "dagward rewind", {}, rewind},
  };
}

}  // namespace dagward::cli
