#pragma once

#include <fmt/format.h>

#include <ranges>

#include "support/rig.hpp"

namespace dagward::test {

/// A rig whose DAGs have one task, named as the DAG is. It begins on Monday 2 March 2026, just after midnight in UTC.
class DatesRig : public Rig {
 protected:
  DatesRig() {
    performer = [this](const Launch& launch) -> std::optional<Outcome> {
      const std::string name = launch.name + " " + launch.variables.at("DAGWARD_INTERVAL_END").substr(5, 11);
      ran.push_back(name);
      const auto is_in = [&](const std::set<std::string>& names) {
        return std::ranges::any_of(names, [&](const std::string& start) { return name.starts_with(start); });
      };
      if (is_in(held)) return std::nullopt;
      if (is_in(failing)) return Outcome{.reason = Reason::Exit, .cause = "it broke", .exit_code = 1};
      return Outcome{.exit_code = 0};
    };
  }

  void add(const std::string& id, const std::string& keys, const std::string& task_keys = "run: x") {
    put(id, fmt::format("{{{}, tasks: {{{}: {{{}}}}}}}", keys, id, task_keys));
  }

  /// Returns each attempt of the DAG since the last call, as the month, day and time of its slot.
  std::vector<std::string> slots_run(const std::string& dag) {
    std::vector<std::string> found;
    std::erase_if(ran, [&](const std::string& name) {
      if (!name.starts_with(dag + " ")) return false;
      found.push_back(name.substr(dag.size() + 1));
      return true;
    });
    return found;
  }

  /// Returns each gap as `FIRST..LAST SLOTS WHY`, with times in UTC.
  [[nodiscard]] std::vector<std::string> gaps(const std::string& dag) const {
    std::vector<std::string> found;
    const auto all = engine->gaps(dag, {});
    for (const Gap& gap : all.value()) {
      found.push_back(fmt::format("{}..{} {} {}", format_time(gap.first).substr(5, 11),
                                  format_time(gap.last).substr(5, 11), gap.slots.value(), name_of(gap.why)));
    }
    return found;
  }

  Answer<BackfillPlans> backfill(const BackfillRequest& request) {
    auto plans = engine->backfill(request, "tester", now);
    decide();
    return plans;
  }

  Answer<RunId> trigger_slot(const std::string& dag, const std::string& slot, const Variables& params = {}) {
    auto run = engine->trigger({.dag = dag, .params = params, .slot = slot}, "tester", now);
    decide();
    return run;
  }

  [[nodiscard]] const RunRecord& run_of(const std::string& dag, std::string_view slot) const {
    for (const auto& [id, run] : std::views::reverse(store.runs)) {
      if (run.dag == dag && run.interval_end == at(slot)) return run;
    }
    throw std::runtime_error(fmt::format("{} has no run for {}", dag, slot));
  }

  std::vector<std::string> ran;  ///< Each attempt, as in `orders 03-02T01:00`.
  /// An attempt fails, or stays running, if its entry in `ran` starts with one of these.
  std::set<std::string> failing;
  std::set<std::string> held;
};

}  // namespace dagward::test
