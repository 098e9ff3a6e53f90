#include "engine/run/dispatcher.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace dagward::engine {

std::int64_t capacity_of(const std::string& resource, const Limits& limits) {
  if (resource == kMemory) return limits.memory_budget;
  if (resource == kPods) return limits.max_pods;
  const auto pool = limits.pools.find(resource);
  return pool == limits.pools.end() ? 0 : pool->second;
}

namespace {

bool is_impossible(const Demand& demand, const Limits& limits) {
  return std::ranges::any_of(demand.claims,
                             [&](const Claim& claim) { return claim.size > capacity_of(claim.resource, limits); });
}

}  // namespace

void Dispatcher::set_limit(DagQueues& dag, int limit) {
  dag.limit_ = limit;
  requeue(dag);
}

void Dispatcher::add_ready(DagQueues& dag, TaskKey task, const Demand& demand) {
  Queue& queue = dag.queues_.try_emplace(demand, Queue{&dag, demand}).first->second;
  unlist(queue);
  queue.tasks.insert(task);
  if (demand.cleans_up) cleanups_.emplace(task, &queue);
  ++ready_;
  list(queue);
}

bool Dispatcher::remove_ready(DagQueues& dag, TaskKey task, const Demand& demand) {
  const auto found = dag.queues_.find(demand);
  if (found == dag.queues_.end() || !found->second.tasks.contains(task)) return false;
  Queue& queue = found->second;
  unlist(queue);
  queue.tasks.erase(task);
  cleanups_.erase(task);
  --ready_;
  if (queue.tasks.empty()) {
    stop_waiting(queue);
    give_back(queue);
    dag.queues_.erase(found);
    requeue(dag);
  } else {
    list(queue);
  }
  return true;
}

void Dispatcher::add_running(DagQueues& dag, const Demand& demand) {
  ++running_;
  busy_workers_ += demand.needs_worker ? 1 : 0;
  ++dag.running_;
  for (const Claim& claim : demand.claims) resources_[claim.resource].used += claim.size;
  requeue(dag);
}

void Dispatcher::remove_running(DagQueues& dag, const Demand& demand) {
  --running_;
  busy_workers_ -= demand.needs_worker ? 1 : 0;
  --dag.running_;
  for (const Claim& claim : demand.claims) resources_[claim.resource].used -= claim.size;
  requeue(dag);
}

std::optional<TaskKey> Dispatcher::take_next(const Limits& limits) {
  if (!limits.start_tasks) return limits.start_cleanups ? take_cleanup(limits) : std::nullopt;
  while (Queue* queue = next_queue(limits)) {
    const bool has_waited = queue->waits.has_value();
    unlist(*queue);
    stop_waiting(*queue);
    // A DAG that is at its limit must not keep a pool's slots idle.
    const bool has_room = queue->dag->has_room();
    const bool starts = has_room && reserve_or_wait(*queue, has_waited, limits);
    if (starts || !has_room) give_back(*queue);
    list(*queue);
    if (!starts) continue;
    const TaskKey task = *queue->tasks.begin();
    remove_ready(*queue->dag, task, queue->demand);
    return task;
  }
  return std::nullopt;
}

std::optional<TaskKey> Dispatcher::take_cleanup(const Limits& limits) {
  if (cleanups_.empty()) return std::nullopt;
  // The tasks that may not start now cannot use the slots that are set aside for them, so those are freed for
  // clean-ups.
  while (!contended_.empty()) {
    Queue& queue = *resources_.at(*contended_.begin()).waiting.begin()->second;
    stop_waiting(queue);
    give_back(queue);
    list(queue);
  }
  const auto is_free = [&](const Claim& claim) { return !resources_.contains(claim.resource) || fits(claim, limits); };
  const auto found = std::ranges::find_if(cleanups_, [&](const auto& each) {
    return each.second->dag->has_room() && has_worker_for(each.second->demand, limits) &&
           std::ranges::all_of(each.second->demand.claims, is_free);
  });
  if (found == cleanups_.end()) return std::nullopt;
  const auto [task, queue] = *found;
  remove_ready(*queue->dag, task, queue->demand);
  return task;
}

Dispatcher::Queue* Dispatcher::next_queue(const Limits& limits) const {
  Queue* best = nullptr;
  const auto standing = [](const Queue& queue) { return std::pair(-queue.demand.priority, queue.dag->running_); };
  const auto consider = [&](Queue* queue) {
    if (has_worker_for(queue->demand, limits) && (best == nullptr || standing(*queue) <= standing(*best))) best = queue;
  };
  for (const Turns* turns : {&turns_.without, &turns_.with}) {
    if (!turns->empty()) consider(turns->begin()->second->open.begin()->second);
  }
  for (const std::string& name : contended_) {
    Queue* first = resources_.at(name).waiting.begin()->second;
    if (fits(first->demand.claims[first->reserved], limits)) consider(first);
  }
  return best;
}

// A claim that can never be met is let through to fail at its start, rather than block the others for ever.
bool Dispatcher::fits(const Claim& claim, const Limits& limits) const {
  const std::int64_t capacity = capacity_of(claim.resource, limits);
  return claim.size > capacity || resources_.at(claim.resource).used + claim.size <= capacity;
}

