#include "engine/explain/slot_explainer.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "dagward/schedule/slot_name.hpp"

namespace dagward::engine {

std::vector<Step> SlotExplainer::steps_for(const Lack& lack) const {
  const std::string command = upstreams_.command_for(lack);
  if (command.empty()) return {};
  std::vector<Step> steps{{"See what holds that one", "dagward why " + lack.upstream}};
  if (lack.stretch.start < context_.now.wall) steps.push_back({"If no run is coming for that", command});
  return steps;
}

Explanation SlotExplainer::explain_waiting(const Run& run) const {
  const RunRecord& record = run.record;
  const auto lack = upstreams_.lack_of(record, *run.definition);
  const std::string subject =
      record.parent ? fmt::format("Run {} of {}, which run {} has called,", record.id, record.dag, *record.parent)
                    : fmt::format("Run {}, for the slot of {},", record.id,
                                  schedule::slot_name(record.interval_end, run.definition->timezone));
  if (!lack) return {subject + " has waited for its upstreams, which are ready now."};
  return {.text = fmt::format("{} is queued: {}. It starts by itself once that is done, or fails in {}.", subject,
                              upstreams_.describe(*lack), brief(record.deadline.value().steady - context_.now.steady)),
          .steps = steps_for(*lack)};
}

Explanation SlotExplainer::explain_after(const DagEntry& dag) const {
  const std::string start = fmt::format("{} runs after {}", dag.id(), some_of(dag.definition->after));
  if (!graph_.inherits_slots(dag)) {
    const std::vector<std::string> awaited = awaited_dags(dag);
    if (awaited.empty())
      return {fmt::format("Every DAG in the 'after' of {} has succeeded. Its run starts as soon as there is room.",
                          dag.id())};
    return {.text = fmt::format("{}, and waits for a success of {}.", start, some_of(awaited)),
            .steps = {{"See what holds that one", "dagward why " + awaited.front()}}};
  }
  const schedule::Schedule& slots = *graph_.slots_of(dag);
  const auto name = [&](Time slot) { return schedule::slot_name(slot, dag.definition->timezone); };
  const Time now = context_.now.wall;
  const Interval latest = interval_of(slots, slots.latest(now).value_or(now));
  const bool owes_latest = coverage_.uncovered(dag.id(), latest) && latest.end > dag.record.watched_since;
  const auto awaited = followers_.awaited_slot(dag);
  const Interval slot = awaited.value_or(latest);
  if (const auto lack = awaited || owes_latest ? upstreams_.lack_of(dag, slot) : std::nullopt) {
    return {.text = fmt::format("{}. Its slot of {} waits: {}.", start, name(slot.end), upstreams_.describe(*lack)),
            .steps = steps_for(*lack)};
  }
  if (awaited) return {fmt::format("{}. Its slot of {} starts as soon as there is room.", start, name(slot.end))};
  return {fmt::format("{}, and its next slot is that of {}.", start, name(slots.next(now).value_or(now)))};
}

std::optional<Explanation> SlotExplainer::explain_gaps(const DagEntry& dag) const {
  const std::int64_t count = coverage_.gap_count(dag);
  if (count == 0) return std::nullopt;
  const std::string& id = dag.id();
  const Interval stretch = coverage_.find(id, kAllTime, is_known_gap, 1).at(0);
  const Gap oldest = coverage_.gaps(dag, stretch).at(0);
  Explanation explanation{
      .text = fmt::format("{} has {}. The oldest is the slot of {} ({}).", id, count_of(count, "gap"),
                          schedule::slot_name(oldest.first, oldest.timezone), name_of(oldest.why)),
      .steps = {{"List them", "dagward gaps " + id}}};
  const auto lack = upstreams_.lack_of(dag, stretch);
  if (lack) explanation.text += fmt::format(" It cannot run yet: {}.", upstreams_.describe(*lack));
  if (std::string command = upstreams_.command_for({id, stretch, true}); !command.empty())
    explanation.steps.push_back({lack ? "Begin upstream" : "Fill them", std::move(command)});
  return explanation;
}

std::string SlotExplainer::explain_next_slot(const DagEntry& dag, const StoredBackfill& backfill) const {
  if (!has_slots_left(backfill.record) || !dag.definition) return "";
  const Interval slot = backfill.slots.at(static_cast<std::size_t>(backfill.record.started));
  const auto lack = upstreams_.is_being_redone(dag, slot) ? upstreams_.lack_of(dag, slot) : std::nullopt;
  return lack ? fmt::format(" Its next slot waits for the backfill upstream: {}.", upstreams_.describe(*lack)) : "";
}

}  // namespace dagward::engine
