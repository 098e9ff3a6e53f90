#include "engine/forecast/run_recorder.hpp"

#include "engine/scheduling/slots.hpp"

namespace dagward::engine {

RunRecorder::RunRecorder(const Context& context, const DagRegistry& dags, const DagGraph& graph,
                         const UpstreamCheck& upstreams, const ActiveRuns& runs, WaitTotals& waits)
    : context_(context), dags_(dags), graph_(graph), upstreams_(upstreams), waits_(waits), start_(context.now.wall) {
  for (const auto& [id, run] : runs.all()) {
    note_run(run.record);
    runs_.back().id = id;
  }
}

// A slot gets its run only once its DAG has room, so the run may have been wanted long before it was made.
Time RunRecorder::wanted_at(const RunRecord& run) {
  if (run.trigger == Trigger::Schedule) return std::min(std::max(run.interval_end, start_), context_.now.wall);
  const auto slots = run.trigger == Trigger::After ? ready_slots_.find(run.dag) : ready_slots_.end();
  if (slots == ready_slots_.end()) return context_.now.wall;
  const auto first = slots->second.upper_bound(run.interval_start);
  const auto last = slots->second.upper_bound(run.interval_end);
  const Time ready_at = first == last ? context_.now.wall : first->second;
  slots->second.erase(first, last);
  return ready_at;
}

void RunRecorder::note_success(const RunRecord& run) {
  succeeded_at_[run.dag] = context_.now.wall;
  if (!run.is_for_slot || run.backfill) return;
  for (const DagEntry* follower : graph_.followers_of(run.dag)) {
    if (!graph_.inherits_slots(*follower) || follower->record.paused || !context_.limits.follows_schedules) continue;
    const schedule::Schedule& slots = *graph_.slots_of(*follower);
    const Time slot = first_slot_in(slots, interval_of(run));
    if (!upstreams_.lack_of(*follower, interval_of(slots, slot)))
      ready_slots_[follower->id()].try_emplace(slot, context_.now.wall);
  }
}

// A wait that has ended well was for the upstreams that have just succeeded.
std::vector<Constraint> RunRecorder::awaited_upstreams(const DagEntry& dag, Interval interval) const {
  if (const auto lack = upstreams_.lack_of(dag, interval)) return {{Constraint::Kind::Upstream, lack->upstream}};
  std::vector<Constraint> awaited;
  for (const std::string& id : dag.definition ? dag.definition->after : std::vector<std::string>()) {
    const auto success = succeeded_at_.find(id);
    if (success != succeeded_at_.end() && success->second == context_.now.wall)
      awaited.push_back({Constraint::Kind::Upstream, id});
  }
  if (awaited.empty()) awaited.push_back({Constraint::Kind::Upstream});
  return awaited;
}

void RunRecorder::end_wait(const OpenRun& run) {
  if (!run.waits_for || run.since == context_.now.wall) return;
  const std::string& dag = runs_[run.place].dag;
  waits_.add(dag, "", {run.since, context_.now.wall},
             run.waits_for == Constraint::Kind::Upstream ? awaited_upstreams(dags_.at(dag), run.interval)
                                                         : std::vector<Constraint>{{Constraint::Kind::EarlierRuns}});
}

void RunRecorder::note_run(const RunRecord& run) {
  const auto [entry, is_new] = open_.try_emplace(run.id);
  OpenRun& open = entry->second;
  if (is_new) {
    open = {runs_.size(), interval_of(run), Constraint::Kind::EarlierRuns, wanted_at(run)};
    runs_.push_back({.dag = run.dag, .trigger = run.trigger});
    if (run.is_for_slot || run.backfill) runs_.back().slot = run.interval_end;
  }
  RunForecast& played = runs_[open.place];
  played.state = run.state;
  played.started_at = run.started_at;
  played.ended_at = run.ended_at;

  std::optional<Constraint::Kind> waits_for;
  if (run.state == RunState::Queued)
    waits_for = run.awaits_upstreams() ? Constraint::Kind::Upstream : Constraint::Kind::EarlierRuns;
  if (waits_for != open.waits_for) {
    end_wait(open);
    open.waits_for = waits_for;
    open.since = context_.now.wall;
  }
  if (run.state == RunState::Failed)
    ++failures_.try_emplace(run.dag, run.dag, 0, context_.now.wall, run.cause).first->second.count;
  if (has_ended(run.state)) open_.erase(entry);
}

void RunRecorder::note_changes(const Changes& changes) {
  for (const RunRecord& run : changes.runs) {
    if (run.state == RunState::Success) note_success(run);
  }
  for (const RunRecord& run : changes.runs) note_run(run);
  for (const MissedSlots& range : changes.missed) missed_[range.id] = range;
}

void RunRecorder::report_missed(Forecast& forecast) const {
  std::map<std::pair<std::string, MissReason>, MissedSlots> totals;
  for (const auto& [id, range] : missed_) {
    const auto [entry, is_first] = totals.try_emplace({range.dag, range.reason}, range);
    if (is_first) continue;
    MissedSlots& total = entry->second;
    total.last = range.last;
    total.count = total.count && range.count ? std::optional(*total.count + *range.count) : std::nullopt;
  }
  for (auto& [key, total] : totals) forecast.missed.push_back(std::move(total));
  std::ranges::sort(forecast.missed, {}, [](const MissedSlots& each) { return std::tie(each.first, each.dag); });
}

void RunRecorder::report(Forecast& forecast) {
  const Time end = context_.now.wall;
  for (const auto& [id, run] : open_) end_wait(run);
  for (const auto& [id, dag] : dags_.all()) {
    if (const auto slot = next_slot(dag, context_.limits, dag.record.slot_mark))
      waits_.add(id, "", {std::max(*slot, start_), end}, {{Constraint::Kind::EarlierRuns}});
  }
  for (const auto& [dag, slots] : ready_slots_) {
    if (!slots.empty()) waits_.add(dag, "", {slots.begin()->second, end}, {{Constraint::Kind::EarlierRuns}});
  }
  forecast.runs = std::move(runs_);
  report_missed(forecast);
  for (auto& [dag, failure] : failures_) forecast.failures.push_back(std::move(failure));
  std::ranges::sort(forecast.failures, {},
                    [](const FailureForecast& each) { return std::tie(each.first_at, each.dag); });
}

}  // namespace dagward::engine
