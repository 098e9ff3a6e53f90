#include <fmt/core.h>

#include <thread>

#include "cli/framework/client.hpp"
#include "cli/framework/terminal.hpp"
#include "cli/printing/print_status.hpp"
#include "dagward/api/render.hpp"
#include "dagward/daemon/doctor.hpp"
#include "dagward/daemon/owner.hpp"
#include "dagward/daemon/serve.hpp"
#include "dagward/model/definition/tree.hpp"
#include "dagward/model/text.hpp"

namespace dagward::cli {
namespace {

Exit serve(const Arguments& arguments) {
  daemon::serve(arguments.home(), {arguments.config_flags(), arguments.has("--adopt")});
  return Exit::Done;
}

Exit ping(const Arguments& arguments) {
  const Json daemon = Client(arguments).get("daemon");
  if (printed_as_json(arguments, daemon)) return Exit::Done;
  print_line(fmt::format("dagward {} is {}: pid {}, {} of {} busy, home {}", text_of(daemon, "version"),
                         !daemon["stopping"].is_null()   ? "stopping"
                         : daemon["database_up"] == true ? "ready"
                                                         : "waiting for its database",
                         text_of(daemon, "pid"), text_of(daemon, "workers_busy"), count_of(daemon["workers"], "worker"),
                         one_line(text_of(daemon, "home"))));
  print_problems(daemon, Json::array());
  return Exit::Done;
}

Exit reload(const Arguments& arguments) {
  const Client client(arguments);
  const Json daemon = client.post("daemon/reload");
  if (printed_as_json(arguments, daemon)) return Exit::Done;
  const Json dags = client.get("dags");
  const std::string source =
      daemon["revision"].is_null()
          ? text_of(daemon, "dags")
          : fmt::format("commit {}: {}", short_id(text_of(daemon, "revision")), text_of(daemon, "revision_subject"));
  print_line(fmt::format("{} from {}", count_of(std::ssize(dags), "DAG"), one_line(source)));
  print_problems(daemon, dags);
  return Exit::Done;
}

Exit stop(const Arguments& arguments) {
  arguments.refuse_together("--drain", "--cancel");
  const Client client(arguments);
  const auto holder = client.home().lock_holder();
  const Json daemon = client.post("daemon/stop", {{"mode", arguments.has("--drain")    ? "drain"
                                                           : arguments.has("--cancel") ? "cancel"
                                                                                       : Json()}});
  const std::int64_t busy = daemon["workers_busy"];
  const bool detaches = daemon["stopping"] == "detach";
  if (busy > 0 && !detaches && !arguments.wants_json())
    print_error(fmt::format("waiting for {}\n", count_of(busy, "running task")));
  // The daemon releases its lock last, so after this wait the next `serve` can start at once.
  while (holder && client.home().lock_holder() == holder) std::this_thread::sleep_for(10ms);
  if (printed_as_json(arguments, daemon)) return Exit::Done;
  print_line(busy > 0 && detaches ? fmt::format("stopped, with {} still running for the next daemon to take over",
                                                count_of(busy, "task"))
                                  : "stopped");
  return Exit::Done;
}

Exit doctor(const Arguments& arguments) {
  const Client client(arguments);
  Json findings;
  if (client.has_daemon()) {
    findings = client.get("daemon/findings");
  } else {
    // The checks run as the home's owner, since root can read what the daemon could not.
    daemon::as_owner(client.home(), [&] {
      findings = api::render(daemon::examine_without_daemon(client.home(), arguments.config_flags()));
    });
  }
  const bool has_problem =
      std::ranges::any_of(findings, [](const Json& finding) { return finding["level"] == "problem"; });
  if (!printed_as_json(arguments, findings)) {
    constexpr std::size_t kIndent = 24;
    for (const Json& finding : findings) {
      const std::string level = finding["level"];
      const std::string indent(kIndent, ' ');
      print(fmt::format("{}{:<15}{}", styled(fmt::format("{:<9}", level), tone_of(level)), text_of(finding, "check"),
                        indented(text_of(finding, "message"), indent).substr(kIndent)));
      if (!finding["remedy"].is_null()) print(indented("remedy: " + text_of(finding, "remedy"), indent));
    }
  }
  return has_problem ? Exit::Failed : Exit::Done;
}

}  // namespace

std::vector<Command> daemon_commands() {
  constexpr Option kDagsOption{"--dags DIR", "The folder of DAG files (default: ./dags)"};
  return {
      {"serve",
       "Run the daemon",
       "dagward serve --dags ./dags --workers 8",
       {kDagsOption,
        kDatabaseOption,
        {"--workers N", "Tasks at once (default: 4 for each core)"},
        {"--listen HOST:PORT|off", "For the web page, the API and the metrics (default: 127.0.0.1:8780)"},
        kConfigOption,
        {"--adopt", "Use a database that belongs to another home, or a new database for this home"}},
       serve},
      {"ping", "Exit with 0 once the daemon is ready", "until dagward ping; do sleep 1; done", {}, ping},
      {"reload",
       "Read the configuration and the DAG folder now, or fetch from git",
       "git push && dagward reload",
       {},
       reload},
      {"stop",
       "Stop the daemon; by default, running tasks go on",
       "dagward stop --drain",
       {{"--drain", "Let running tasks finish first"}, {"--cancel", "Cancel running runs first"}},
       stop},
      {"doctor",
       "Check the set-up, and give the remedy for each finding",
       "dagward doctor",
       {kDagsOption, kDatabaseOption, kConfigOption},
       doctor},
  };
}

}  // namespace dagward::cli
