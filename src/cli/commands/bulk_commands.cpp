#include "cli/commands/bulk_commands.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "cli/commands/await_run.hpp"
#include "cli/framework/client.hpp"
#include "cli/framework/selectors.hpp"
#include "cli/framework/terminal.hpp"
#include "dagward/model/text.hpp"

namespace dagward::cli {
namespace {

constexpr std::string_view kUnchanged = "unchanged";
constexpr std::string_view kRefused = "refused";

/// One thing that the selectors have chosen, and what has become of it.
struct Chosen {
  Json names;  ///< The fields that name it in the JSON.
  std::string label;
  Json found;  ///< It as the daemon listed it.
  std::string result;
  std::string detail;
  bool is_left_to_others = false;  ///< Whether other runs do the work of this failed one, so that it stays as it is.

  void set(std::string_view new_result, std::string new_detail = "") {
    result = new_result;
    detail = std::move(new_detail);
  }
};

using ChosenList = std::vector<Chosen>;

/// `id` names the field that has the run's id.
Chosen chosen_run(const Json& run, const char* id) {
  return {
      {{"run", run[id]}, {"dag", run["dag"]}}, fmt::format("run {} of {}", text_of(run, id), text_of(run, "dag")), run};
}

/// Returns all the chosen runs that have not ended, newest first.
ChosenList unfinished_runs(const Client& client, const Arguments& arguments) {
  constexpr std::size_t kPage = 5000;
  Json request = with_selectors_of(arguments, {{"unfinished", true}, {"dag", arguments.find("RUN")}, {"limit", kPage}});
  ChosenList runs;
  for (bool has_more = true; has_more;) {
    const Json page = client.get("runs", request);
    for (const Json& run : page) {
      runs.push_back(chosen_run(run, "id"));
      request["before"] = run["id"];
    }
    has_more = page.size() == kPage;
  }
  return runs;
}

ChosenList chosen_dags(const Client& client, const Arguments& arguments) {
  ChosenList dags;
  for (const Json& dag : client.get("dags", with_selectors_of(arguments)))
    dags.push_back({{{"dag", dag["id"]}}, text_of(dag, "id"), dag});
  return dags;
}

void print_result(const Arguments& arguments, const Chosen& chosen) {
  if (arguments.wants_json()) return;
  print_line(fmt::format(
      "{}: {}{}", one_line(chosen.label), styled(chosen.result, chosen.result == kRefused ? Tone::Bad : Tone::Plain),
      chosen.detail.empty() ? "" : "; " + one_line(fmt::to_string(fmt::join(split(chosen.detail, '\n'), ". ")), 1000)));
}

/// Acts on each that has no result yet, and prints each result at once, so that an interruption hides none.
void act_on_each(const Arguments& arguments, ChosenList& all, const std::string& verb,
                 const std::function<void(Chosen&)>& act) {
  bool is_daemon_away = false;
  for (Chosen& chosen : all) {
    try {
      if (chosen.result.empty() && is_daemon_away) chosen.set(kRefused, "it was not tried; repeat the command");
      if (chosen.result.empty()) chosen.result = arguments.has("--dry-run") ? "would be " + verb : verb;
      if (chosen.result == verb) act(chosen);
    } catch (const CommandError& error) {
      is_daemon_away = error.exit == Exit::NoDaemon || dynamic_cast<const Busy*>(&error) != nullptr;
      chosen.set(kRefused, error.what());
    }
    print_result(arguments, chosen);
  }
}

Exit sum_up(const Arguments& arguments, const ChosenList& all, std::string_view noun) {
  if (const auto group = arguments.find("--group");
      all.empty() && group && Client(arguments).get("incidents", {{"all", true}, {"group", group}}).empty())
    throw CommandError(Exit::Failed, fmt::format("there is no group {}; 'dagward incidents' lists them", *group));
  Json listed = Json::array();
  std::map<std::string, int> counts;
  for (const Chosen& chosen : all) {
    ++counts[chosen.result];
    listed.emplace_back(chosen.names).update({{"result", chosen.result}, {"detail", or_null(chosen.detail)}});
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [result, count] : counts) parts.push_back(fmt::format("{} {}", count, result));
  if (!printed_as_json(arguments, listed)) {
    print_line(all.empty() ? fmt::format("The selectors choose no {}.", noun)
                           : fmt::format("\n{}: {}", count_of(std::ssize(all), noun), fmt::join(parts, ", ")));
  }
  return counts.contains(std::string(kRefused)) ? Exit::Failed : Exit::Done;
}

/// A refusal is no failure if the run has ended meanwhile.
void cancel_one(const Client& client, const Arguments& arguments, Chosen& run) {
  const std::string path = run_path(run.found["id"]);
  try {
    client.post(path + "/cancel?brief=true", {{"force", arguments.has("--force")}});
  } catch (const CommandError& error) {
    if (error.exit == Exit::NoDaemon) throw;
    const Json present = client.get(path, {{"brief", true}});
    if (present["ended_at"].is_null()) throw;
    run.set(kUnchanged, fmt::format("it has changed meanwhile, and its state is {}", text_of(present, "state")));
  }
}

/// Takes in what the daemon has decided about a failed run, or has done with it.
void note_retry_outcome(Chosen& run, const Json& outcome) {
  const std::string why = text_of(outcome, "why");
  if (why == "unavailable") throw Busy(text_of(outcome, "detail"));
  if (why.empty()) return;
  run.set(text_of(outcome, "result"),
          text_of(outcome, "detail") + (why == "unfinished" ? "; repeat the command when they have ended" : ""));
  run.is_left_to_others = why == "later_run" || why == "made_good";
}

/// With `--wait`, waits for each run that has not been refused, and returns whether all have ended well.
bool await_runs(const Client& client, const Arguments& arguments, ChosenList& runs) {
  if (!arguments.has("--wait") || arguments.has("--dry-run")) return true;
  bool have_ended_well = true;
  for (Chosen& run : runs) {
    if (run.result == kRefused || run.is_left_to_others) continue;
    const Json ended = await_end(client, run.names["run"], true);
    const std::string state = ended["state"];
    run.names["state"] = state;
    have_ended_well = have_ended_well && exit_for(state) == Exit::Done;
    if (!arguments.wants_json())
      print_line(fmt::format("{} has ended as {}{}", one_line(run.label), styled(state, tone_of(state)),
                             ended["cause"].is_null() ? "" : ": " + one_line(text_of(ended, "cause"))));
  }
  return have_ended_well;
}

}  // namespace

std::vector<Option> with_bulk_options(std::vector<Option> options) {
  options = with_selectors(std::move(options));
  options.push_back({"--dry-run", "List what the selectors choose, and change nothing"});
  return options;
}

bool is_bulk(const Arguments& arguments, const std::string& single) {
  const bool has_many = has_selectors(arguments) || arguments.has("--all");
  if (has_many && arguments.has(single))
    throw CommandError(Exit::Usage, fmt::format("give {} or selectors, not both", single));
  if (!has_many && arguments.has("--dry-run"))
    throw CommandError(Exit::Usage, "--dry-run lists what selectors choose, so give one, such as --tag");
  return has_many;
}

Exit retry_chosen(const Arguments& arguments) {
  const Client client(arguments);
  ChosenList runs;
  for (const Json& planned : client.get("retries", with_selectors_of(arguments, {{"dag", arguments.find("RUN")}})))
    note_retry_outcome(runs.emplace_back(chosen_run(planned, "run")), planned);
  // Each run has a request of its own, so that its result is printed at once.
  act_on_each(arguments, runs, "retried", [&](Chosen& run) {
    Json request{{"from", arguments.find("--from")}, {"without_files", arguments.has("--without-files")}};
    request["runs"][text_of(run.found, "run")] = run.found["ended_at"];
    note_retry_outcome(run, client.post("retries", request).at(0));
  });
  const bool have_ended_well = await_runs(client, arguments, runs);
  const Exit exit = sum_up(arguments, runs, "failed run");
  return have_ended_well ? exit : Exit::Failed;
}

Exit cancel_chosen(const Arguments& arguments) {
  const Client client(arguments);
  // The newest go first, so that no queued run starts in the room that a cancelled one has left.
  ChosenList runs = unfinished_runs(client, arguments);
  std::set<Json> ids;
  for (const Chosen& run : runs) ids.insert(run.found["id"]);
  for (Chosen& run : runs) {
    // Cancelling a called run by itself would fail its caller.
    if (ids.contains(run.found["parent"]))
      run.set(kUnchanged, fmt::format("it ends with its caller, run {}", text_of(run.found, "parent")));
  }
  act_on_each(arguments, runs, "cancelled", [&](Chosen& run) {
    if (const std::string backfill = text_of(run.found, "backfill"); !backfill.empty())
      run.detail = fmt::format("its backfill goes on until 'dagward cancel --backfill {}'", backfill);
    cancel_one(client, arguments, run);
  });
  await_runs(client, arguments, runs);
  return sum_up(arguments, runs, "unfinished run");
}

Exit set_chosen_paused(const Arguments& arguments, bool pauses) {
  const Client client(arguments);
  ChosenList dags = chosen_dags(client, arguments);
  for (Chosen& dag : dags) {
    if (dag.found["paused"] == pauses) dag.set(kUnchanged, pauses ? "it is paused already" : "it is not paused");
  }
  // One request changes them all in one commit. Unlike a request by name, it leaves a likely rename paused.
  std::set<std::string> changed;
  if (!arguments.has("--dry-run"))
    client.post(pauses ? "pause" : "resume", with_selectors_of(arguments))["dags"].get_to(changed);
  act_on_each(arguments, dags, pauses ? "paused" : "resumed", [&](Chosen& dag) {
    if (changed.erase(dag.label) == 0)
      dag.set(kRefused, "it is chosen no more, or may be a renamed DAG; give its name");
  });
  for (const Chosen& dag : dags) changed.erase(dag.label);
  for (const std::string& id : changed)
    print_result(arguments, dags.emplace_back(Json{{"dag", id}}, id, Json(), pauses ? "paused" : "resumed"));
  return sum_up(arguments, dags, "DAG");
}

Exit silence_chosen(const Arguments& arguments) {
  const Client client(arguments);
  ChosenList dags = chosen_dags(client, arguments);
  const bool ends_silence = parse_duration(arguments.text("--for")) == 0s;
  act_on_each(arguments, dags, ends_silence ? "unsilenced" : "silenced", [&](Chosen& dag) {
    const Json answer =
        client.post("dags/" + percent_encoded(dag.label) + "/silence", {{"for", arguments.text("--for")}});
    const Time end = answer["silenced_until"];
    dag.names["silenced_until"] = end;
    if (ends_silence) return;
    dag.detail = "until " + local_time(end);
    if (const auto earlier = time_of(dag.found, "silenced_until"); earlier > end)
      dag.detail += ", which cuts short a silence that was to last until " + local_time(*earlier);
  });
  return sum_up(arguments, dags, "DAG");
}

Exit ack_chosen(const Arguments& arguments) {
  const Client client(arguments);
  ChosenList incidents;
  for (const Json& incident : client.get("incidents", with_selectors_of(arguments))) {
    incidents.push_back({{{"incident", incident["id"]}, {"dag", incident["dag"]}},
                         fmt::format("incident {} ({})", text_of(incident, "id"), text_of(incident, "summary")),
                         incident,
                         "",
                         incident["kind"] == "suspect" ? "that accepts it as normal" : ""});
  }
  act_on_each(arguments, incidents, "acked", [&](const Chosen& incident) {
    client.post(fmt::format("incidents/{}/ack", text_of(incident.found, "id")));
  });
  return sum_up(arguments, incidents, "open incident");
}

}  // namespace dagward::cli
