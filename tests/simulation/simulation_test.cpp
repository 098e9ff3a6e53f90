#include "simulation/world.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

/// Lists the DAGs, the runs and the incidents, for whoever has to find out why a promise was broken.
std::string describe(const MemoryStore& store) {
  std::string text;
  for (const auto& [id, dag] : store.dags) {
    text += fmt::format("{}: retired {}, paused {}, from '{}'", id, dag.retired_at.has_value(), dag.paused,
                        dag.applied_renamed_from);
    if (const DagPtr file = dag.version ? store.versions.at(*dag.version) : nullptr) {
      for (const std::string& rule : file->schedules) text += ", " + rule;
      for (const std::string& upstream : file->after) text += ", after " + upstream;
    }
    text += "\n";
  }
  for (const auto& [id, run] : store.runs) {
    text += fmt::format("run {} of {} by {} {}, to {}: {}{};", id, run.dag, name_of(run.trigger),
                        run.parent.value_or(run.backfill.value_or(0)), format_time(run.interval_end),
                        name_of(run.state), run.awaits_upstreams() ? " for upstreams" : "");
    for (const TaskRecord& task : store.run(id).tasks) text += fmt::format(" {}:{}", task.id, name_of(task.state));
    text += "\n";
  }
  for (const auto& [id, backfill] : store.backfills) {
    const BackfillRecord& record = backfill.record;
    text += fmt::format("backfill {} of {}: {} of {} started, ended {}\n", id, record.dag, record.started, record.total,
                        record.ended_at.has_value());
  }
  for (const auto& [id, incident] : store.incidents) {
    if (!incident.resolved_at)
      text += fmt::format("incident of {}, run {}: {}\n", incident.dag, incident.trouble.run.value_or(0),
                          incident.trouble.summary);
  }
  return text;
}

TEST(Simulation, EveryPromiseHoldsThroughRandomFaults) {
  const std::int64_t first = setting("SIMULATION_FIRST_SEED", 1);
  const std::int64_t seeds = setting("SIMULATION_SEEDS", 2000);
  std::map<std::string, std::int64_t> seen;
  for (std::int64_t seed = first; seed < first + seeds; ++seed) {
    World world(static_cast<std::uint64_t>(seed));
    try {
      world.play();
    } catch (const std::exception& error) {
      FAIL() << (seeds == 1 ? describe(world.store()) : "") << error.what()
             << "\nTo replay it: SIMULATION_FIRST_SEED=" << seed << " SIMULATION_SEEDS=1";
    }
    for (const auto& [id, run] : world.store().runs) {
      ++seen[fmt::format("{} runs", name_of(run.state))];
      ++seen[fmt::format("{} runs", name_of(run.trigger))];
    }
    for (const auto& [key, task] : world.store().tasks) {
      if (task.part_of) ++seen[task.place ? "instances" : "instances that a retry left out"];
      const Task& spec = world.store().definition(key.run).tasks[task.spec()];
      if (task.child) ++seen[fmt::format("{} calls", name_of(task.state))];
      if (task.earlier_attempts > 0 && world.store().runs.at(key.run).parent) ++seen["children that were reopened"];
      if (spec.each && task.place) ++seen[fmt::format("{} instances of 'each'", name_of(task.state))];
      if (task.opened && !spec.has_command() && spec.extras->approval.empty() && spec.extras->call.empty())
        ++seen["joins"];
      if (task.since) ++seen["tasks with a DAGWARD_SINCE of their own"];
      if (task.approved) ++seen["approvals"];
      if (task.polls > 0) ++seen["polls"];
      if (task.cursor_write) ++seen[fmt::format("{} cursor values", name_of(*task.cursor_write))];
    }
    for (const auto& [id, incident] : world.store().incidents)
      ++seen[fmt::format("{} incidents", incident.subject == "shards" ? "shards" : name_of(incident.kind))];
    for (const Action& action : world.store().actions) {
      if (action.detail.contains("no longer in commit")) ++seen["retries in another commit"];
      if (action.detail.contains("whose files")) ++seen["retries that made files anew"];
    }
    for (const auto& [id, backfill] : world.store().backfills) {
      if (!backfill.record.cause.empty()) ++seen["backfills that were given up"];
    }
    for (const std::string& what : dates_seen(world.store())) ++seen[what];
    for (const auto& [what, count] : world.situations()) seen[what] += count;
    seen["attempts"] += std::ssize(world.store().attempts);
  }
  for (const auto& [what, count] : seen) std::cout << count << " " << what << "\n";
  if (seeds < 1000) return;
  // A world in which nothing happens would pass too.
  for (const char* what : {"success runs",
                           "failed runs",
                           "cancelled runs",
                           "written cursor values",
                           "held_back cursor values",
                           "dropped cursor values",
                           "failed incidents",
                           "stale incidents",
                           "frozen incidents",
                           "slow incidents",
                           "missed incidents",
                           "late incidents",
                           "approval incidents",
                           "shards incidents",
                           "backfill runs",
                           "after runs",
                           "watch runs",
                           "dag runs",
                           "success calls",
                           "failed calls",
                           "skipped calls",
                           "cancelled calls",
                           "children that were reopened",
                           "success instances of 'each'",
                           "upstream_failed instances of 'each'",
                           "joins",
                           "instances",
                           "instances that a retry left out",
                           "approvals",
                           "polls",
                           "skipped runs",
                           "tasks with a DAGWARD_SINCE of their own",
                           "retries that made files anew",
                           "retries in another commit",
                           "backfills that were given up",
                           "commits that were lost",
                           "tasks that started before their commit was complete",
                           "commits whose answer was lost",
                           "commands that waited for a commit",
                           "commands that were left in doubt",
                           "commands that an outage refused",
                           "decisions before every worker had answered"}) {
    EXPECT_GT(seen[what], 0) << what;
  }
  for (const auto& what : kDateSituations) EXPECT_GT(seen[std::string(what)], 0) << what;
}

}  // namespace
}  // namespace dagward::test
