#include "dispatcher.hpp"

#include <algorithm>

namespace dagward::engine {

std::int64_t capacity_of(const std::string& resource, const Limits& limits) {
  if (resource == kMemory) return limits.memory_budget;
  const auto pool = limits.pools.find(resource);
  return pool == limits.pools.end() ? 0 : pool->second;
}

void Dispatcher::set_limit(Share& share, int limit) {
  share.limit_ = limit;
  requeue(share);
}

void Dispatcher::add_ready(Share& share, TaskKey task, const Demand& demand) {
  Line& line = share.lines_.try_emplace(demand, Line{&share, demand}).first->second;
  unlist(line);
  line.tasks.insert(task);
  if (demand.cleans_up) cleanups_.emplace(task, &line);
  ++ready_;
  list(line);
}

bool Dispatcher::remove_ready(Share& share, TaskKey task, const Demand& demand) {
  const auto found = share.lines_.find(demand);
  if (found == share.lines_.end() || !found->second.tasks.contains(task)) return false;
  Line& line = found->second;
  unlist(line);
  line.tasks.erase(task);
  cleanups_.erase(task);
  --ready_;
  if (line.tasks.empty()) {
    stop_waiting(line);
    give_back(line);
    share.lines_.erase(found);
    requeue(share);
  } else {
    list(line);
  }
  return true;
}

void Dispatcher::add_running(Share& share, const Demand& demand) {
  ++running_;
  ++share.running_;
  for (const Stake& stake : demand.stakes) resources_[stake.resource].used += stake.size;
  requeue(share);
}

void Dispatcher::remove_running(Share& share, const Demand& demand) {
  --running_;
  --share.running_;
  for (const Stake& stake : demand.stakes) resources_[stake.resource].used -= stake.size;
  requeue(share);
}

std::optional<TaskKey> Dispatcher::take_next(const Limits& limits) {
  if (running_ >= limits.workers) return std::nullopt;
  if (!limits.start_tasks) return limits.start_cleanups ? take_cleanup(limits) : std::nullopt;
  while (Line* line = next_line(limits)) {
    const bool has_waited = line->waits.has_value();
    unlist(*line);
    stop_waiting(*line);
    // A DAG that is at its limit must not keep a pool's slots idle.
    const bool has_room = line->share->has_room();
    const bool starts = has_room && reserve_or_wait(*line, has_waited, limits);
    if (starts || !has_room) give_back(*line);
    list(*line);
    if (!starts) continue;
    const TaskKey task = *line->tasks.begin();
    remove_ready(*line->share, task, line->demand);
    return task;
  }
  return std::nullopt;
}

std::optional<TaskKey> Dispatcher::take_cleanup(const Limits& limits) {
  if (cleanups_.empty()) return std::nullopt;
  // The tasks that are held cannot use the slots that are set aside for them, and must not keep a clean-up from those.
  while (!contended_.empty()) {
    Line& line = *resources_.at(*contended_.begin()).waiting.begin()->second;
    stop_waiting(line);
    give_back(line);
    list(line);
  }
  const auto is_free = [&](const Stake& stake) { return !resources_.contains(stake.resource) || fits(stake, limits); };
  const auto found = std::ranges::find_if(cleanups_, [&](const auto& each) {
    return each.second->share->has_room() && std::ranges::all_of(each.second->demand.stakes, is_free);
  });
  if (found == cleanups_.end()) return std::nullopt;
  const auto [task, line] = *found;
  remove_ready(*line->share, task, line->demand);
  return task;
}

Dispatcher::Line* Dispatcher::next_line(const Limits& limits) const {
  Line* best = turns_.empty() ? nullptr : turns_.begin()->second->open_.begin()->second;
  const auto standing = [](const Line& line) { return std::pair(-line.demand.priority, line.share->running_); };
  for (const std::string& name : contended_) {
    Line* first = resources_.at(name).waiting.begin()->second;
    if (!fits(first->demand.stakes[first->reserved], limits)) continue;
    if (best == nullptr || standing(*first) <= standing(*best)) best = first;
  }
  return best;
}

// A claim that can never be met is let through to fail at its start, rather than block the others for ever.
bool Dispatcher::fits(const Stake& stake, const Limits& limits) const {
  const std::int64_t capacity = capacity_of(stake.resource, limits);
  return stake.size > capacity || resources_.at(stake.resource).used + stake.size <= capacity;
}

bool Dispatcher::reserve_or_wait(Line& line, bool has_waited, const Limits& limits) {
  const std::vector<Stake>& stakes = line.demand.stakes;
  if (std::ranges::any_of(stakes, [&](const Stake& stake) { return stake.size > capacity_of(stake.resource, limits); }))
    return true;
  for (; line.reserved < stakes.size(); ++line.reserved) {
    const Stake& stake = stakes[line.reserved];
    Resource& resource = resources_[stake.resource];
    const Turn turn{-line.demand.priority, 0, ++ticket_};
    const bool is_next =
        std::exchange(has_waited, false) || resource.waiting.empty() || turn < resource.waiting.begin()->first;
    if (!is_next || !fits(stake, limits)) {
      resource.waiting.emplace(line.waits.emplace(turn), &line);
      contended_.insert(stake.resource);
      return false;
    }
    resource.used += stake.size;
  }
  return true;
}

void Dispatcher::stop_waiting(Line& line) {
  const auto turn = std::exchange(line.waits, std::nullopt);
  if (!turn) return;
  const std::string& name = line.demand.stakes[line.reserved].resource;
  auto& waiting = resources_.at(name).waiting;
  waiting.erase(*turn);
  if (waiting.empty()) contended_.erase(name);
}

void Dispatcher::give_back(Line& line) {
  for (const Stake& stake : std::span(line.demand.stakes).first(std::exchange(line.reserved, 0)))
    resources_.at(stake.resource).used -= stake.size;
}

void Dispatcher::unlist(Line& line) {
  if (!line.tasks.empty()) line.share->open_.erase(line.rank());
}

void Dispatcher::list(Line& line) {
  if (!line.waits) line.share->open_.emplace(line.rank(), &line);
  requeue(*line.share);
}

void Dispatcher::requeue(Share& share) {
  const bool could_start = !share.open_.empty() && share.has_room();
  const int urgency = could_start ? std::get<0>(share.open_.begin()->first) : 0;
  if (could_start && share.turn_ && *share.turn_ == Turn(urgency, share.running_, std::get<2>(*share.turn_))) return;
  if (const auto turn = std::exchange(share.turn_, std::nullopt)) turns_.erase(*turn);
  if (could_start) turns_.emplace(share.turn_.emplace(urgency, share.running_, ++ticket_), &share);
}

PoolUse Dispatcher::use_of(const std::string& resource, const Limits& limits) const {
  PoolUse use{resource, capacity_of(resource, limits)};
  const auto found = resources_.find(resource);
  if (found == resources_.end()) return use;
  use.used = found->second.used;
  for (const auto& [turn, line] : found->second.waiting) use.waiting += std::ssize(line->tasks);
  return use;
}

std::optional<TaskKey> Dispatcher::first_waiting(const std::string& resource) const {
  if (!contended_.contains(resource)) return std::nullopt;
  return *resources_.at(resource).waiting.begin()->second->tasks.begin();
}

}  // namespace dagward::engine
