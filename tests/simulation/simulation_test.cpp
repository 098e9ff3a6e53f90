#include "simulation/world.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

TEST(Simulation, EveryPromiseHoldsThroughRandomFaults) {
  const std::int64_t first = setting("SIMULATION_FIRST_SEED", 1);
  const std::int64_t seeds = setting("SIMULATION_SEEDS", 2000);
  std::map<std::string, std::int64_t> seen;
  for (std::int64_t seed = first; seed < first + seeds; ++seed) {
    World world(static_cast<std::uint64_t>(seed));
    try {
      world.play();
    } catch (const std::exception& error) {
      FAIL() << error.what() << "\nTo replay it: SIMULATION_FIRST_SEED=" << seed << " SIMULATION_SEEDS=1";
    }
    for (const auto& [id, run] : world.store().runs) {
      ++seen[fmt::format("{} runs", name_of(run.state))];
      ++seen[fmt::format("{} runs", name_of(run.trigger))];
    }
    for (const auto& [key, task] : world.store().tasks) {
      if (task.part_of) ++seen[task.place ? "instances" : "instances that a retry left out"];
      if (task.since) ++seen["tasks with a DAGWARD_SINCE of their own"];
      if (task.approved) ++seen["approvals"];
      if (task.polls > 0) ++seen["polls"];
      if (task.cursor_write) ++seen[fmt::format("{} cursor values", name_of(*task.cursor_write))];
    }
    for (const auto& [id, incident] : world.store().incidents)
      ++seen[fmt::format("{} incidents", incident.subject == "shards" ? "shards" : name_of(incident.kind))];
    for (const Action& action : world.store().actions) {
      if (action.detail.contains("whose files")) ++seen["retries that made files anew"];
    }
    for (const auto& [id, backfill] : world.store().backfills) {
      if (!backfill.record.cause.empty()) ++seen["backfills that were given up"];
    }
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
                           "approval incidents",
                           "shards incidents",
                           "backfill runs",
                           "after runs",
                           "instances",
                           "instances that a retry left out",
                           "approvals",
                           "polls",
                           "skipped runs",
                           "tasks with a DAGWARD_SINCE of their own",
                           "retries that made files anew",
                           "backfills that were given up",
                           "commits that were lost",
                           "commits whose answer was lost",
                           "commands that waited for a commit",
                           "commands that were left in doubt",
                           "commands that an outage refused",
                           "decisions before every worker had answered"}) {
    EXPECT_GT(seen[what], 0) << what;
  }
}

}  // namespace
}  // namespace dagward::test
