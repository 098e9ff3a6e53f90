#include "cli/commands/backfill_commands.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "cli/commands/await_run.hpp"
#include "cli/framework/client.hpp"
#include "cli/framework/terminal.hpp"
#include "dagward/model/answers/views.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/schedule/slot_name.hpp"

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

/// Says once why a backfill stands still, if that is because its runs wait for upstreams.
void tell_if_waiting(const Client& client, const Json& backfill, bool& has_told) {
  if (has_told || runs_that_are(backfill, "running") > 0 || runs_that_are(backfill, "queued") == 0) return;
  for (const Json& run : client.get("runs", {{"backfill", backfill["id"]}, {"state", "queued"}, {"limit", 1}})) {
    print_error(indented(text_of(client.get("why/" + text_of(run, "id")).at(0), "text"), ""));
    has_told = true;
  }
}

void await_backfill(const Client& client, Json& backfill) {
  say_on_interrupt(
      fmt::format("Backfill {0} goes on. To stop it: dagward cancel --backfill {0}", text_of(backfill, "id")));
  const ProgressLine line;
  const SteadyTime start = os::now().steady;
  for (bool has_told = false; backfill["state"] == "running";) {
    line.show(fmt::format("backfill {} {}  {}  {}", text_of(backfill, "id"),
                          progress_bar(ended_runs(backfill), backfill["total"]), stopwatch(os::now().steady - start),
                          tally_of(backfill, {"running", "queued", "skipped", "failed"})));
    Client::persist([&] {
      // A backfill that has ended is `running` again only while one of its runs is retried.
      for (const char* state : {"running", "queued"}) {
        if (backfill["ended_at"].is_null()) break;
        for (const Json& run : client.get("runs", {{"backfill", backfill["id"]}, {"state", state}, {"limit", 1}}))
          std::ignore = client.get(run_path(run["id"]) + "/progress", {{"wait", "1s"}});
      }
      backfill.update(client.get(backfill_path(backfill["id"]), {{"wait", line.is_shown() ? "300ms" : "10s"}}));
      tell_if_waiting(client, backfill, has_told);
    });
  }
}

void print_ending(const Json& backfill) {
  const std::string state = backfill["state"];
  const std::string id = text_of(backfill, "id");
  const std::int64_t unstarted = backfill["total"].get<std::int64_t>() - ended_runs(backfill);
  print_line(fmt::format("{}: {}", styled(fmt::format("Backfill {} of {}", id, text_of(backfill, "dag")), Tone::Strong),
                         styled(state, tone_of(state))));
  const std::string tally = tally_of(backfill, {"success", "skipped", "failed", "cancelled"});
  print_line(fmt::format("{}: {}{}", count_of(backfill["total"], "slot"), tally,
                         unstarted > 0 ? fmt::format("{}{} never started", tally.empty() ? "" : ", ", unstarted) : ""));
  if (const std::string cause = text_of(backfill, "cause"); !cause.empty())
    print_line(fmt::format("{} {}", styled("It was given up:", Tone::Bad), one_line(cause, 2 * kKiB)));
  if (runs_that_are(backfill, "skipped") > 0)
    print_line(fmt::format("\nTo see which were skipped: dagward runs --backfill {} --state skipped", id));
  if (state == "failed")
    print_line(fmt::format("\nTo see which failed: dagward runs --backfill {} --state failed", id));
  if (state != "success") print_line("To run the rest: the same backfill again, with --missing");
}

/// Waits for the runs that a plan has left out because they were under way, and tells whether all of them did well.
bool await_runs_under_way(const Client& client, const Arguments& arguments, const Json& plan) {
  bool are_all_done = true;
  for (const RunId id : plan.value("runs_under_way", std::vector<RunId>())) {
    const Json run = await_end(client, id, true);
    if (exit_for(text_of(run, "state")) == Exit::Done) continue;
    are_all_done = false;
    if (!arguments.wants_json())
      print_line(fmt::format("Run {} of {}, which was under way: {}", id, text_of(run, "dag"), text_of(run, "state")));
  }
  return are_all_done;
}

/// Waits for each backfill in turn, and updates it. The slots after a failed one would only wait for it until their
/// timeout, so a failure ends the wait.
Exit await_chain(const Client& client, const Arguments& arguments, const std::vector<Json*>& chain) {
  for (Json* backfill : chain) {
    if (!(*backfill)["id"].is_null()) {
      await_backfill(client, *backfill);
      if (!arguments.wants_json()) print_ending(*backfill);
      flush_output();
    }
    if (exit_for(text_of(*backfill, "state")) == Exit::Done && await_runs_under_way(client, arguments, *backfill))
      continue;
    if (backfill != chain.back() && !arguments.wants_json())
      print_line("\nThe backfills downstream go on. Their slots that build on missing work wait for it.");
    return Exit::Failed;
  }
  return Exit::Done;
}

