#include "simulation/auditor.hpp"

#include <algorithm>

#include "simulation/dice.hpp"

namespace dagward::test {

void require(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(std::string("this does not hold: ") + claim);
}

void Auditor::before_commit(const Changes& changes) {
  const auto is_retried = [&](RunId run) {
    return std::ranges::any_of(changes.actions, [&](const Action& action) {
      return (action.verb == "retry" || action.verb == "mark") && first_caller(*action.run) == first_caller(run);
    });
  };
  newly_running_.clear();
  new_runs_.clear();
  first_started_.clear();
  for (const RunRecord& run : changes.runs) {
    const auto old = store_.runs.find(run.id);
    const auto state = old == store_.runs.end() ? RunState::Queued : old->second.state;
    require(!has_ended(state) || is_retried(run.id), "a run's final state is final");
    if (old == store_.runs.end()) new_runs_.push_back(run.id);
    if (run.since && (old == store_.runs.end() || !old->second.since)) first_started_.push_back(run.id);
    if (run.state == RunState::Running && state != RunState::Running) newly_running_.push_back(run.id);
  }
  newly_ended_.clear();
  newly_approved_.clear();
  for (const TaskRecord& task : changes.tasks) {
    const auto old = store_.tasks.find({task.run, task.index});
    if (old != store_.tasks.end() && !has_ended(old->second.state) && has_ended(task.state))
      newly_ended_.push_back(old->first);
    if (task.approved && (old == store_.tasks.end() || !old->second.approved))
      newly_approved_.push_back({task.run, task.index});
    const bool was_final =
        old != store_.tasks.end() && has_ended(old->second.state) && (!old->second.part_of || old->second.place);
    require(!was_final || old->second.state == task.state || is_retried(task.run), "a task's final state is final");
  }
  new_attempts_.clear();
  for (const AttemptRecord& attempt : changes.attempts) {
    const auto old = store_.attempts.find(attempt.key());
    require(old == store_.attempts.end() || !has_ended(old->second.state), "an attempt's final state is final");
    if (old == store_.attempts.end()) new_attempts_.push_back(attempt.key());
  }
  dags_before_ = store_.dags;
}

void Auditor::after_commit(const Changes& changes, const engine::Limits& limits) {
  check_task_limits(limits);
  check_run_limits();
  check_nothing_idles(limits);
  check_approvals(changes);
  check_backfills(changes);
  check_after(changes);
  check_retries(changes);
  check_calls(changes);
  for (const AttemptKey key : new_attempts_) serial_at_start_[key] = changes.counters.last_serial;
  for (const RunRecord& run : changes.runs) check_verdict(run);
  for (const AttemptRecord& attempt : changes.attempts) check_attempt(attempt);
  for (const CursorChange& change : changes.cursor_changes) check_cursor(change);
  check_incidents(changes);
  check_schedules_off(limits);
  for (const DagRecord& dag : changes.dags) {
    const auto before = dags_before_.find(dag.id);
    if (before == dags_before_.end()) continue;
    require(dag.slot_mark >= before->second.slot_mark, "the slot mark never moves back");
    if (dag.version && dag.version == before->second.version && changes.renames.empty())
      check_slots(dag, before->second.slot_mark);
  }
  check_since(changes);
}

const Task& Auditor::spec(TaskKey task) const {
  return store_.definition(task.run).tasks[store_.tasks.at(task).part_of.value_or(task.task)];
}

DagPtr Auditor::present_definition(RunId run) const {
  const auto version = store_.dags.at(store_.runs.at(run).dag).version;
  return version ? store_.versions.at(*version) : nullptr;
}

std::vector<const TaskRecord*> Auditor::members(TaskKey task) const {
  std::vector<const TaskRecord*> found;
  for (auto row = store_.tasks.lower_bound({task.run}); row != store_.tasks.end() && row->first.run == task.run;
       ++row) {
    if (row->second.part_of == task.task && row->second.place) found.push_back(&row->second);
  }
  std::ranges::sort(found, {}, &TaskRecord::place);
  if (found.empty()) found.push_back(&store_.tasks.at(task));
  return found;
}

std::vector<const TaskRecord*> Auditor::linked(const TaskRecord& record, TaskIndex other) const {
  std::vector<const TaskRecord*> found = members({record.run, other});
  const bool is_by_item =
      spec({record.run, record.index}).each == other || spec({record.run, other}).each == record.spec();
  if (is_by_item && record.part_of) {
    std::erase_if(found, [&](const TaskRecord* each) { return each->values != record.values; });
    require(found.size() == 1, "a task with 'each' has exactly the instances of its source");
  }
  return found;
}

std::vector<const TaskRecord*> Auditor::needed(TaskKey task) const {
  std::vector<const TaskRecord*> found;
  for (const TaskIndex need : spec(task).needs)
    std::ranges::copy(linked(store_.tasks.at(task), need), std::back_inserter(found));
  return found;
}

bool Auditor::is_failure(TaskKey task) const {
  const TaskRecord& record = store_.tasks.at(task);
  const bool allowed = spec(task).allow_failure && record.reason != Reason::RunTimeout;
  return record.state == TaskState::UpstreamFailed || (record.state == TaskState::Failed && !allowed);
}

void Auditor::check_verdict(const RunRecord& run) const {
  if (run.state == RunState::Success || run.state == RunState::Skipped) check_work_was_done(run);
  if (!has_ended(run.state)) return;
  for (const TaskRecord& task : store_.run(run.id).tasks) {
    require(has_ended(task.state), "a run ends only with all its tasks");
    if (task.part_of && !task.place) continue;
    require(run.state == RunState::Failed || !is_failure({run.id, task.index}), "any failed task fails the run");
    require(run.state == RunState::Failed || run.state == RunState::Cancelled || task.state != TaskState::Cancelled,
            "a run that was cut short says so");
  }
}

void Auditor::check_attempt(const AttemptRecord& attempt) const {
  if (!has_ended(attempt.state)) return;
  require(!alive_.contains({attempt.run, attempt.task}), "an attempt ends only once its process has");
  const auto outcome = outcomes_.find(attempt.key());
  const bool expects_rows = !spec({attempt.run, attempt.task}).extras->expect.empty();
  const bool did_the_work = outcome != outcomes_.end() && outcome->second.exit_code == 0 &&
                            (!expects_rows || outcome->second.outputs.at("rows") != "0");
  require((attempt.state == TaskState::Success) == did_the_work, "an attempt is green exactly if its work got done");
}

void Auditor::process_started(const Launch& launch) {
  const AttemptKey key = launch.key;
  require(store_.attempts.contains(key), "nothing starts before it is committed");
  require(started_.insert(key).second, "no attempt runs twice");
  require(alive_.insert({key.run, key.task}).second, "no task has two live attempts");
  const Task& spec = this->spec({key.run, key.task});
  const TaskRecord& record = store_.tasks.at({key.run, key.task});
  int failures = 0;
  for (int number = record.earlier_attempts + 1; number < key.number; ++number) {
    const AttemptRecord& earlier = store_.attempts.at({key.run, key.task, number});
    require(earlier.exit_code != kFatalCode, "nothing follows a fatal exit code");
    failures += spec.poll && earlier.reason == Reason::Exit ? 0 : 1;
  }
  require(spec.has_command(), "a join or a call starts no process");
  require(failures <= spec.retries, "a task has no more attempts than its retries allow");
  check_values(launch);
  check_since_given(launch);
  check_start_after_change(launch);
  bool any_failed = false;
  bool any_skipped = false;
  bool any_cancelled = false;
  for (const TaskRecord* need : needed({key.run, key.task})) {
    require(has_ended(need->state), "no task starts before its needs have ended");
    any_failed = any_failed || is_failure({key.run, need->index});
    any_skipped = any_skipped || need->state == TaskState::Skipped;
    any_cancelled = any_cancelled || need->state == TaskState::Cancelled;
  }
  if (spec.when == When::Success) require(!any_failed && !any_skipped && !any_cancelled, "'when: success' is met");
  if (spec.when == When::NoFailure) require(!any_failed && !any_cancelled, "'when: no_failure' is met");
  if (spec.when == When::Failure) require(any_failed, "'when: failure' is met");
}

void Auditor::process_checkpointed(AttemptKey key, const std::string& value) {
  checkpoints_.emplace(key.run, value);
  shards_of_value_[value] = spec({key.run, key.task}).shards;
}

void Auditor::process_ended(const Outcome& outcome) {
  if (outcome.outputs.contains("cursor"))
    shards_of_value_[outcome.outputs.at("cursor")] = spec({outcome.key.run, outcome.key.task}).shards;
  alive_.erase({outcome.key.run, outcome.key.task});
  outcomes_[outcome.key] = outcome;
}

void Auditor::check_cursor(const CursorChange& change) const {
  if (!change.run) return;
  require(!has_cursors_withheld(*change.run), "a backfill moves no cursor");
  const auto tasks = store_.run(*change.run).tasks;
  const auto task = std::ranges::find(tasks, change.name, &TaskRecord::cursor_name);
  // A mark later in the same batch may have reopened the task, and its row then tells nothing of this write.
  const auto is_later_mark = [&](const Action& action) {
    const bool reopens = action.verb == "mark" || (action.verb == "retry" && action.run != change.run);
    return reopens && first_caller(*action.run) == first_caller(*change.run) && action.id > change.revision;
  };
  if (task == tasks.end() && std::ranges::any_of(store_.actions, is_later_mark)) return;
  require(task != tasks.end(), "only its own task moves a cursor");
  if (change.source == CursorSource::Rollback) {
    const auto attempts = store_.run(*change.run).attempts;
    require(std::ranges::count(attempts, Reason::Expectation, &AttemptRecord::reason) > 0,
            "only an attempt whose word is no good is rolled back");
    return;
  }
  if (change.source == CursorSource::Checkpoint) {
    require(checkpoints_.contains({*change.run, change.value.value()}), "a checkpoint is one that a task reported");
    return;
  }
  require(may_pass_data(*task), "no cursor passes data that is not loaded");
  const std::int64_t read_at = serial_at_start_.at({task->run, task->index, task->attempts});
  for (const CursorChange& other : store_.cursor_changes) {
    const bool came_between = other.revision > read_at && other.revision < change.revision;
    require(!came_between || other.dag != change.dag || other.name != change.name || other.run == change.run,
            "no run overwrites a cursor that another has moved");
  }
}

void Auditor::check_slots(const DagRecord& dag, Time earlier_mark) const {
  const auto& rules = store_.versions.at(dag.version.value())->schedules;
  if (rules.empty()) return;
  const Duration period = rules.front() == "every 1m" ? 1min : 5min;
  // At the end, days pass in one step.
  earlier_mark = std::max(earlier_mark, dag.slot_mark - 2h);
  for (Time slot = Time(earlier_mark.time_since_epoch() / period * period) + period; slot <= dag.slot_mark;
       slot += period) {
    const auto runs = std::ranges::count_if(store_.runs, [&](const auto& run) {
      return run.second.scheduled_by == dag.id && run.second.interval_end == slot;
    });
    const auto misses = std::ranges::count_if(store_.missed, [&](const auto& range) {
      return range.second.dag == dag.id && range.second.first <= slot && slot <= range.second.last;
    });
    const bool may_have_passed = were_schedules_off_ && dag.rescheduled_at >= slot;
    require(runs + misses == 1 || (runs + misses == 0 && may_have_passed),
            "each slot runs once, or is recorded as missed, unless schedules were off");
  }
}

void Auditor::check_schedules_off(const engine::Limits& limits) const {
  if (limits.follows_schedules) {
    for (const auto& [key, span] : store_.spans) {
      const auto version = span.state == SpanState::Awaited ? store_.dags.at(span.dag).version : std::nullopt;
      require(!version || store_.versions.at(*version)->schedules.empty(),
              "the slots that passed while schedules were off are gaps once they are on");
    }
    return;
  }
  for (const RunId id : new_runs_) {
    const Trigger trigger = store_.runs.at(id).trigger;
    require(trigger == Trigger::Manual || trigger == Trigger::Backfill || trigger == Trigger::Call,
            "nothing starts by itself while schedules are off");
  }
  for (const auto& [id, incident] : store_.incidents) {
    using enum IncidentKind;
    const IncidentKind kind = incident.kind;
    require(incident.resolved_at || (kind != Stale && kind != Missed && kind != Late && kind != Frozen),
            "no incident is about runs that do not come while schedules are off");
  }
}

void Auditor::check_incidents(const Changes& changes) const {
  std::set<IncidentKey> open;
  for (const auto& [id, incident] : store_.incidents) {
    require(incident.resolved_at || open.insert(incident.key()).second, "one incident is open for a key");
    require(incident.resolved_at || incident.due || (incident.told && !traits_of(incident.kind).has_reminders),
            "no open incident is quiet for ever");
  }
  for (const TaskKey task : newly_ended_) {
    if (store_.tasks.at(task).state != TaskState::Failed || !is_failure(task) || store_.tasks.at(task).instances > 0)
      continue;
    // The failure of a called run is its caller's.
    if (store_.runs.at(task.run).parent) continue;
    // A newer run's success may have resolved it again within the batch.
    const auto takes_failure = [&](IncidentKind kind) {
      return std::ranges::count(changes.incidents, kind, &Incident::kind) > 0 ||
             open.contains({store_.runs.at(task.run).dag, kind});
    };
    require(takes_failure(IncidentKind::Failed) || takes_failure(IncidentKind::Flapping),
            "a failure and its incident share a commit");
  }
}

void Auditor::message_delivered(const Message& message) {
  require(store_.incidents.contains(message.alert.id), "nothing is sent before it is committed");
  if (message.id <= last_delivered_) return;
  last_delivered_ = message.id;
  if (message.channel == "pager") return note_page(message.alert);
  std::vector<AlertEvent>& events = events_[message.alert.id];
  require(events.empty() == (message.alert.event == AlertEvent::Opened), "an incident opens once, and first");
  require(events.empty() || events.back() != AlertEvent::Resolved, "nothing follows an incident's end");
  events.push_back(message.alert.event);
}

void Auditor::note_page(const Alert& alert) {
  if (!alert.group) return;
  if (alert.event == AlertEvent::Resolved) {
    require(open_pages_.erase(alert.group->id) > 0, "only an open page is resolved");
  } else {
    const bool is_new = open_pages_.insert(alert.group->id).second;
    require(!is_new || alert.event <= AlertEvent::Updated, "a list or a reminder has a page to go to");
  }
}

void Auditor::check_pages() const {
  std::set<GroupId> needed;
  for (const auto& [id, incident] : store_.incidents) {
    if (incident.resolved_at || incident.groups.empty()) continue;
    require(!incident.groups.back().channels.empty(), "an open failure is on the page of its latest cause");
    needed.insert(incident.groups.back().group);
  }
  require(needed == open_pages_, "a page is open just as long as one of its incidents");
}

void Auditor::at_rest() const {
  check_pages();
  require(store_.messages.empty(), "every message is delivered");
  for (const auto& [id, incident] : store_.incidents) {
    const auto told = events_.find(id);
    require(incident.resolved_at || told != events_.end(), "every open incident has been told");
    const bool owes_an_end = incident.resolved_at && told != events_.end() && incident.kind != IncidentKind::Orphaned;
    require(!owes_an_end || told->second.back() == AlertEvent::Resolved,
            "whoever heard of an incident hears of its end");
    require(incident.resolved_at || incident.kind != IncidentKind::Slow, "no attempt is slow once it has ended");
  }
  for (const auto& [id, backfill] : store_.backfills)
    require(backfill.record.ended_at.has_value(), "once faults stop, every backfill ends");
  for (const auto& [id, run] : store_.runs) require(has_ended(run.state), "once faults stop, every run ends");
  require(alive_.empty(), "no process outlives its run");
}

}  // namespace dagward::test
