#include "simulation/world.hpp"

#include <ranges>

#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

constexpr int kSteps = 400;

DagFile file_of(Dag dag) { return {"/dags/" + dag.id + ".yaml", dag.id, std::make_shared<const Dag>(std::move(dag))}; }

}  // namespace

World::World(std::uint64_t seed) : dice_(seed), now_{at("2026-03-02T00:00:00Z"), SteadyTime(1h)} {
  limits_ = {.workers = dice_.between(1, 5), .memory_budget = 5 * kMiB, .pools = {{"p", 2}, {"q", 3}}};
  for (int left = dice_.between(1, 3); left > 0; --left) {
    const std::string id = "dag" + std::to_string(++names_);
    files_[id] = file_of(random_dag(dice_, id));
  }
}

void World::play() {
  for (int step = 0; step < kSteps; ++step) random_step();
  come_to_rest();
  auditor_.at_rest();
}

void World::random_step() {
  const int roll = dice_.between(1, 200);
  // While the daemon or the database is away, only the machine goes on.
  if (!engine_ && dice_.percent(25)) start_daemon();
  if (roll <= 55) return decide();
  if (roll <= 110) return land();
  if (roll <= 155) return pass_time(dice_.percent(95) ? 30s : 20min);
  if (roll <= 165) return give_command();
  if (roll <= 168) return mend_and_retry();
  if (roll <= 173) return give_pipeline_command();
  if (roll <= 179) return edit_files();
  if (roll <= 187) return crash();
  if (roll <= 188) return reboot();
  if (roll <= 190) {
    now_.wall += dice_.up_to(40min) - 20min;
  } else if (roll <= 191) {
    limits_.workers = dice_.between(1, 5);
    limits_.start_tasks = dice_.percent(80);
    limits_.start_cleanups = dice_.percent(70);
    limits_.pools["q"] = dice_.between(2, 4);
  } else if (!processes_.empty()) {
    Process& process = dice_.among(processes_).second;
    if (!process.outcome && roll <= 198) checkpoint(process);
    if (!process.outcome && roll > 198) end_process(process, {.reason = Reason::Lost});
  }
}

void World::come_to_rest() {
  limits_.start_tasks = true;
  land();
  if (!engine_) start_daemon();
  engine_->set_paused(std::nullopt, true, "operator", now_).value();
  for (int step = 0; step < 5000; ++step) {
    reset_changed_shards();
    decide();
    land();
    // The last run may have stored cursors that hold up a backfill, until an operator resets them.
    const bool is_held = std::ranges::any_of(
        store_.incidents, [](const auto& each) { return !each.second.resolved_at && each.second.subject == "shards"; });
    if (!is_held && std::ranges::all_of(store_.runs, [](const auto& run) { return has_ended(run.second.state); }))
      break;
    pass_time(1min);
  }
  // Past every silence, whatever the clock did.
  for (int step = 0; step < 3; ++step) {
    now_ = now_ + 24h;
    decide();
    land();
  }
  decide();
  land();
}

void World::start_daemon() {
  engine_.emplace(store_.snapshot(), limits_, std::to_string(boots_), dice_.next(), now_);
  engine_->set_policy({{{"ops", Severity::Warning}}, 1h}, now_);
  std::set<AttemptKey> live;
  for (const LiveAttempt& attempt : engine_->live_attempts()) {
    const AttemptKey key = attempt.launch.key;
    live.insert(key);
    if (const auto process = processes_.find(key); process != processes_.end()) {
      engine_->report(process->second.report, now_);
      if (process->second.outcome) engine_->finish(*process->second.outcome, now_);
    } else if (attempt.may_send) {
      start_process(attempt.launch);
    } else {
      engine_->finish({.key = key, .reason = Reason::Lost}, now_);
    }
  }
  std::erase_if(processes_, [&](const auto& process) { return !live.contains(process.first); });
  load_files();
}

/// The commit in flight may or may not land, and its effects may be carried out in part.
void World::crash() {
  if (in_flight_ && dice_.percent(60)) {
    engine::Effects& effects = in_flight_->effects;
    effects.launches.resize(static_cast<std::size_t>(dice_.between(0, static_cast<int>(effects.launches.size()))));
    effects.stops.clear();
    effects.messages.clear();
    if (dice_.percent(50)) effects = {};
    land();
  }
  in_flight_.reset();
  engine_.reset();
}

void World::decide() {
  if (!engine_ || in_flight_) return;
  engine_->set_limits(limits_of_flight_ = limits_);
  in_flight_ = engine_->decide(now_);
  for (const std::string& wrong : engine_->wrong_counters()) throw std::logic_error(wrong);
}

