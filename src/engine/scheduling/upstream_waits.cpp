#include "engine/scheduling/upstream_waits.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "engine/scheduling/present_deploy.hpp"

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
  const auto lack = check_.lack_of(record, *run.definition);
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
  if (const auto lack = check_.lack_of(run->record, *run->definition)) {
    file(run->record, *lack);
  } else {
    // A run may wait for days, and whoever edits the file meanwhile expects the edit to apply.
    take_present_deploy(context_, dags_, runs_, id);
    runs_.release(id);
  }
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
  // The runs of retired DAGs and the called runs may wait for this DAG although no present file has it in `after`.
  check_between({dag.id(), Time::min()}, {dag.id(), kAnySuccess});
}

std::string UpstreamWaits::explain_giving_up(const RunRecord& run, const Dag& definition) const {
  const auto lack = check_.lack_of(run, definition);
  if (!lack) return "";
  std::string text = check_.describe(*lack);
  if (const std::string mend = check_.command_for(*lack); !mend.empty()) {
    text += "; to mend that: " + mend;
    // A backfill downstream makes new runs only for slots.
    if (!mend.ends_with("--downstream") || !run.is_for_slot) text += fmt::format(" && dagward retry {}", run.id);
  }
  return text;
}

std::optional<StoredRun> UpstreamWaits::time_out_one() {
  while (const auto id = deadlines_.take_due(context_.now.steady)) {
    check(*id);
    if (!places_.contains(*id)) continue;
    const Run& run = runs_.at(*id);
    const std::string cause = fmt::format("it waited for {}, and {}", format_duration(run.definition->timeout),
                                          explain_giving_up(run.record, *run.definition));
    forget(*id);
    return runs_.abandon(*id, Reason::Upstream, cause);
  }
  return std::nullopt;
}

}  // namespace dagward::engine
