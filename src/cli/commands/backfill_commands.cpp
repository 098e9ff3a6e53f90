#include "cli/commands/backfill_commands.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>

#include "cli/framework/client.hpp"
#include "cli/framework/terminal.hpp"
#include "dagward/model/text.hpp"
#include "dagward/model/views.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/schedule/zone.hpp"

namespace dagward::cli {
namespace {

std::string backfill_path(const Json& id) { return "backfills/" + id.dump(); }

std::int64_t runs_that_are(const Json& backfill, const char* state) { return backfill["runs"][state]; }

/// Counts the backfill's runs in these states, as in `3 success, 1 failed`.
std::string tally_of(const Json& backfill, std::initializer_list<const char*> states) {
  std::vector<std::string> counts;
  for (const char* state : states) {
    if (const auto count = runs_that_are(backfill, state); count > 0)
      counts.push_back(fmt::format("{} {}", count, state));
  }
  return fmt::to_string(fmt::join(counts, ", "));
}

std::int64_t ended_runs(const Json& backfill) {
  std::int64_t ended = 0;
  for (const auto& [state, count] : backfill["runs"].items()) {
    if (has_ended(from_name<RunState>(state).value_or(RunState::Queued))) ended += count.get<std::int64_t>();
  }
  return ended;
}

Json await_backfill(const Client& client, Json backfill) {
  say_on_interrupt(
      fmt::format("Backfill {0} goes on. To stop it: dagward cancel --backfill {0}", text_of(backfill, "id")));
  const ProgressLine line;
  const SteadyTime start = os::now().steady;
  while (backfill["state"] == "running") {
    line.show(fmt::format("backfill {} {}  {}  {}", text_of(backfill, "id"),
                          progress_bar(ended_runs(backfill), backfill["total"]), stopwatch(os::now().steady - start),
                          tally_of(backfill, {"running", "skipped", "failed"})));
    Client::persist([&] {
      // A backfill that has ended is `running` again only while one of its runs is retried.
      for (const char* state : {"running", "queued"}) {
        if (backfill["ended_at"].is_null()) break;
        for (const Json& run : client.get("runs", {{"backfill", backfill["id"]}, {"state", state}, {"limit", 1}}))
          std::ignore = client.get(run_path(run["id"]) + "/progress", {{"wait", "1s"}});
      }
      backfill.update(client.get(backfill_path(backfill["id"]), {{"wait", line.is_shown() ? "300ms" : "30s"}}));
    });
  }
  return backfill;
}

Exit print_ending(const Arguments& arguments, const Json& backfill) {
  const std::string state = backfill["state"];
  if (!printed_as_json(arguments, backfill)) {
    const std::string id = text_of(backfill, "id");
    const std::int64_t unstarted = backfill["total"].get<std::int64_t>() - ended_runs(backfill);
    print_line(fmt::format("{}: {}",
                           styled(fmt::format("Backfill {} of {}", id, text_of(backfill, "dag")), Tone::Strong),
                           styled(state, tone_of(state))));
    const std::string tally = tally_of(backfill, {"success", "skipped", "failed", "cancelled"});
    print_line(
        fmt::format("{}: {}{}", count_of(backfill["total"], "slot"), tally,
                    unstarted > 0 ? fmt::format("{}{} never started", tally.empty() ? "" : ", ", unstarted) : ""));
    if (const std::string cause = text_of(backfill, "cause"); !cause.empty())
      print_line(fmt::format("{} {}", styled("It was given up:", Tone::Bad), one_line(cause, 2 * kKiB)));
    if (runs_that_are(backfill, "skipped") > 0)
      print_line(fmt::format("\nTo see which were skipped: dagward runs --backfill {} --state skipped", id));
    if (state == "failed")
      print_line(fmt::format("\nTo see which failed: dagward runs --backfill {} --state failed", id));
    if (state != "success") print_line("To run the rest: the same backfill again, with --missing");
  }
  return exit_for(state);
}

void print_plan(const Json& plan, bool lists_slots) {
  const auto zone = schedule::find_zone(plan["timezone"]).value_or(schedule::Zone());
  const auto shown = [&](const Json& time) { return cctz::format("%a %Y-%m-%d %H:%M:%S %Ez", time.get<Time>(), zone); };
  if (lists_slots) {
    for (const Json& slot : plan["slots"]) print_line(shown(slot));
  }
  if (plan["total"] == 0) {
    print_line("There is nothing to do.");
  } else {
    print_line(fmt::format(
        "{}: {} from {} to {}, {}", plan["id"].is_null() ? "\nIt would run" : "Backfill " + text_of(plan, "id"),
        count_of(plan["total"], "slot"), shown(plan["from"]), shown(plan["to"]),
        plan["parallel"].is_null() ? "within max_active_runs" : text_of(plan, "parallel") + " at a time"));
  }
  if (plan["left_out"] != 0)
    print_line(fmt::format("Left out for having succeeded: {}.", count_of(plan["left_out"], "slot")));
  if (plan["cut_at_now"] == true) print_line("Slots that are not due yet are left to the schedule.");
}

Exit backfill(const Arguments& arguments) {
  if (!arguments.has("--from") || !arguments.has("--to"))
    throw CommandError(Exit::Usage, "give both ends: --from 2026-01-01 --to 2026-01-31");
  const Client client(arguments);
  const Json plan = client.post(dag_path(arguments) + "/backfills",
                                {{"from", arguments.text("--from")},
                                 {"to", arguments.text("--to")},
                                 {"missing", arguments.has("--missing")},
                                 {"parallel", arguments.number("--parallel", 1, kMostParallelRuns)},
                                 {"dry_run", arguments.has("--dry-run")},
                                 {"ignore_cursors", arguments.has("--ignore-cursors")},
                                 {"params", arguments.pairs("--param")}});
  const bool has_begun = !plan["id"].is_null();
  if (!arguments.wants_json()) print_plan(plan, arguments.has("--dry-run"));
  flush_output();
  if (has_begun && arguments.has("--wait")) return print_ending(arguments, await_backfill(client, plan));
  if (!printed_as_json(arguments, plan) && has_begun) {
    print_line(fmt::format("\nTo see it end: dagward wait --backfill {0}\nTo stop it:    dagward cancel --backfill {0}",
                           text_of(plan, "id")));
  }
  return Exit::Done;
}

std::string path_in(const Arguments& arguments) {
  arguments.refuse_together("RUN", "--backfill");
  return backfill_path(arguments.number("--backfill", 1, std::numeric_limits<std::int64_t>::max()));
}

}  // namespace

Exit wait_for_backfill(const Arguments& arguments) {
  const std::string path = path_in(arguments);
  const Client client(arguments);
  return print_ending(arguments, await_backfill(client, client.get(path)));
}

Exit cancel_backfill(const Arguments& arguments) {
  arguments.refuse_together("--force", "--backfill");
  const std::string path = path_in(arguments);
  const Client client(arguments);
  Json backfill = client.post(path + "/cancel");
  if (arguments.has("--wait")) backfill = await_backfill(client, backfill);
  if (backfill["state"] != "running") {
    print_ending(arguments, backfill);
  } else if (!printed_as_json(arguments, backfill)) {
    print_line(
        fmt::format("backfill {0} is being cancelled; 'dagward wait --backfill {0}' returns when its tasks are gone",
                    text_of(backfill, "id")));
  }
  return Exit::Done;
}

std::vector<Command> backfill_commands() {
  return {{"backfill",
           "Run the slots of a past range, oldest first",
           "dagward backfill daily --from 2026-01-01 --to 2026-01-31 --missing --parallel 3 --wait",
           {{"DAG", "The DAG's id"},
            {"--from TIME", "The first slot. A bare date is the start of that day in the DAG's zone"},
            {"--to TIME", "The last slot. A bare date is that whole day"},
            {"--missing", "Leave out the slots that have succeeded"},
            {"--parallel N", "Runs at once, in place of max_active_runs"},
            kParamOption,
            {"--ignore-cursors", "Backfill a DAG that has cursors, without reading or moving them"},
            {"--dry-run", "Only list the slots"},
            {"--wait", "Wait for its end, and exit with 0 only if every run succeeds or is skipped"}},
           backfill}};
}

}  // namespace dagward::cli