bool Dispatcher::reserve_or_wait(Queue& queue, bool has_waited, const Limits& limits) {
  const std::vector<Claim>& claims = queue.demand.claims;
  if (is_impossible(queue.demand, limits)) return true;
  for (; queue.reserved < claims.size(); ++queue.reserved) {
    const Claim& claim = claims[queue.reserved];
    Resource& resource = resources_[claim.resource];
    const Turn turn{-queue.demand.priority, 0, ++ticket_};
    const bool is_next =
        std::exchange(has_waited, false) || resource.waiting.empty() || turn < resource.waiting.begin()->first;
    if (!is_next || !fits(claim, limits)) {
      start_waiting(queue, turn);
      return false;
    }
    resource.used += claim.size;
  }
  return true;
}

void Dispatcher::start_waiting(Queue& queue, Turn turn) {
  const std::string& name = queue.demand.claims[queue.reserved].resource;
  resources_[name].waiting.emplace(queue.waits.emplace(turn), &queue);
  contended_.insert(name);
}

void Dispatcher::stop_waiting(Queue& queue) {
  const auto turn = std::exchange(queue.waits, std::nullopt);
  if (!turn) return;
  const std::string& name = queue.demand.claims[queue.reserved].resource;
  auto& waiting = resources_.at(name).waiting;
  waiting.erase(*turn);
  if (waiting.empty()) contended_.erase(name);
}

void Dispatcher::give_back(Queue& queue) {
  for (const Claim& claim : std::span(queue.demand.claims).first(std::exchange(queue.reserved, 0)))
    resources_.at(claim.resource).used -= claim.size;
}

void Dispatcher::unlist(Queue& queue) {
  if (!queue.tasks.empty()) queue.dag->open_.of(queue.demand).open.erase(queue.rank());
}

void Dispatcher::list(Queue& queue) {
  if (!queue.waits) queue.dag->open_.of(queue.demand).open.emplace(queue.rank(), &queue);
  requeue(*queue.dag);
}

void Dispatcher::requeue(DagQueues& dag) {
  requeue(dag, dag.open_.with, turns_.with);
  requeue(dag, dag.open_.without, turns_.without);
}

void Dispatcher::requeue(const DagQueues& dag, OpenQueues& queues, Turns& turns) {
  const bool could_start = !queues.open.empty() && dag.has_room();
  const int urgency = could_start ? std::get<0>(queues.open.begin()->first) : 0;
  if (could_start && queues.turn && *queues.turn == Turn(urgency, dag.running_, std::get<2>(*queues.turn))) return;
  if (const auto turn = std::exchange(queues.turn, std::nullopt)) turns.erase(*turn);
  if (could_start) turns.emplace(queues.turn.emplace(urgency, dag.running_, ++ticket_), &queues);
}

// The waits for a worker come last, since a queue that begins to wait for a claim may give its DAG a new turn.
std::vector<WaitingTask> Dispatcher::waiting_order() const {
  std::vector<WaitingTask> order;
  const auto add = [&](const Queue& queue, std::optional<std::size_t> claim) {
    order.push_back({queue.tasks.begin()->run, queue.tasks.begin()->task, claim});
  };
  for (const std::string& name : contended_) {
    for (const auto& [turn, queue] : resources_.at(name).waiting) add(*queue, queue->reserved);
  }
  for (const Turns* turns : {&turns_.without, &turns_.with}) {
    for (const auto& [turn, queues] : *turns) add(*queues->open.begin()->second, std::nullopt);
  }
  return order;
}

void Dispatcher::put_last(DagQueues& dag, const Demand& demand, std::optional<std::size_t> claim,
                          const Limits& limits) {
  const auto found = dag.queues_.find(demand);
  if (found == dag.queues_.end() || found->second.waits) return;
  Queue& queue = found->second;
  if (!claim) {
    if (const auto turn = std::exchange(dag.open_.of(demand).turn, std::nullopt)) turns_.of(demand).erase(*turn);
  } else if (*claim < demand.claims.size() && !is_impossible(demand, limits)) {
    unlist(queue);
    for (; queue.reserved < *claim; ++queue.reserved)
      resources_[demand.claims[queue.reserved].resource].used += demand.claims[queue.reserved].size;
    start_waiting(queue, {-demand.priority, 0, ++ticket_});
  }
  requeue(dag);
}

PoolUse Dispatcher::use_of(const std::string& resource, const Limits& limits) const {
  PoolUse use{resource, capacity_of(resource, limits)};
  const auto found = resources_.find(resource);
  if (found == resources_.end()) return use;
  use.used = found->second.used;
  for (const auto& [turn, queue] : found->second.waiting) use.waiting += std::ssize(queue->tasks);
  return use;
}

std::optional<TaskKey> Dispatcher::first_waiting(const std::string& resource) const {
  if (!contended_.contains(resource)) return std::nullopt;
  return *resources_.at(resource).waiting.begin()->second->tasks.begin();
}

}  // namespace dagward::engine
