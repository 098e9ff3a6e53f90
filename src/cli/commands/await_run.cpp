#include "cli/commands/await_run.hpp"

#include <fmt/core.h>

#include <set>

#include "cli/framework/terminal.hpp"
#include "cli/printing/print_run.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::cli {

Json await_end(const Client& client, RunId id, bool is_brief) {
  say_on_interrupt(fmt::format("Run {0} goes on. To stop it: dagward cancel {0}", id));
  const ProgressLine line;
  const SteadyTime start = os::now().steady;
  std::set<std::string> announced;
  Json run;
  while (run.is_null() || run["ended_at"].is_null()) {
    Client::persist([&] {
      const Json progress = client.get(run_path(id) + "/progress", {{"wait", line.is_shown() ? "200ms" : "5s"}});
      if (progress["ended"] == true) {
        run = client.get(run_path(id), {{"brief", is_brief}});
      } else {
        for (const std::string task : progress["asking"]) {
          if (!announced.insert(task).second) continue;
          line.show("");
          print_error(fmt::format("{} waits for: dagward approve {} {}\n", one_line(task), id, shell_word(task)));
        }
        line.show(progress_line(id, progress, os::now().steady - start));
      }
    });
  }
  return run;
}

}  // namespace dagward::cli