void World::land() {
  const auto batch = std::exchange(in_flight_, std::nullopt);
  if (!batch) return;
  if (batch->changes) {
    auditor_.before_commit(*batch->changes);
    store_.apply(*batch->changes);
    auditor_.after_commit(*batch->changes, limits_of_flight_);
  }
  act(batch->effects);
}

void World::act(const engine::Effects& effects) {
  for (const AttemptKey key : effects.settled) processes_.erase(key);
  for (const Launch& launch : effects.launches) start_process(launch);
  for (const Message& message : effects.messages) {
    auditor_.message_delivered(message);
    if (engine_) engine_->forget_messages({&message.id, 1});
  }
  for (const AttemptKey key : effects.stops) {
    if (const auto process = processes_.find(key); process != processes_.end()) process->second.told_to_stop = true;
  }
}

void World::load_files() {
  Catalog catalog{.folder = "/dags"};
  for (const auto& [id, file] : files_) catalog.files.push_back(file);
  if (engine_) engine_->load(catalog, now_);
}

void World::pass_time(Duration most) {
  now_ = now_ + dice_.up_to(most);
  for (auto& [key, process] : processes_) {
    if (process.outcome) continue;
    if (process.ends_at <= now_.steady) {
      end_process(process, natural_end(process));
    } else if (process.launch.run_deadline && *process.launch.run_deadline <= now_.steady) {
      end_process(process, {.reason = Reason::RunTimeout});
    } else if (process.launch.poll_deadline && *process.launch.poll_deadline <= now_.steady) {
      end_process(process, {.reason = Reason::Timeout});
    } else if (process.told_to_stop && dice_.percent(60)) {
      end_process(process, {.stopped = true});
    }
  }
}

/// A result that had not reached the disk is gone with the processes.
void World::reboot() {
  crash();
  std::erase_if(processes_, [&](const auto& process) {
    const bool was_synced = process.second.outcome && dice_.percent(70);
    if (!was_synced) auditor_.process_ended({.key = process.first, .reason = Reason::Lost});
    return !was_synced;
  });
  ++boots_;
  now_ = {now_.wall + dice_.up_to(5min), SteadyTime(1min)};
}

void World::start_process(const Launch& launch) {
  if (!launch.refusal.empty()) {
    processes_[launch.key] = {.launch = launch, .report = {launch.key}};
    return end_process(processes_[launch.key], {.reason = Reason::StartError});
  }
  auditor_.process_started(launch);
  processes_[launch.key] = {
      .launch = launch, .ends_at = now_.steady + dice_.up_to(dice_.percent(85) ? 10s : 5min), .report = {launch.key}};
}

void World::checkpoint(Process& process) {
  process.report.checkpoint = std::to_string(++names_);
  ++process.report.number;
  auditor_.process_checkpointed(process.launch.key, *process.report.checkpoint);
  if (engine_) engine_->report(process.report, now_);
}

