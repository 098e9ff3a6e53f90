#include "engine/coverage/dag_graph.hpp"

#include <algorithm>
#include <ranges>

#include "engine/coverage/slot_math.hpp"

namespace dagward::engine {
namespace {

/// Returns how long a slot of `lead` waits at worst until all the schedules have reached it. The samples are fixed, so
/// that the answer is the same on every day, and their odd spacing meets every time of day and every season.
Duration longest_wait(const DagEntry& lead, const std::vector<const DagEntry*>& all) {
  constexpr Time kFirstSample = std::chrono::sys_days(std::chrono::year(2035) / 1 / 1);
  constexpr Duration kSpacing = std::chrono::days(37) + 5h + 13min + 7s;
  constexpr int kSamples = 24;
  Duration longest{};
  for (int sample = 0; sample < kSamples; ++sample) {
    const Time slot = lead.schedule.value().next(kFirstSample + sample * kSpacing).value_or(kFirstSample);
    for (const DagEntry* other : all)
      longest = std::max(longest, other->schedule.value().next(slot - 1us).value_or(slot) - slot);
  }
  return longest;
}

}  // namespace

std::vector<const DagEntry*> DagGraph::index() {
  followers_.clear();
  std::vector<DagPtr> definitions;
  std::set<std::string> ids;
  for (const auto& [id, dag] : dags_.all()) {
    if (!dag.definition || dag.is_retired() || dag.definition->after.empty()) continue;
    definitions.push_back(dag.definition);
    ids.insert(id);
    for (const std::string& leader : dag.definition->after) followers_[leader].push_back(&dag);
  }
  cycles_ = after_cycles(definitions);
  // A DAG that comes back from retirement has no new definition, but is new to the links.
  std::ranges::set_difference(ids, linked_, std::inserter(changed_, changed_.end()));
  linked_ = std::move(ids);
  std::vector<const DagEntry*> changed = with_downstream(std::exchange(changed_, {}));
  for (const DagEntry* dag : changed) slot_owners_.erase(dag->id());
  for (const DagEntry* dag : changed) choose_slots(*dag);
  return changed;
}

// Of several upstreams, the DAG takes the slots of the one that the others cover soonest: the daily one beside an
// hourly one, and of two daily ones the earlier.
void DagGraph::choose_slots(const DagEntry& dag) {
  if (!dag.definition || !dag.definition->schedules.empty() || is_on_cycle(dag)) return;
  std::vector<const DagEntry*> owners;
  for (const std::string& id : dag.definition->after) {
    const DagEntry* upstream = find(id);
    if (const auto inherited = slot_owners_.find(id); inherited != slot_owners_.end()) upstream = inherited->second;
    if (upstream == nullptr || !upstream->schedule) continue;
    const auto has_same_slots = [&](const DagEntry* other) {
      const Dag& one = *other->definition;
      const Dag& two = *upstream->definition;
      return one.schedules == two.schedules && one.timezone == two.timezone && one.holidays == two.holidays;
    };
    if (std::ranges::none_of(owners, has_same_slots)) owners.push_back(upstream);
  }
  if (owners.empty()) return;
  slot_owners_[dag.id()] =
      *std::ranges::min_element(owners, {}, [&](const DagEntry* each) { return longest_wait(*each, owners); });
}

const schedule::Schedule* DagGraph::slots_of(const DagEntry& dag) const {
  const auto inherited = slot_owners_.find(dag.id());
  const DagEntry& owner = dag.schedule || !dag.definition || inherited == slot_owners_.end() ? dag : *inherited->second;
  return owner.schedule ? &*owner.schedule : nullptr;
}

bool DagGraph::repeats_other_slot(const RunRecord& run) const {
  const schedule::Schedule* slots = run.repeats_slot ? slots_of(dags_.at(run.dag)) : nullptr;
  return slots != nullptr && slots->latest(run.created_at) != run.interval_end;
}

const std::vector<const DagEntry*>& DagGraph::followers_of(const std::string& dag) const {
  static const std::vector<const DagEntry*> none;
  const auto found = followers_.find(dag);
  return found == followers_.end() ? none : found->second;
}

// A walk that lists each DAG once all its followers are listed gives the wanted order backwards.
std::vector<const DagEntry*> DagGraph::with_downstream(const std::set<std::string>& ids) const {
  std::vector<const DagEntry*> order;
  std::set<const DagEntry*> seen;
  std::vector<std::pair<const DagEntry*, std::size_t>> path;
  for (const std::string& id : ids) {
    if (seen.insert(&dags_.at(id)).second) path.emplace_back(&dags_.at(id), followers_of(id).size());
    while (!path.empty()) {
      auto& [dag, followers_left] = path.back();
      if (followers_left == 0) {
        order.push_back(dag);
        path.pop_back();
      } else if (const DagEntry* next = followers_of(dag->id())[--followers_left]; seen.insert(next).second) {
        path.emplace_back(next, followers_of(next->id()).size());
      }
    }
  }
  std::ranges::reverse(order);
  return order;
}

const DagEntry* DagGraph::find(const std::string& id) const {
  const auto found = dags_.all().find(id);
  return found == dags_.all().end() ? nullptr : &found->second;
}

std::optional<std::string> DagGraph::problem_of(const DagEntry& dag) const {
  if (!dag.definition) return std::nullopt;
  if (const auto cycle = cycles_.find(dag.id()); cycle != cycles_.end())
    return "'after' forms a cycle: " + cycle->second;
  for (const std::string& id : dag.definition->after) {
    if (auto problem = dags_.problem_of_name("after", id)) return problem;
  }
  return std::nullopt;
}

Interval slots_ending_in(const schedule::Schedule& upstream, Interval interval) {
  const Time last = upstream.latest(interval.end).value_or(interval.end);
  return {upstream.latest(std::min(interval.start, last - 1s)).value_or(interval.start), last};
}

Interval needed_of_upstream(const DagEntry& dag, const schedule::Schedule& upstream, Interval interval) {
  return dag.schedule ? slots_ending_in(upstream, interval) : interval;
}

Interval slots_that_need(const DagEntry& dag, const schedule::Schedule& slots, const schedule::Schedule& upstream,
                         Interval stretch) {
  if (!dag.schedule) return whole_slots(slots, stretch);
  const Time last = last_slot_in(upstream, stretch);
  const Time before_next = upstream.next(last).value_or(last) - 1us;
  return whole_slots(
      slots, {first_slot_in(upstream, stretch) - 1us, std::max(last, slots.latest(before_next).value_or(last))});
}

}  // namespace dagward::engine
