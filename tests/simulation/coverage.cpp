#include "simulation/coverage.hpp"

#include <algorithm>

#include "simulation/auditor.hpp"

namespace dagward::test {
namespace {

/// The end of each minute in the stretch, but no more than its last hundred.
std::vector<Time> minutes_in(Interval stretch) {
  std::vector<Time> ends;
  for (Time end = stretch.end; end > stretch.start && ends.size() < 100; end -= 1min) ends.push_back(end);
  return ends;
}

Time round_down(Time time, Duration period) { return time - time.time_since_epoch() % period; }
Duration period_of(const Dag& dag) { return dag.schedules.at(0) == "every 1m" ? 1min : 5min; }
bool has_cursor(const Dag& dag) {
  return std::ranges::any_of(dag.tasks, [](const Task& task) { return task.extras->cursor.has_value(); });
}
bool holds(Interval stretch, Time moment) { return stretch.start < moment && moment <= stretch.end; }
bool is_covered(std::optional<SpanState> state) { return state == SpanState::Done || state == SpanState::Accepted; }

}  // namespace

std::optional<SpanState> CoverageAuditor::state_at(const std::string& dag, Time moment) const {
  for (const auto& [key, span] : store_.spans) {
    if (span.dag == dag && holds({span.start, span.end}, moment)) return span.state;
  }
  return std::nullopt;
}

bool CoverageAuditor::was_done(const std::string& dag, Time moment) const {
  return std::ranges::any_of(
      done_, [&](const auto& each) { return holds(each.second, moment) && store_.runs.at(each.first).dag == dag; });
}

bool CoverageAuditor::has_run_coming(const std::string& dag, Time moment) const {
  return std::ranges::any_of(store_.runs, [&](const auto& each) {
    const RunRecord& run = each.second;
    return run.dag == dag && run.is_for_slot && !run.ended_at && holds({run.interval_start, run.interval_end}, moment);
  });
}

const Dag* CoverageAuditor::definition_of(const std::string& dag) const {
  const auto found = store_.dags.find(dag);
  return found == store_.dags.end() || !found->second.version ? nullptr
                                                              : store_.versions.at(*found->second.version).get();
}

const Dag* CoverageAuditor::waiting_definition(const RunRecord& run) const {
  return run.parent ? &store_.definition(run.id) : definition_of(run.dag);
}

std::vector<std::string> CoverageAuditor::upstreams_of(const RunRecord& run) const {
  std::vector<std::string> ids = waiting_definition(run)->after;
  for (std::string& id : ids) {
    if (!run.parent || (store_.dags.contains(id) && !store_.dags.at(id).retired_at)) continue;
    const auto heir = std::ranges::find_if(store_.dags, [&](const auto& each) {
      return !each.second.retired_at && each.second.applied_renamed_from == id;
    });
    if (heir != store_.dags.end()) id = heir->first;
  }
  return ids;
}

std::vector<Time> CoverageAuditor::needed(const RunRecord& run, const Dag& upstream) const {
  if (!run.parent && definition_of(run.dag)->schedules.empty())
    return minutes_in({run.interval_start, run.interval_end});
  const Duration period = period_of(upstream);
  const Time last = round_down(run.interval_end, period);
  return minutes_in({std::min(round_down(run.interval_start, period), last - period), last});
}

void CoverageAuditor::check_span(const Span& span) const {
  const auto next = store_.spans.upper_bound({span.dag, span.start});
  require(next == store_.spans.end() || next->second.dag != span.dag || next->second.start > span.end ||
              (next->second.start == span.end && next->second.state != span.state),
          "spans never overlap, and neighbours in one state are one");
  if (span.state != SpanState::Done) return;
  std::vector<Time> moments = minutes_in({span.start, span.end});
  moments.push_back(span.start + 1s);
  for (const Time moment : moments)
    require(was_done(span.dag, moment), "coverage never holds a span that was not done");
}

void CoverageAuditor::check_end(const RunRecord& run, const Changes& changes) const {
  require(run.is_for_slot || run.trigger != Trigger::Schedule, "each scheduled run stands for its slot");
  require(
      run.is_for_slot || run.trigger != Trigger::Backfill || !store_.backfills.at(*run.backfill).record.params.empty(),
      "each run of a backfill without params stands for its slot");
  require(!run.is_for_slot || !run.params.contains("p") || run.params.at("p") != kOtherValue,
          "a run that overrides a param stands for no slot");
  if (!run.is_for_slot || run.interval_end > *run.ended_at + 10min) return;
  const bool is_alone = std::ranges::count(changes.runs, run.dag, &RunRecord::dag) == 1;
  // A slot that `after` still owes another run becomes a gap when its DAG gets a schedule, even in the same commit.
  const bool may_be_given_up = run.trigger == Trigger::After && definition_of(run.dag) != nullptr &&
                               !definition_of(run.dag)->schedules.empty() && !changes.versions.empty();
  for (const Time moment : minutes_in({run.interval_start, run.interval_end})) {
    const auto state = state_at(run.dag, moment);
    if (may_be_given_up && state && is_gap(*state)) continue;
    if (has_run_coming(run.dag, moment) || !is_alone) continue;
    if (run.state == RunState::Success) {
      require(state == SpanState::Done || state == SpanState::Awaited, "a success covers its interval");
    } else {
      require(state || run.trigger == Trigger::Manual, "a slot that did not succeed is a gap, unless it is covered");
    }
  }
}

void CoverageAuditor::check_start(const RunRecord& run) const {
  if (waiting_definition(run) == nullptr) return;
  for (const std::string& id : upstreams_of(run)) {
    const Dag* upstream = definition_of(id);
    if (upstream != nullptr && !upstream->schedules.empty()) {
      const auto accepted = accepted_.find(id);
      for (const Time moment : needed(run, *upstream)) {
        require(was_done(id, moment) || (accepted != accepted_.end() && accepted->second.contains(moment)),
                "no slot starts before its upstreams cover it");
      }
    } else if (upstream == nullptr || upstream->after.empty()) {
      require(store_.dags.contains(id) && store_.dags.at(id).last_success > run.interval_start,
              "no slot starts before an upstream without slots has succeeded");
    }
  }
}

// A cumulative DAG, a called DAG's cursors, an upstream that inherits its slots and a backfill downstream each give
// further reasons to wait, which this does not follow.
void CoverageAuditor::check_wait(const RunRecord& run) const {
  const Dag* dag = waiting_definition(run);
  require(dag != nullptr, "no run waits for the upstreams of a DAG that has no definition");
  const auto calls = [](const Task& task) { return !task.extras->call.empty(); };
  if (dag->cumulative == true || has_cursor(*dag) || std::ranges::any_of(dag->tasks, calls)) return;
  const auto may_lack = [&](const std::string& id) {
    const Dag* upstream = definition_of(id);
    if (upstream == nullptr || upstream->schedules.empty()) return true;
    const bool is_redone = std::ranges::any_of(store_.backfills, [&](const auto& each) {
      return each.second.record.dag == id && each.second.record.chain && !each.second.record.ended_at;
    });
    return is_redone ||
           !std::ranges::all_of(needed(run, *upstream), [&](Time moment) { return is_covered(state_at(id, moment)); });
  };
  require(std::ranges::any_of(upstreams_of(run), may_lack), "no run waits for upstreams that have covered it");
}

void CoverageAuditor::before_commit(const Changes& changes) {
  started_.clear();
  for (const RunRecord& run : changes.runs) {
    const auto earlier = store_.runs.find(run.id);
    const bool was_going = earlier != store_.runs.end() && earlier->second.started_at == run.started_at;
    const bool has_date =
        run.is_for_slot || run.parent || run.backfill || (run.trigger == Trigger::After && run.repeats_slot);
    if (has_date && run.started_at && !was_going) started_.push_back(run.id);
  }
}

void CoverageAuditor::after_commit(const Changes& changes) {
  for (const RunRecord& run : changes.runs) {
    if (!run.is_for_slot || run.state != RunState::Success) continue;
    const Dag& dag = store_.definition(run.id);
    const bool reaches_back = has_cursor(dag) ? dag.cumulative != false && !run.backfill : dag.cumulative == true;
    Interval& done = done_.try_emplace(run.id, run.interval_start, run.interval_end).first->second;
    if (reaches_back) done.start = Time::min();
  }
  for (const Span& span : changes.spans) {
    if (span.end == span.start) continue;
    check_span(span);
    if (span.state != SpanState::Accepted) continue;
    for (Time moment = span.end; moment > span.start; moment -= 1min) accepted_[span.dag].insert(moment);
  }
  for (const RunRecord& row : changes.runs) {
    if (row.ended_at && changes.renames.empty()) check_end(row, changes);
  }
  for (const MissedSlots& missed : changes.missed) {
    require(!changes.renames.empty() || state_at(missed.dag, missed.last) || has_run_coming(missed.dag, missed.last),
            "a missed slot is a gap, unless it is covered");
  }
  for (const RunId id : started_) check_start(store_.runs.at(id));
  for (const auto& [id, run] : store_.runs) {
    if (run.awaits_upstreams()) check_wait(run);
  }
}

void add_date_keys(Dice& dice, Dag& dag) {
  if (dice.percent(30)) dag.cumulative = dice.percent(50);
  if (dice.percent(20)) dag.due_after = dice.up_to(3min) + 1s;
  if (!dag.after.empty()) dag.timeout = std::min<Duration>(dag.timeout, 15min);
}

void give_slot_command(Dice& dice, engine::Engine& engine, const std::string& dag, Instant now) {
  const int roll = dice.between(1, 6);
  const Time from = now.wall - dice.up_to(12min);
  const auto definition = engine.runnable(dag);
  const bool overrides = definition && !(*definition)->params.empty() && dice.percent(50);
  const Variables params = overrides ? Variables{{"p", kOtherValue}} : Variables();
  if (roll == 1) {
    std::ignore = engine.accept_gaps(dag, {format_time(from), ""}, "operator", now);
  } else if (roll == 2) {
    std::ignore =
        engine.trigger({.dag = dag, .params = params, .slot = format_time(round_down(from, 5min))}, "operator", now);
  } else {
    const bool is_missing = dice.percent(60);
    std::ignore = engine.backfill({.dag = dag,
                                   .from = format_time(from),
                                   .to = is_missing && dice.percent(50) ? "" : format_time(from + 5min),
                                   .missing = is_missing,
                                   .parallel = dice.between(0, 2),
                                   .ignore_cursors = true,
                                   .params = params,
                                   .downstream = dice.percent(70)},
                                  "operator", now);
  }
}

std::set<std::string> dates_seen(const MemoryStore& store) {
  std::set<std::string> seen;
  for (const auto& [id, run] : store.runs) {
    if (run.reason == Reason::Upstream) seen.emplace("runs that gave up waiting");
    if (run.parent && run.reason == Reason::Upstream) seen.emplace("called runs that waited");
    if (run.backfill && !run.is_for_slot) seen.emplace("backfills that cover nothing");
    if (run.trigger == Trigger::After && run.is_for_slot) seen.emplace("runs with an upstream's interval");
    if (run.trigger == Trigger::Manual && run.is_for_slot && run.repeats_slot) seen.emplace("runs for a typed slot");
    if (run.trigger == Trigger::Schedule && !store.definition(id).after.empty() && run.started_at > run.created_at)
      seen.emplace("slots that started after a wait");
  }
  for (const auto& [id, backfill] : store.backfills) {
    if (backfill.record.chain && backfill.record.chain != id) seen.emplace("backfills downstream");
  }
  for (const auto& [key, span] : store.spans) {
    if (span.state == SpanState::Accepted) seen.emplace("accepted gaps");
  }
  return seen;
}

}  // namespace dagward::test