Outcome World::natural_end(const Process& process) {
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

void World::end_process(Process& process, Outcome outcome) {
  outcome.key = process.launch.key;
  if (process.report.checkpoint) outcome.outputs["checkpoint"] = *process.report.checkpoint;
  auditor_.process_ended(outcome);
  if (engine_) engine_->finish(outcome, now_);
  process.outcome = std::move(outcome);
}

void World::edit_files() {
  const std::string new_id = "dag" + std::to_string(++names_);
  const int roll = files_.empty() ? 0 : dice_.between(1, 10);
  const DagFile file = files_.empty() ? DagFile() : dice_.among(files_).second;
  if (roll <= 1) {
    const std::string id = store_.dags.empty() || dice_.percent(50) ? new_id : dice_.among(store_.dags).first;
    files_[id] = file_of(random_dag(dice_, id));
  } else if (roll <= 2 && file.dag) {
    Dag resharded = *file.dag;
    for (Task& task : resharded.tasks)
      task.shards = task.cursor && task.matrix.empty() ? dice_.between(0, 3) : task.shards;
    files_[file.id] = file_of(std::move(resharded));
  } else if (roll <= 5 && file.dag && dice_.percent(75)) {
    files_[file.id] = file_of(edited_dag(dice_, *file.dag));
  } else if (roll <= 5) {
    files_[file.id] = file_of(random_dag(dice_, file.id));
  } else if (roll <= 7) {
    files_[file.id] = {file.path, file.id, nullptr, "a mistake"};
  } else {
    files_.erase(file.id);
    if (roll > 8 && file.dag) {
      Dag renamed = *file.dag;
      renamed.renamed_from = std::exchange(renamed.id, new_id);
      files_[new_id] = file_of(std::move(renamed));
    }
  }
  load_files();
}

std::string World::some_task() {
  const std::array parts{"", "", "", "[0]", "[1]", "[a]", "[b]"};
  return "t" + std::to_string(dice_.between(0, 3)) + dice_.among(parts);
}

void World::reset_changed_shards() {
  for (const auto& [id, incident] : store_.incidents) {
    if (incident.resolved_at || incident.subject != "shards") continue;
    const std::string_view remedy = incident.trouble.steps.back().command;
    std::ignore = engine_->move_cursor(incident.dag, std::string(remedy.substr(remedy.rfind(' ') + 1)), std::nullopt,
                                       CursorSource::Reset, "operator", now_);
  }
}

void World::give_pipeline_command() {
  if (!engine_ || in_flight_ || store_.dags.empty()) return;
  const std::string dag = dice_.among(store_.dags).first;
  const int roll = dice_.between(1, 10);
  if (const auto definition = engine_->runnable(dag); roll <= 2 && definition) {
    const BackfillRequest request{.dag = dag,
                                  .from = format_time(now_.wall - 1h),
                                  .to = format_time(now_.wall - 1h + dice_.up_to(6min)),
                                  .parallel = dice_.between(0, 2),
                                  .ignore_cursors = true};
    if (const auto plan = engine::plan_backfill(**definition, request, now_.wall))
      std::ignore = engine_->backfill(request, plan->slots, "operator", now_);
  } else if (roll == 3 && !store_.backfills.empty()) {
    std::ignore = engine_->cancel_backfill(dice_.among(store_.backfills).first, "operator", now_);
  } else if (roll == 4) {
    reset_changed_shards();
  } else {
    for (const auto& [key, task] : store_.tasks) {
      if (task.waits_for != Wait::Approval || dice_.percent(40)) continue;
      const std::string id = dice_.percent(50) ? task.id : store_.tasks.at({key.run, task.spec()}).id;
      std::ignore = engine_->answer(key.run, id, dice_.percent(75), "operator", now_);
    }
  }
  decide();
}

void World::mend_and_retry() {
  if (!engine_ || in_flight_) return;
  const auto runs = store_.runs | std::views::values | std::views::reverse;
  const auto failed = std::ranges::find(runs, RunState::Failed, &RunRecord::state);
  if (failed == runs.end()) return;
  if (const auto file = files_.find((*failed).dag); file != files_.end() && file->second.dag && dice_.percent(70)) {
    file->second = file_of(edited_dag(dice_, *file->second.dag));
    load_files();
  }
  retry((*failed).id, std::nullopt);
  decide();
}

void World::retry(RunId run, const std::optional<std::string>& from) {
  using enum engine::RunFolder;
  const bool loses_files = dice_.percent(25);
  const auto folder = loses_files ? (dice_.percent(50) ? Gone : Empty) : run_folders_[run].empty() ? Empty : HasFiles;
  if (!engine_->retry(store_.run(run), {from, folder}, "operator", now_)) return;
  auditor_.files_lost(run, loses_files ? std::exchange(run_folders_[run], {}) : std::set<TaskIndex>());
}

// As in the daemon, the engine gets commands only between commits. Many are refused, which is part of the test.
void World::give_command() {
  if (!engine_ || in_flight_ || store_.dags.empty()) return;
  const std::string dag = dice_.among(store_.dags).first;
  const RunId run = store_.counters.last_run - dice_.between(0, 4);
  const std::string task = some_task();
  const int roll = dice_.between(-1, 12);
  if (roll == -1) {
    std::ignore = engine_->silence(dag, dice_.up_to(10min), "operator", now_);
  } else if (roll == 0 && store_.runs.contains(run)) {
    if (engine_->mark_success(store_.run(run), task, "operator", now_)) auditor_.files_lost(run, {});
  } else if (roll <= 4) {
    std::ignore = engine_->trigger({dag}, "operator", now_);
  } else if (roll <= 6) {
    std::ignore = engine_->cancel(run, dice_.percent(25), "operator", now_);
  } else if (roll <= 9 && store_.runs.contains(run)) {
    retry(run, dice_.percent(30) ? std::optional(task) : std::nullopt);
  } else if (roll <= 11) {
    std::ignore = engine_->set_paused(dag, dice_.percent(40), "operator", now_);
  } else {
    std::ignore = engine_->move_cursor(dag, task, std::to_string(++names_), CursorSource::Set, "operator", now_);
  }
  decide();
}

}  // namespace dagward::test
