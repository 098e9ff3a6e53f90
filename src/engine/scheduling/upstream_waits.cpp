#include "engine/scheduling/upstream_waits.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/definition/params.hpp"
#include "dagward/model/text.hpp"
#include "engine/graph/instances.hpp"

namespace dagward::engine {
namespace {

/// The runs that lack a success of an upstream without slots are filed under this time, which no slot has.
constexpr Time kAnySuccess = Time::max();

}  // namespace

void UpstreamWaits::file(const RunRecord& run, const Lack& lack) {
  const Place place{lack.upstream, lack.is_of_slots ? lack.stretch.end : kAnySuccess};
  places_[run.id] = place;
  by_place_.emplace(place, run.id);
  deadlines_.set(run.id, run.deadline.value().steady);
}

void UpstreamWaits::forget(RunId run) {
  if (const auto place = places_.extract(run)) by_place_.erase({place.mapped(), run});
  deadlines_.clear(run);
}

bool UpstreamWaits::hold_if_lacking(const Run& run) {
  const RunRecord& record = run.record;
  const auto lack = record.is_for_slot ? check_.lack_of(*run.dag, interval_of(record)) : std::nullopt;
  if (!lack) return false;
  runs_.hold(record.id);
  file(record, *lack);
  context_.batch.log(Notice::Level::Info,
                     fmt::format("run {} of {}: waits, as {}", record.id, record.dag, check_.describe(*lack)));
  return true;
}

// A run that has been cancelled stays filed until its end is handled, and no longer waits meanwhile.
void UpstreamWaits::check(RunId id) {
  forget(id);
  const Run* run = runs_.find(id);
  if (run == nullptr || !run->record.awaits_upstreams()) return;
  if (const auto lack = check_.lack_of(*run->dag, interval_of(run->record))) {
    file(run->record, *lack);
  } else {
    take_present_file(*run);
    runs_.release(id);
  }
}

// A run may wait for days, and whoever edits the file meanwhile expects the edit to apply. A run that has any result
// already, or that no longer fits the file, keeps its own version whole.
void UpstreamWaits::take_present_file(const Run& run) {
  const DagEntry& dag = *run.dag;
  const auto is_untouched = [](const ActiveTask& task) { return task.record.state == TaskState::Pending; };
  if (!dag.definition || run.record.version == dag.record.version || run.record.started_at ||
      !std::ranges::all_of(run.tasks, is_untouched))
    return;
  Variables chosen = run.record.params;
  for (const Param& param : run.definition->params) {
    if (chosen.contains(param.name) && chosen.at(param.name) == param.fallback) chosen.erase(param.name);
  }
  auto params = resolve_params(*dag.definition, chosen);
  if (!params || (run.record.backfill && has_cursors(*dag.definition) && !has_cursors(*run.definition))) return;

  StoredRun remade = runs_.remove(run.record.id);
  for (const TaskRecord& task : std::exchange(remade.tasks, {})) context_.batch.drop({task.run, task.index});
  remade.definition = dag.definition;
  remade.record.version = dag.record.version.value();
  remade.record.params = std::move(*params);
  add_records(remade, 0);
  for (const TaskRecord& task : remade.tasks) context_.batch.save(task);
  runs_.add(std::move(remade));
}

// Runs that are set free together start in the order of their slots.
void UpstreamWaits::check_between(const Place& first, const Place& last) {
  std::set<std::pair<Time, RunId>> found;
  for (auto each = by_place_.lower_bound({first, 0}); each != by_place_.end() && each->first <= last; ++each) {
    if (const Run* run = runs_.find(each->second)) found.emplace(run->record.interval_end, each->second);
  }
  for (const auto& [slot, id] : found) check(id);
}

void UpstreamWaits::note_coverage(const CoverageChanged& change) {
  check_between({change.dag, change.within.start + 1us}, {change.dag, change.within.end});
}

void UpstreamWaits::note_success(const std::string& dag) { check_between({dag, kAnySuccess}, {dag, kAnySuccess}); }

void UpstreamWaits::check_all(const DagEntry& dag) {
  for (const auto& [slot, id] : std::set(runs_.of_dag(dag.id()).waiting)) check(id);
}

std::optional<StoredRun> UpstreamWaits::time_out_one() {
  while (const auto id = deadlines_.take_due(context_.now.steady)) {
    check(*id);
    if (!places_.contains(*id)) continue;
    const Run& run = runs_.at(*id);
    const Lack lack = check_.lack_of(*run.dag, interval_of(run.record)).value();
    std::string cause =
        fmt::format("it waited for {}, and {}", format_duration(run.definition->timeout), check_.describe(lack));
    if (const std::string mend = check_.command_for(lack); !mend.empty()) {
      cause += "; to mend that: " + mend;
      if (!mend.ends_with("--downstream")) cause += fmt::format(" && dagward retry {}", *id);
    }
    forget(*id);
    return runs_.abandon(*id, Reason::Upstream, cause);
  }
  return std::nullopt;
}

}  // namespace dagward::engine
