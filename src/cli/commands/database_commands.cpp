#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/framework/client.hpp"
#include "cli/framework/terminal.hpp"
#include "dagward/daemon/offline.hpp"
#include "dagward/daemon/owner.hpp"
#include "dagward/model/text.hpp"

namespace dagward::cli {
namespace {

Exit url(const Arguments& arguments) {
  const Json database = Client(arguments).get("daemon/database");
  if (!printed_as_json(arguments, database)) print_line(text_of(database, "url"));
  return Exit::Done;
}

Exit backup(const Arguments& arguments) {
  const os::Path file = arguments.text("FILE");
  if (const Client client(arguments); client.has_daemon() && !arguments.has("--database")) {
    const store::Address address{text_of(client.get("daemon/database"), "url")};
    daemon::write_as_owner(client.home(), file, std::bind_front(store::write_backup, address, std::nullopt));
  } else {
    const daemon::Home home = arguments.home();
    daemon::write_as_owner(home, file, std::bind_front(daemon::back_up, home, arguments.config()));
  }
  const auto size = static_cast<Bytes>(std::filesystem::file_size(file));
  if (!printed_as_json(arguments, {{"file", os::absolute(file)}, {"bytes", size}})) {
    print_line(fmt::format("wrote {} ({}); it has runs and cursors, but no logs", file.string(), format_size(size)));
  }
  return Exit::Done;
}

Exit restore(const Arguments& arguments) {
  const daemon::Home home = arguments.home();
  const daemon::Config config = arguments.config();
  daemon::RestoreResult result;
  daemon::read_as_owner(home, arguments.text("FILE"), [&](const os::Path& path) {
    result = daemon::restore(home, config, path, arguments.has("--adopt"));
  });
  const auto& [restored, safety_copy] = result;
  const Json json{{"dags", restored.dags},
                  {"runs", restored.runs},
                  {"lost_runs", restored.lost_runs},
                  {"cursors", restored.cursors},
                  {"revoked_tokens", restored.revoked_tokens},
                  {"paused_before", restored.paused_before},
                  {"pods", restored.pods},
                  {"safety_copy", safety_copy}};
  if (printed_as_json(arguments, json)) return Exit::Done;
  print_line(fmt::format("Restored {}, {} and {}.", count_of(restored.dags, "DAG"), count_of(restored.runs, "run"),
                         count_of(restored.cursors, "cursor")));
  if (restored.lost_runs > 0)
    print_line(fmt::format("{} failed as lost.", count_of(restored.lost_runs, "unfinished run")));
  if (!restored.pods.empty()) {
    print_line(fmt::format("Pods may still be running, among them {}.", some_of(restored.pods)));
    print_line("Their runs cannot be retried until the pods' time is up. Remove another home's pods before you go on.");
  }
  if (safety_copy) print_line("What the database held before is in " + safety_copy->string());
  print_line("Cursors went back to their values in the backup, so the next runs may fetch data again.");
  print_line("Every token is revoked, and every browser is signed out; 'dagward token create' makes new ones.");
  print_line("Every DAG is paused. Start the daemon, look at 'dagward cursor list DAG', then 'dagward resume --all'.");
  if (!restored.paused_before.empty())
    print_line(fmt::format("These were paused already, so you may want them to stay so: {}",
                           fmt::join(restored.paused_before, ", ")));
  return Exit::Done;
}

}  // namespace

std::vector<Command> database_commands() {
  return {
      {"db", "Print the database's URL, back it up or restore it", "dagward db backup dagward.backup"},
      {"db url",
       "Print the URL of the running daemon's database",
       "psql \"$(dagward db url)\" -c 'TABLE dagward.cursors'",
       {},
       url},
      {"db backup",
       "Write a consistent backup, with or without a daemon",
       "dagward db backup dagward.backup",
       {{"FILE", "Where to"}, kDatabaseOption, kConfigOption},
       backup},
      {"db restore",
       "Replace the database's content with a backup",
       "dagward stop --drain && dagward db restore dagward.backup",
       {{"FILE", "Made by 'dagward db backup'"},
        kDatabaseOption,
        kConfigOption,
        {"--adopt", "Go on although the database is not this home's"}},
       restore},
  };
}

}  // namespace dagward::cli
