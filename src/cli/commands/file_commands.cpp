// Commands that read files, and need no daemon.

#include <fmt/core.h>

#include "cli/checking/check_command.hpp"
#include "cli/framework/client.hpp"
#include "cli/framework/terminal.hpp"
#include "cli/printing/mermaid.hpp"
#include "dagward/dagfile/dagfile.hpp"
#include "dagward/dagfile/folder.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/schedule/schedule.hpp"

namespace dagward::cli {
namespace {

namespace fs = std::filesystem;

template <class T>
T or_stop(Result<T> parsed, Exit exit) {
  if (!parsed) throw CommandError(exit, parsed.error());
  return std::move(*parsed);
}

Exit next(const Arguments& arguments) {
  const std::string subject = arguments.text("SCHEDULE");
  Dag dag{.schedules = {subject}, .timezone = default_timezone(arguments)};
  if (std::error_code no_file; dagfile::has_yaml_ending(subject) || fs::is_regular_file(subject, no_file))
    dag = *valid_dag(subject, dag.timezone);
  const auto zone = or_stop(schedule::find_zone(arguments.find("--timezone").value_or(dag.timezone)), Exit::Failed);
  const auto slots =
      dag.schedules.empty()
          ? std::nullopt
          : std::optional(or_stop(schedule::Schedule::parse(dag.schedules, zone, dag.holidays), Exit::Failed));
  Time after = arguments.has("--after") ? or_stop(schedule::parse_in_zone(arguments.text("--after"), zone), Exit::Usage)
                                        : os::now().wall;

  Json times = Json::array();
  Table table({"", ""});
  for (auto left = arguments.number("--count", 1, 100'000).value_or(5); left > 0; --left) {
    const auto slot = slots ? slots->next(after) : std::nullopt;
    if (!slot) break;
    after = *slot;
    times.push_back(cctz::format("%Y-%m-%dT%H:%M:%E6S%Ez", after, zone));
    table.add({cctz::format("%a %Y-%m-%d %H:%M:%S %Ez", after, zone), {relative(after), Tone::Faint}});
  }
  if (printed_as_json(arguments, times)) return Exit::Done;
  if (!dag.watch.empty()) {
    print_line(fmt::format("{} has no schedule; it runs for each file of {}", dag.id, one_line(dag.watch)));
  } else if (!slots) {
    print_line(dag.id + " has no schedule, so it runs only when it is triggered");
  }
  table.print();
  return Exit::Done;
}

Exit graph(const Arguments& arguments) {
  const DagPtr dag = valid_dag(arguments.text("FILE"), default_timezone(arguments));
  const std::string text = mermaid_of(*dag);
  Json tasks = Json::array();
  for (const Task& task : dag->tasks) {
    Json needs = Json::array();
    for (const TaskIndex need : task.needs) needs.push_back(dag->tasks[need].id);
    tasks.push_back({{"id", task.id}, {"needs", std::move(needs)}});
  }
  if (!printed_as_json(arguments, {{"id", dag->id}, {"mermaid", text}, {"tasks", std::move(tasks)}})) print(text);
  return Exit::Done;
}

Exit schema(const Arguments&) {
  print_line(dagfile::json_schema());
  return Exit::Done;
}

}  // namespace

std::vector<Command> file_commands() {
  std::vector<Command> commands{
      check_command(),
      {"next",
       "Show when a schedule fires; needs no daemon",
       "dagward next '30 3 * * mon-fri' --timezone Asia/Seoul",
       {{"SCHEDULE", "A schedule, or a DAG file"},
        {"--timezone ZONE", "An IANA name (default: the file's, else the configuration's, else UTC)"},
        {"--after TIME", "Show the slots after this time (default: now)"},
        {"--count N", "How many (default: 5)"},
        kConfigOption},
       next},
      {"graph",
       "Draw a DAG as Mermaid text; needs no daemon",
       "dagward graph dags/hello.yaml",
       {{"FILE", "A DAG file"}},
       graph},
      {"schema",
       "Print the JSON Schema of DAG files, for editors; needs no daemon",
       "dagward schema > dagward.schema.json",
       {},
       schema},
  };
  std::ranges::move(import_commands(), std::back_inserter(commands));
  return commands;
}

}  // namespace dagward::cli
