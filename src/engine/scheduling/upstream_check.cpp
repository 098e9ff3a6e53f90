#include "engine/scheduling/upstream_check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/schedule/slot_name.hpp"
#include "engine/catalog/called_tasks.hpp"

namespace dagward::engine {

UpstreamCheck::Need UpstreamCheck::need_of(const DagEntry& dag, Interval interval) {
  return {dag.definition.get(), interval, dag.record.since.value_or(interval.start), dag.schedule.has_value()};
}

// A run that picks up what earlier runs have left also builds on the upstream's work for that earlier time. Without it,
// a cursor or `DAGWARD_SINCE` would pass data that the upstream has yet to deliver.
Interval UpstreamCheck::needed(const Need& need, const DagEntry& upstream) const {
  const auto needed_for = [&](Interval interval) {
    return need.is_of_ended_slots ? slots_ending_in(*graph_.slots_of(upstream), interval) : interval;
  };
  Interval stretch = needed_for(need.interval);
  const auto has_bookmark = [](const Task& task) { return task.extras->cursor || reads_since(task); };
  if (need.since < need.interval.start &&
      (is_cumulative(*need.definition) || any_task_or_callee(need.definition->tasks, dags_, has_bookmark))) {
    const Time earlier = needed_for({need.since, need.interval.end}).start;
    stretch.start = std::clamp(coverage_.beginning_of(upstream.id()).value_or(stretch.start), earlier, stretch.start);
  }
  return stretch;
}

std::optional<Lack> UpstreamCheck::lack_for(const Need& need, const std::string& upstream) const {
  const DagEntry* entry = graph_.find(upstream);
  if (entry == nullptr || graph_.slots_of(*entry) == nullptr) {
    if (entry != nullptr && entry->record.last_success > need.interval.start) return std::nullopt;
    return Lack{upstream, need.interval};
  }
  const Interval stretch = needed(need, *entry);
  auto lacking = coverage_.uncovered(upstream, stretch);
  if (!lacking) lacking = backfills_.to_come(*entry, stretch, BackfillScheduler::Which::OfChains);
  return lacking ? std::optional(Lack{upstream, *lacking, true}) : std::nullopt;
}

std::optional<Lack> UpstreamCheck::lack_of(const DagEntry& dag, Interval interval) const {
  if (!dag.definition) return std::nullopt;
  const Need need = need_of(dag, interval);
  for (const std::string& upstream : dag.definition->after) {
    if (auto lack = lack_for(need, upstream)) return lack;
  }
  return std::nullopt;
}

std::set<std::string> UpstreamCheck::lacking_upstreams(const DagEntry& dag, Interval interval) const {
  std::set<std::string> lacking;
  for (const std::string& upstream : dag.definition->after) {
    if (lack_for(need_of(dag, interval), upstream)) lacking.insert(upstream);
  }
  return lacking;
}

// The caller's interval need not end at a slot of the upstream, so the run waits as one with a schedule of its own
// does. Its `after` is that of its caller's deploy, and so may have ids that were renamed since.
std::optional<Lack> UpstreamCheck::lack_of_called(const RunRecord& run, const Dag& definition) const {
  Need need{&definition, interval_of(run), run.since.value_or(run.interval_start), true};
  if (has_cursors(definition) && !loads_history(run))
    need.since = std::min(need.since, dags_.at(run.dag).record.since.value_or(need.since));
  for (const std::string& id : definition.after) {
    const DagEntry* upstream = dags_.find_or_heir(id);
    if (auto lack = lack_for(need, upstream == nullptr ? id : upstream->id())) return lack;
  }
  return std::nullopt;
}

std::optional<Lack> UpstreamCheck::lack_of(const RunRecord& run, const Dag& definition) const {
  if (run.parent) return lack_of_called(run, definition);
  const DagEntry& dag = dags_.at(run.dag);
  const bool has_typed_slot = dag.schedule ? run.repeats_slot : graph_.repeats_other_slot(run);
  return run.is_for_slot || run.backfill || has_typed_slot ? lack_of(dag, interval_of(run)) : std::nullopt;
}

bool UpstreamCheck::is_being_redone(const DagEntry& dag, Interval interval) const {
  if (graph_.is_on_cycle(dag)) return false;
  return std::ranges::any_of(dag.definition->after, [&](const std::string& id) {
    const DagEntry* upstream = graph_.find(id);
    if (backfills_.of_dag(id).empty() || graph_.slots_of(*upstream) == nullptr) return false;
    const Interval stretch = needed_of_upstream(dag, *graph_.slots_of(*upstream), interval);
    const auto redoes_it = [&](RunId run) {
      const RunRecord& record = runs_.at(run).record;
      const BackfillRecord* backfill = record.backfill ? backfills_.find(*record.backfill) : nullptr;
      return backfill != nullptr && backfill->chain && !is_empty(overlap(interval_of(record), stretch));
    };
    return backfills_.to_come(*upstream, stretch, BackfillScheduler::Which::OfChains) ||
           std::ranges::any_of(runs_.of_dag(id).running, redoes_it);
  });
}

std::string UpstreamCheck::describe(const Lack& lack) const {
  const DagEntry* upstream = graph_.find(lack.upstream);
  if (upstream == nullptr || upstream->is_retired()) return "there is no DAG " + lack.upstream;
  if (!lack.is_of_slots) return lack.upstream + " has not succeeded since the interval began";
  const schedule::Schedule& slots = *graph_.slots_of(*upstream);
  const auto name = [&](Time slot) { return schedule::slot_name(slot, upstream->definition->timezone); };
  const Time first = first_slot_in(slots, lack.stretch);
  const Time last = last_slot_in(slots, lack.stretch);
  const auto state = coverage_.state_at(lack.upstream, lack.stretch.start + 1us);
  std::string text = fmt::format("{} has not covered its slot of {}", lack.upstream, name(first));
  if (state && is_gap(*state)) text += fmt::format(" ({})", name_of(*state));
  if (last > first) text += ", and lacks more up to " + name(last);
  if (upstream->record.paused) text += ", and is paused";
  return text;
}

std::string UpstreamCheck::command_for(const Lack& lack) const {
  Lack root = lack;
  const DagEntry* dag = graph_.find(root.upstream);
  for (std::set<const DagEntry*> seen; root.is_of_slots && seen.insert(dag).second;) {
    root = lack_of(*dag, root.stretch).value_or(root);
    dag = graph_.find(root.upstream);
  }
  if (dag == nullptr || dag->is_retired() || !dag->definition) return "";
  if (!root.is_of_slots || has_cursors(*dag->definition)) return "dagward trigger " + root.upstream;
  const bool reaches_cursors = std::ranges::any_of(graph_.with_downstream({root.upstream}), [](const DagEntry* each) {
    return each->definition && has_cursors(*each->definition);
  });
  const std::string downstream = reaches_cursors || graph_.followers_of(root.upstream).empty() ? "" : " --downstream";
  if (coverage_
          .find(root.upstream, root.stretch, [](auto state) { return is_uncovered(state) && !is_known_gap(state); })
          .empty())
    return fmt::format("dagward backfill {} --missing{}", root.upstream, downstream);
  // Slots that never had a run are no gaps, so only dates can name them.
  const schedule::Schedule& slots = *graph_.slots_of(*dag);
  const auto typed = [&](Time slot) { return schedule::format_in_zone(slot, zone_of(*dag->definition)); };
  return fmt::format("dagward backfill {} --missing --from {} --to {}{}", root.upstream,
                     typed(first_slot_in(slots, root.stretch)), typed(last_slot_in(slots, root.stretch)), downstream);
}

}  // namespace dagward::engine