void print_plan(const Json& plan, bool lists_slots, bool names_dag) {
  const auto shown = [&](const Json& time) { return schedule::slot_name(time, plan["timezone"]); };
  const std::string of_dag = names_dag ? " of " + text_of(plan, "dag") : "";
  if (lists_slots) {
    for (const Json& slot : plan["slots"]) print_line(shown(slot));
  }
  if (plan["total"] == 0) {
    print_line(names_dag ? fmt::format("There is nothing to start for {}.", text_of(plan, "dag"))
                         : "There is nothing to do.");
  } else {
    print_line(fmt::format(
        "{}: {}{} from {} to {}, {}", plan["id"].is_null() ? "\nIt would run" : "Backfill " + text_of(plan, "id"),
        count_of(plan["total"], "slot"), of_dag, shown(plan["from"]), shown(plan["to"]),
        plan["parallel"].is_null() ? "within max_active_runs" : text_of(plan, "parallel") + " at a time"));
  }
  if (plan["left_out"] != 0)
    print_line(fmt::format("Left out for having succeeded: {}.", count_of(plan["left_out"], "slot")));
  if (plan["under_way"] != 0)
    print_line(fmt::format("Left to the runs that are coming already: {}.", count_of(plan["under_way"], "slot")));
  if (plan["cut_at_now"] == true) print_line("Slots that are not due yet are left to the schedule.");
}

void tell_if_not_covering(const Client& client, const Json& plan, const Variables& params) {
  Client::persist([&] {
    for (const Json& dag : client.get("dags", {{"only", text_of(plan, "dag")}})) {
      const auto overridden = std::ranges::find_if(dag["params"], [&](const Json& param) {
        const auto given = params.find(text_of(param, "name"));
        return given != params.end() && given->second != text_of(param, "default");
      });
      if (overridden == dag["params"].end()) continue;
      print_error(
          fmt::format("These runs override the param {}, so they cover no slot: the gaps of {} stay, and "
                      "nothing downstream starts.\n",
                      text_of(*overridden, "name"), text_of(plan, "dag")));
    }
  });
}

Exit backfill(const Arguments& arguments) {
  if (!arguments.has("--missing") && (!arguments.has("--from") || !arguments.has("--to")))
    throw CommandError(Exit::Usage,
                       "give both ends, as in --from 2026-01-01 --to 2026-01-31, or --missing to fill the gaps");
  const Client client(arguments);
  Json plan = client.post(dag_path(arguments) + "/backfills",
                          {{"from", arguments.find("--from")},
                           {"to", arguments.find("--to")},
                           {"missing", arguments.has("--missing")},
                           {"downstream", arguments.has("--downstream")},
                           {"parallel", arguments.number("--parallel", 1, kMostParallelRuns)},
                           {"dry_run", arguments.has("--dry-run")},
                           {"ignore_cursors", arguments.has("--ignore-cursors")},
                           {"params", arguments.pairs("--param")}});
  std::vector<Json*> chain{&plan};
  for (Json& each : plan["downstream_plans"]) chain.push_back(&each);
  const auto begun = std::ranges::find_if(chain, [](const Json* each) { return !each->at("id").is_null(); });
  for (const Json* each : arguments.wants_json() ? std::vector<Json*>() : chain) {
    if (each != &plan && arguments.has("--dry-run")) print_line();
    print_plan(*each, arguments.has("--dry-run"), chain.size() > 1);
  }
  flush_output();
  if (arguments.has("--param") && plan["total"] != 0) tell_if_not_covering(client, plan, arguments.pairs("--param"));
  const bool waits = arguments.has("--wait") && !arguments.has("--dry-run");
  const Exit exit = waits ? await_chain(client, arguments, chain) : Exit::Done;
  if (!printed_as_json(arguments, plan) && !waits && begun != chain.end()) {
    print_line(fmt::format("\nTo see it end: dagward wait --backfill {0}\nTo stop it:    dagward cancel --backfill {0}",
                           text_of(**begun, "id")));
  }
  return exit;
}

std::string path_in(const Arguments& arguments) {
  arguments.refuse_together("RUN", "--backfill");
  return backfill_path(arguments.number("--backfill", 1, std::numeric_limits<std::int64_t>::max()));
}

}  // namespace

Exit wait_for_backfill(const Arguments& arguments) {
  const std::string path = path_in(arguments);
  const Client client(arguments);
  std::vector<Json> backfills{};
  backfills.push_back(client.get(path));
  for (const Json& id : Json(backfills.front()["downstream"])) backfills.push_back(client.get(backfill_path(id)));
  std::vector<Json*> chain;
  chain.reserve(backfills.size());
  for (Json& each : backfills) chain.push_back(&each);
  const Exit exit = await_chain(client, arguments, chain);
  printed_as_json(arguments, backfills.front());
  return exit;
}

Exit cancel_backfill(const Arguments& arguments) {
  arguments.refuse_together("--force", "--backfill");
  const std::string path = path_in(arguments);
  const Client client(arguments);
  Json backfill = client.post(path + "/cancel");
  if (arguments.has("--wait")) {
    await_backfill(client, backfill);
    for (const Json& id : backfill["downstream"]) {
      Json later = client.get(backfill_path(id));
      await_backfill(client, later);
    }
  }
  if (printed_as_json(arguments, backfill)) return Exit::Done;
  if (!backfill["downstream"].empty()) print_line("The backfills downstream of it are cancelled too.");
  if (backfill["state"] != "running") {
    print_ending(backfill);
  } else {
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
            {"--missing", "Leave out the slots that are covered. Without dates, fill the gaps"},
            {"--downstream", "Then run the same span through every DAG that comes after this one"},
            {"--parallel N", "Runs at once, in place of max_active_runs"},
            kParamOption,
            {"--ignore-cursors", "Backfill a DAG that has cursors, without reading or moving them"},
            {"--dry-run", "Only list the slots"},
            {"--wait", "Wait for its end, and exit with 0 only if every run succeeds or is skipped"}},
           backfill}};
}

}  // namespace dagward::cli
