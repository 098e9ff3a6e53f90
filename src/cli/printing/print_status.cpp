#include "cli/printing/print_status.hpp"

#include <fmt/format.h>

#include "cli/framework/client.hpp"
#include "cli/framework/terminal.hpp"
#include "dagward/model/definition/tree.hpp"
#include "dagward/model/text.hpp"

namespace dagward::cli {
namespace {

Table::Cell last_run_cell(const Json& run) {
  if (run.is_null()) return {"never", Tone::Faint};
  const std::string state = run["state"];
  const std::string when =
      state == "running" ? "since " + relative_time_of(run, "started_at") : relative_time_of(run, "ended_at");
  return {fmt::format("#{} {} {}", text_of(run, "id"), state, when), tone_of(state)};
}

Table::Cell next_run_cell(const Json& dag) {
  if (dag["paused"] == true) return {"paused", Tone::Notable};
  if (!dag["next_run"].is_null()) return relative_time_of(dag, "next_run");
  if (dag["health"] == "broken") return "";
  if (!dag["watch"].is_null()) return {"for each file", Tone::Faint};
  const auto earlier = dag["after"].get<std::vector<std::string>>();
  return {earlier.empty() ? "manual" : "after " + some_of(earlier), Tone::Faint};
}

}  // namespace

void print_dags(const Json& daemon, const Json& dags) {
  if (dags.empty()) {
    // With `git`, there is a commit or else a problem, and nobody should write to the folder.
    const bool may_write = daemon["revision"].is_null() && daemon["problems"].empty();
    print_line("There is no DAG yet" + (may_write ? ". Put a .yaml file in " + one_line(text_of(daemon, "dags")) : ""));
    return;
  }
  Table table({"DAG", "HEALTH", "GAPS", "WAITING", "LAST RUN", "LAST SUCCESS", "NEXT RUN", "NAME"});
  for (const Json& dag : dags) {
    const std::string health = dag["health"];
    table.add({text_of(dag, "id"),
               {dag["silenced_until"].is_null() ? health : health + ", silenced", tone_of(health)},
               {dag["gaps"] == 0 ? "" : text_of(dag, "gaps"), Tone::Bad},
               {dag["waiting_runs"] == 0 ? "" : text_of(dag, "waiting_runs"), Tone::Notable},
               last_run_cell(dag["last_run"]),
               relative_time_of(dag, "last_success"),
               next_run_cell(dag),
               dag["name"] == dag["id"] ? "" : text_of(dag, "name")});
  }
  table.print();
  if (const std::string revision = text_of(daemon, "revision"); !revision.empty())
    print_line(
        fmt::format("\nCommit {} is live: {}", short_id(revision), one_line(text_of(daemon, "revision_subject"))));
  std::int64_t gaps = 0;
  for (const Json& dag : dags) gaps += dag["gaps"].get<std::int64_t>();
  if (gaps > 0) print_line(fmt::format("\n{} whose work is not done: see 'dagward gaps'", count_of(gaps, "slot")));
  if (const std::int64_t open = daemon["open_incidents"]; open > 0)
    print_line(fmt::format("\n{}: see 'dagward incidents', or 'dagward why DAG'", count_of(open, "open incident")));
}

void print_problems(const Json& daemon, const Json& dags) {
  const Json& problems = daemon["problems"];
  for (const Json& problem : problems)
    print(fmt::format("\n{} {}", styled("problem:", Tone::Bad), indented(problem.get<std::string>(), "")));
  for (const Json& dag : dags) {
    if (dag["error"].is_null() || std::ranges::find(problems, dag["error"]) != problems.end()) continue;
    print(fmt::format("\n{}\n{}", styled(one_line(text_of(dag, "id")) + " is broken:", Tone::Bad),
                      indented(text_of(dag, "error"), "  ")));
  }
}

}  // namespace dagward::cli
