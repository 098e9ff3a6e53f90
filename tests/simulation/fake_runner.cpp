#include "simulation/fake_runner.hpp"

#include <algorithm>
#include <array>

namespace dagward::test {

void FakeRunner::open(Listener listener) {
  listener_ = std::move(listener);
  missing_.clear();
  stopped_while_missing_.clear();
  has_reconciled_ = is_adopting_ = has_strays_ = is_dying_ = false;
}

void FakeRunner::start(std::vector<Launch> launches) {
  if (is_dying_) launches.resize(static_cast<std::size_t>(dice_.between(0, static_cast<int>(launches.size()))));
  for (const Launch& launch : launches) start_process(launch);
  spare_cores_ = dice_.between(-1, 4);
}

void FakeRunner::stop(AttemptKey key) {
  if (is_dying_) return;
  if (const auto process = processes_.find(key); process != processes_.end()) {
    process->second.told_to_stop = true;
  } else {
    stopped_while_missing_.insert(key);
  }
}

void FakeRunner::settle(std::span<const AttemptKey> keys) {
  for (const AttemptKey key : keys) processes_.erase(key);
}

void FakeRunner::reconcile(std::vector<LiveAttempt> live) {
  std::erase_if(processes_, [&](const auto& process) {
    return std::ranges::none_of(live, [&](const LiveAttempt& each) { return each.launch.key == process.first; });
  });
  if (!std::exchange(has_reconciled_, true)) {
    is_adopting_ = dice_.percent(30);
    has_strays_ = dice_.percent(10);
    for (auto& [key, process] : processes_) process.is_heard = !is_adopting_ || dice_.percent(50);
  }
  std::erase_if(live, [&](const LiveAttempt& each) { return processes_.contains(each.launch.key); });
  missing_ = std::move(live);
  for (const auto& [key, process] : processes_) tell_daemon(process);
  if (!is_adopting_) start_missing();
}

void FakeRunner::finish_adoption() {
  if (!listener_ || !(is_adopting_ || has_strays_)) return;
  is_adopting_ = has_strays_ = false;
  for (auto& [key, process] : processes_) {
    if (!std::exchange(process.is_heard, true)) tell_daemon(process);
  }
  start_missing();
  listener_->changed();
}

void FakeRunner::start_missing() {
  for (const LiveAttempt& attempt : std::exchange(missing_, {})) {
    const AttemptKey key = attempt.launch.key;
    if (!attempt.may_send) {
      listener_->outcome({.key = key, .reason = Reason::Lost});
      continue;
    }
    start_process(attempt.launch);
    processes_.at(key).told_to_stop = stopped_while_missing_.contains(key);
  }
}

void FakeRunner::start_process(const Launch& launch) {
  if (!launch.refusal.empty()) {
    processes_[launch.key] = {.launch = launch, .report = {launch.key}};
    return end_process(processes_[launch.key], {.reason = Reason::StartError});
  }
  auditor_.process_started(launch);
  deploys_.process_started(launch);
  processes_[launch.key] = {.launch = launch,
                            .ends_at = clock_.now().steady + dice_.up_to(dice_.percent(85) ? 10s : 5min),
                            .report = {launch.key}};
}

void FakeRunner::end_due_processes() {
  const SteadyTime now = clock_.now().steady;
  for (auto& [key, process] : processes_) {
    if (process.outcome) continue;
    if (process.ends_at <= now) {
      end_process(process, natural_end(process));
    } else if (process.launch.run_deadline && *process.launch.run_deadline <= now) {
      end_process(process, {.reason = Reason::RunTimeout});
    } else if (process.launch.poll_deadline && *process.launch.poll_deadline <= now) {
      end_process(process, {.reason = Reason::Timeout});
    } else if (process.told_to_stop && dice_.percent(60)) {
      end_process(process, {.stopped = true});
    }
  }
}

FakeRunner::Process* FakeRunner::some_running_process() {
  Process* process = processes_.empty() ? nullptr : &dice_.among(processes_).second;
  return process != nullptr && !process->outcome ? process : nullptr;
}

void FakeRunner::checkpoint_some_process() {
  Process* process = some_running_process();
  if (process == nullptr) return;
  process->report.checkpoint = std::to_string(++names_);
  ++process->report.number;
  auditor_.process_checkpointed(process->launch.key, *process->report.checkpoint);
  tell_daemon(*process);
}

void FakeRunner::lose_some_process() {
  if (Process* process = some_running_process()) end_process(*process, {.reason = Reason::Lost});
}

// A result that had not reached the disk is gone with the processes.
void FakeRunner::reboot() {
  std::erase_if(processes_, [&](const auto& process) {
    const bool was_synced = process.second.outcome && dice_.percent(70);
    if (!was_synced) auditor_.process_ended({.key = process.first, .reason = Reason::Lost});
    return !was_synced;
  });
}

Outcome FakeRunner::natural_end(const Process& process) {
  Outcome outcome{.exit_code = 0, .outputs = {{"rows", std::to_string(dice_.between(0, 3))}}};
  if (process.launch.variables.contains("DAGWARD_CURSOR")) outcome.outputs["cursor"] = std::to_string(++names_);
  const std::array lists{"[]", R"(["a"])", R"(["a","b"])", R"(["c","b","a"])", R"(["b","d"])", "no list"};
  outcome.outputs["items"] = dice_.among(lists);
  if (dice_.percent(process.launch.poll_deadline ? 60 : 18)) {
    const std::array codes{1, 1, 1, kFatalCode, kSkipCode, kSkipCode};
    outcome.reason = Reason::Exit;
    outcome.exit_code = dice_.among(codes);
  }
  std::set<TaskIndex>& files = run_folders_[process.launch.key.run];
  files.erase(process.launch.key.task);
  if (dice_.percent(30)) files.insert(process.launch.key.task);
  outcome.run_dir_is_empty = files.empty();
  return outcome;
}

void FakeRunner::end_process(Process& process, Outcome outcome) {
  outcome.key = process.launch.key;
  if (process.report.checkpoint) outcome.outputs["checkpoint"] = *process.report.checkpoint;
  auditor_.process_ended(outcome);
  process.outcome = std::move(outcome);
  tell_daemon(process);
}

void FakeRunner::tell_daemon(const Process& process) const {
  if (!listener_ || !has_reconciled_ || !process.is_heard) return;
  listener_->report(process.report);
  if (process.outcome) listener_->outcome(*process.outcome);
}

}  // namespace dagward::test
