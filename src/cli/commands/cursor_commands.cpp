#include <fmt/core.h>

#include "cli/framework/client.hpp"
#include "cli/framework/terminal.hpp"
#include "dagward/model/text.hpp"

namespace dagward::cli {
namespace {

Exit list(const Arguments& arguments) {
  const Json cursors = Client(arguments).get(dag_path(arguments) + "/cursors");
  if (printed_as_json(arguments, cursors)) return Exit::Done;
  Table table({"CURSOR", "TASK", "ORDER", "CHANGED", "VALUE"});
  for (const Json& cursor : cursors) {
    table.add({text_of(cursor, "name"),
               cursor["task"].is_null() ? Table::Cell("none", Tone::Notable) : text_of(cursor, "task"),
               text_of(cursor, "order"),
               cursor["stored"] == true ? relative_time_of(cursor, "changed_at") : "(initial)",
               text_of(cursor, "value")});
  }
  if (cursors.empty()) print_line(arguments.text("DAG") + " has no cursors");
  if (!cursors.empty()) table.print();
  return Exit::Done;
}

Exit get(const Arguments& arguments) {
  const Json cursor = Client(arguments).get(dag_path(arguments) + "/cursor", {{"name", arguments.find("NAME")}});
  if (!printed_as_json(arguments, cursor)) print_line(text_of(cursor, "value"));
  return Exit::Done;
}

template <CursorSource kSource>
Exit move(const Arguments& arguments) {
  // `set` needs both words, or a name whose value was forgotten would become the value.
  if (kSource == CursorSource::Set && !arguments.has("VALUE"))
    throw CommandError(Exit::Usage, "give both the cursor's name and its value: dagward cursor set DAG NAME VALUE");
  const Json cursor = Client(arguments).post(fmt::format("{}/cursor/{}", dag_path(arguments), name_of(kSource)),
                                             {{"name", arguments.find("NAME")}, {"value", arguments.find("VALUE")}});
  if (printed_as_json(arguments, cursor)) return Exit::Done;
  print_line(fmt::format("the cursor {} of {} is now {}", text_of(cursor, "name"), arguments.text("DAG"),
                         in_quotes(text_of(cursor, "value"))));
  return Exit::Done;
}

Exit history(const Arguments& arguments) {
  const Json changes =
      Client(arguments).get(dag_path(arguments) + "/cursor/history",
                            {{"name", arguments.find("NAME")}, {"limit", arguments.number("--limit", 1, 1'000'000)}});
  if (printed_as_json(arguments, changes)) return Exit::Done;
  Table table({"WHEN", "CURSOR", "BY", "HOW", "VALUE"});
  for (const Json& change : changes) {
    table.add({local_time(change["at"]), text_of(change, "name"),
               change["run"].is_null() ? text_of(change, "actor") : "run " + text_of(change, "run"),
               text_of(change, "source"),
               change["value"].is_null() ? Table::Cell("(initial)", Tone::Faint) : text_of(change, "value")});
  }
  if (changes.empty()) print_line("There has been no change yet.");
  if (!changes.empty()) table.print();
  return Exit::Done;
}

}  // namespace

std::vector<Command> cursor_commands() {
  constexpr Option kDag{"DAG", "The DAG's id"};
  constexpr Option kName{"[NAME]", "The cursor's name, if the DAG has several"};
  return {
      {"cursor", "Read and move cursors", "dagward cursor list collector"},
      {"cursor list", "List a DAG's cursors", "dagward cursor list collector", {kDag}, list},
      {"cursor get", "Print the bare value", "dagward cursor get collector fetch", {kDag, kName}, get},
      {"cursor set",
       "Give a cursor a value",
       "dagward cursor set collector fetch 1200",
       {kDag, {"NAME", "The cursor's name, as 'cursor list' shows it"}, {"[VALUE]", "Its new value"}},
       move<CursorSource::Set>},
      {"cursor reset",
       "Put a cursor back to its start",
       "dagward cursor reset collector fetch",
       {kDag, kName, {"[VALUE]", "In place of its 'initial'"}},
       move<CursorSource::Reset>},
      {"cursor history",
       "List the changes, newest first",
       "dagward cursor history collector",
       {kDag, {"[NAME]", "Only this cursor's"}, {"--limit N", "How many (default: 100)"}},
       history},
  };
}

}  // namespace dagward::cli
