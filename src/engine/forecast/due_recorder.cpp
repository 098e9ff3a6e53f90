#include "engine/forecast/due_recorder.hpp"

#include <algorithm>

namespace dagward::engine {

DueRecorder::DueRecorder(const Context& context, const DagRegistry& dags, const DagGraph& graph,
                         const Coverage& coverage, const LateDetector& detector)
    : context_(context), graph_(graph), coverage_(coverage), detector_(detector) {
  if (!context.limits.follows_schedules) return;
  for (const auto& [id, dag] : dags.all()) {
    if (detector.due_slots(dag)) checks_.set(id, context.now.wall);
  }
}

void DueRecorder::check(const DagEntry& dag) {
  const DueSlots due = detector_.due_slots(dag).value();
  checks_.set(dag.id(), std::max(due.next_due, context_.now.wall + 1us));
  const auto slots = coverage_.uncovered(dag.id(), due.last);
  if (!slots || !uncovered_[dag.id()].try_emplace(slots->end, *slots, late_.size()).second) return;
  late_.push_back({.dag = dag.id(),
                   .slot = first_slot_in(*graph_.slots_of(dag), *slots),
                   .due_at = due.last_due,
                   .cause = detector_.describe(dag, *slots).cause});
}

std::int64_t DueRecorder::check_due() {
  std::int64_t checked = 0;
  for (; const auto dag = checks_.take_due(context_.now.wall); ++checked) check(*graph_.find(*dag));
  return checked;
}

void DueRecorder::note_changes(const Changes& changes) {
  for (const Span& span : changes.spans) {
    const auto of_dag = is_covered(span.state) ? uncovered_.find(span.dag) : uncovered_.end();
    if (of_dag == uncovered_.end()) continue;
    std::map<Time, Uncovered>& waiting = of_dag->second;
    for (auto each = waiting.upper_bound(span.start); each != waiting.end() && each->second.slots.start < span.end;) {
      if (coverage_.uncovered(span.dag, each->second.slots)) {
        ++each;
      } else {
        late_[each->second.place].done_at = context_.now.wall;
        each = waiting.erase(each);
      }
    }
  }
}

void DueRecorder::report(Forecast& forecast) {
  forecast.late = std::move(late_);
  std::ranges::sort(forecast.late, {}, [](const LateForecast& each) { return std::tie(each.due_at, each.dag); });
}

}  // namespace dagward::engine
