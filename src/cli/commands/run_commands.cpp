#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands/await_run.hpp"
#include "cli/commands/backfill_commands.hpp"
#include "cli/commands/bulk_commands.hpp"
#include "cli/framework/client.hpp"
#include "cli/framework/selectors.hpp"
#include "cli/framework/terminal.hpp"
#include "cli/printing/print_run.hpp"
#include "dagward/model/text.hpp"

namespace dagward::cli {
namespace {

/// Makes a request whose answer is a run ask for the brief form, unless every task will be printed. Only `--json`
/// prints every task, and with `--wait` only at the end.
std::string as_brief_as_may_be(const Arguments& arguments, const std::string& path) {
  return arguments.wants_json() && !arguments.has("--wait") ? path : path + "?brief=true";
}

/// Returns the zone of each DAG that has one of these runs for a slot.
Variables zones_of(const Client& client, const Json& runs) {
  Variables zones;
  for (const Json& run : runs) {
    if (!time_of(run, "slot") || zones.contains(run["dag"])) continue;
    // The command's work is done, so it must not fail for want of a zone.
    try {
      zones[run["dag"]] = client.get("dags/" + percent_encoded(text_of(run, "dag")))["timezone"];
    } catch (const CommandError&) {
      zones[run["dag"]] = "UTC";
    }
  }
  return zones;
}

void print_as_asked(const Client& client, const Arguments& arguments, const Json& run) {
  if (!printed_as_json(arguments, run)) print_run(run, zones_of(client, Json::array({run})));
}

Exit wait_and_print(const Client& client, const Arguments& arguments, RunId id) {
  const Json run = await_end(client, id, !arguments.wants_json());
  print_as_asked(client, arguments, run);
  return exit_for(text_of(run, "state"));
}

Exit print_or_wait(const Client& client, const Arguments& arguments, Json run) {
  if (arguments.has("--wait")) {
    const RunId id = std::exchange(run, nullptr)["id"];
    return wait_and_print(client, arguments, id);
  }
  print_as_asked(client, arguments, run);
  if (!arguments.wants_json() && text_of(run, "ended_at").empty())
    print_line(fmt::format("\nTo see it end: dagward wait {}", text_of(run, "id")));
  return Exit::Done;
}

void tell_of_earlier_run(const Arguments& arguments, const Json& run) {
  std::string others;
  for (const auto& [name, value] : arguments.pairs("--param")) {
    if (const std::string own = text_of(run["params"], name.c_str()); own != value)
      others += fmt::format(" Its {} is {}, not {}.", one_line(name), in_quotes(own), in_quotes(value));
  }
  if (!others.empty() || !arguments.wants_json())
    print_error(
        fmt::format("Run {} has that key already, so no new one was started.{}\n\n", text_of(run, "id"), others));
}

void tell_if_broken(const Client& client, const std::string& id) {
  Client::persist([&] {
    for (const Json& dag : client.get("dags", {{"only", id}})) {
      if (dag["error"].is_null()) continue;
      print_error(fmt::format("{} is broken, so the run has its last good version:\n{}\n", id,
                              indented(text_of(dag, "error"), "  ")));
    }
  });
}

Exit trigger(const Arguments& arguments) {
  const Client client(arguments);
  api::Response response = client.submit(as_brief_as_may_be(arguments, dag_path(arguments) + "/runs"),
                                         {{"params", arguments.pairs("--param")},
                                          {"key", arguments.find("--key")},
                                          {"slot", arguments.find("--slot")},
                                          {"file", arguments.absolute_path("--file")}});
  Json run = Json::parse(std::exchange(response.body, {}));
  if (response.status == 201) {
    tell_if_broken(client, text_of(run, "dag"));
    if (arguments.has("--slot") && run["slot"].is_null())
      print_error("This run will not cover its slot, since it overrides a param or the slot is not due yet.\n");
  } else {
    tell_of_earlier_run(arguments, run);
  }
  return print_or_wait(client, arguments, std::move(run));
}

Exit runs(const Arguments& arguments) {
  const auto state = arguments.find("--state");
  if (state && !from_name<RunState>(*state))
    throw CommandError(Exit::Usage, fmt::format("--state must be one of: {}", fmt::join(names_of(RunState{}), ", ")));
  const Client client(arguments);
  const std::int64_t limit = arguments.number("--limit", 1, 1'000'000).value_or(20);
  Json request = with_selectors_of(
      arguments,
      {{"dag", arguments.find("DAG")}, {"state", state}, {"backfill", arguments.find("--backfill")}, {"limit", limit}});
  const Json found = client.get("runs", request);
  if (!printed_as_json(arguments, found)) {
    if (!found.empty()) print_runs(found, zones_of(client, found));
    if (found.empty())
      print_line(state || has_selectors(arguments) ? "There is no such run."
                                                   : "There is no run yet. 'dagward trigger DAG' starts one.");
  }
  if (std::ssize(found) < limit) return Exit::Done;
  request.update({{"limit", 1}, {"before", found.back()["id"]}});
  if (!client.get("runs", request).empty()) {
    flush_output();
    print_error(fmt::format("The list is cut after {}, and there are older ones. --limit N lists more.\n",
                            count_of(limit, "run")));
  }
  return Exit::Done;
}

Exit show(const Arguments& arguments) {
  const RunId id = arguments.run();
  const Client client(arguments);
  print_as_asked(client, arguments, client.get(run_path(id), {{"brief", !arguments.wants_json()}}));
  return Exit::Done;
}

Exit wait(const Arguments& arguments) {
  if (arguments.has("--backfill")) return wait_for_backfill(arguments);
  const RunId id = arguments.run();
  const Client client(arguments);
  // The wait outlasts a restart of the daemon, but this request fails at once if there is no daemon to begin with.
  [[maybe_unused]] const Json daemon = client.get("daemon");
  return wait_and_print(client, arguments, id);
}

Exit cancel(const Arguments& arguments) {
  if (is_bulk(arguments, "--backfill")) return cancel_chosen(arguments);
  if (arguments.has("--backfill")) return cancel_backfill(arguments);
  const RunId id = arguments.run();
  const Client client(arguments);
  Json run =
      client.post(as_brief_as_may_be(arguments, run_path(id) + "/cancel"), {{"force", arguments.has("--force")}});
  if (arguments.has("--wait")) run = await_end(client, id, !arguments.wants_json());
  if (printed_as_json(arguments, run)) return Exit::Done;
  print_line(run["ended_at"].is_null()
                 ? fmt::format("run {0} is being cancelled; 'dagward wait {0}' returns when its tasks are gone", id)
                 : fmt::format("run {} has ended as {}", id, text_of(run, "state")));
  return Exit::Done;
}

Exit retry(const Arguments& arguments) {
  if (is_bulk(arguments, "")) return retry_chosen(arguments);
  if (!arguments.has("RUN")) throw CommandError(Exit::Usage, "give a run's number, or selectors such as --failed");
  const RunId id = arguments.run();
  const Client client(arguments);
  Json run = client.post(as_brief_as_may_be(arguments, run_path(id) + "/retry"),
                         {{"from", arguments.find("--from")}, {"without_files", arguments.has("--without-files")}});
  return print_or_wait(client, arguments, std::move(run));
}

std::string task_path(RunId run, const Arguments& arguments) {
  return fmt::format("{}/tasks/{}", run_path(run), percent_encoded(arguments.text("TASK")));
}

template <bool kApproves>
Exit answer(const Arguments& arguments) {
  const RunId id = arguments.run();
  const Client client(arguments);
  return print_or_wait(
      client, arguments,
      client.post(as_brief_as_may_be(arguments, task_path(id, arguments) + (kApproves ? "/approve" : "/reject"))));
}

Exit mark(const Arguments& arguments) {
  const RunId id = arguments.run();
  if (arguments.text("STATE") != "success") throw CommandError(Exit::Usage, "a task can only be marked as 'success'");
  const Client client(arguments);
  return print_or_wait(
      client, arguments,
      client.post(as_brief_as_may_be(arguments, task_path(id, arguments) + "/mark"), {{"state", "success"}}));
}

}  // namespace

std::vector<Command> run_commands() {
  constexpr Option kRun{"RUN", "The run's number"};
  constexpr Option kRunOrNot{"[RUN]", "The run's number"};
  constexpr Option kRunOrDag{"[RUN]", "The run's number. With selectors: the id of the one DAG to choose from"};
  constexpr Option kAsker{"TASK",
                          "The task's id. For a task with instances, the id answers every instance that is waiting"};
  constexpr Option kWait{"--wait", "Wait for the run to end; exit with 0 if it succeeds or is skipped"};
  return {
      {"trigger",
       "Start a run now",
       "dagward trigger hello --wait",
       {{"DAG", "The DAG's id"},
        kParamOption,
        kSlotOption,
        kFileOption,
        {"--key KEY", "The same key gives the same run, so the command is safe to repeat"},
        kWait},
       trigger},
      {"runs", "List runs, newest first", "dagward runs collector --failed --since 2h",
       with_selectors({{"[DAG]", "Only this DAG's"},
                       {"--limit N", "How many (default: 20)"},
                       {"--state STATE", "queued, running, success, failed, cancelled or skipped"},
                       {"--backfill ID", "Only this backfill's"}}),
       runs},
      {"show", "Show a run and its tasks", "dagward show 42", {kRun}, show},
      {"wait",
       "Wait for a run's end, and exit with 0 only if it succeeds or is skipped",
       "dagward wait 42 && echo done",
       {kRunOrNot, {"--backfill ID", "A whole backfill, in place of RUN"}},
       wait},
      {"cancel", "Stop a run; its 'when: always' tasks still run", "dagward cancel 42",
       with_bulk_options({kRunOrDag,
                          {"--backfill ID", "A whole backfill, in place of RUN"},
                          {"--force", "Stop its 'when: always' tasks too"},
                          {"--wait", "Wait until its tasks are gone"}}),
       cancel},
      {"retry", "Run again what did not succeed", "dagward retry 42 --wait",
       with_bulk_options({kRunOrDag,
                          {"--from TASK", "This task and all downstream of it, whatever their state"},
                          {"--without-files", "Go on although the run's folder has lost files"},
                          kWait}),
       retry},
      {"mark",
       "Declare that a task's work is done, and let the run go on",
       "dagward mark 42 fetch success",
       {kRun, {"TASK", "The task's id"}, {"STATE", "success"}, kWait},
       mark},
      {"approve",
       "Say yes to a task that waits for approval",
       "dagward approve 42 confirm",
       {kRun, kAsker, kWait},
       answer<true>},
      {"reject",
       "Say no to a task that waits for approval, which fails it",
       "dagward reject 42 confirm",
       {kRun, kAsker, kWait},
       answer<false>},
  };
}

}  // namespace dagward::cli
