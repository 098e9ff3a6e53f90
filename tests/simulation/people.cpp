// What the simulation's authors and operators do. Many of their commands are refused, which is part of the test.

#include <algorithm>
#include <array>
#include <ranges>

#include "dagward/model/text.hpp"
#include "simulation/world.hpp"
#include "support/relatives.hpp"

namespace dagward::test {
namespace {

using engine::Engine;

DagFile file_of(Dag dag) { return {"/dags/" + dag.id + ".yaml", dag.id, std::make_shared<const Dag>(std::move(dag))}; }

}  // namespace

void World::add_random_dag(const std::string& id) { files_[id] = file_of(random_dag(dice_, id)); }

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
      task.shards = task.extras->cursor && task.extras->matrix.empty() ? dice_.between(0, 3) : task.shards;
    files_[file.id] = file_of(with_followers_settled(std::move(resharded)));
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
    const std::string& remedy = incident.trouble.steps.back().command;
    submit([dag = incident.dag, cursor = remedy.substr(remedy.rfind(' ') + 1)](Engine& engine, Instant now) {
      std::ignore = engine.move_cursor(dag, cursor, std::nullopt, CursorSource::Reset, "operator", now);
    });
  }
}

void World::start_backfill(const std::string& dag) {
  submit([this, dag](Engine& engine, Instant now) {
    const BackfillRequest request{.dag = dag,
                                  .from = format_time(now.wall - 1h),
                                  .to = format_time(now.wall - 1h + dice_.up_to(6min)),
                                  .parallel = dice_.between(0, 2),
                                  .ignore_cursors = true};
    std::ignore = engine.backfill(request, "operator", now);
  });
}

void World::answer_approvals() {
  for (const auto& [key, task] : store_.tasks) {
    if (task.waits_for != Wait::Approval || dice_.percent(40)) continue;
    const std::string id = dice_.percent(50) ? task.id : store_.tasks.at({key.run, task.spec()}).id;
    submit([this, run = key.run, id](Engine& engine, Instant now) {
      std::ignore = engine.answer(run, id, dice_.percent(75), "operator", now);
    });
  }
}

void World::give_pipeline_command() {
  if (store_.dags.empty()) return;
  const int roll = dice_.between(1, 10);
  if (roll <= 2) {
    start_backfill(dice_.among(store_.dags).first);
  } else if (roll == 3 && !store_.backfills.empty()) {
    submit([id = dice_.among(store_.backfills).first](Engine& engine, Instant now) {
      std::ignore = engine.cancel_backfill(id, "operator", now);
    });
  } else if (roll == 4) {
    reset_changed_shards();
  } else if (roll <= 6) {
    submit([this, dag = dice_.among(store_.dags).first](Engine& engine, Instant now) {
      give_slot_command(dice_, engine, dag, now);
    });
  } else {
    answer_approvals();
  }
}

void World::mend_and_retry() {
  const auto runs = store_.runs | std::views::values | std::views::reverse;
  const auto failed = std::ranges::find(runs, RunState::Failed, &RunRecord::state);
  if (failed == runs.end()) return;
  if (const auto file = files_.find((*failed).dag); file != files_.end() && file->second.dag && dice_.percent(70)) {
    file->second = file_of(edited_dag(dice_, *file->second.dag));
    load_files();
  }
  retry((*failed).id, std::nullopt);
}

void World::reopen(RunId run, std::function<void(Engine&, StoredRun, Instant)> command) {
  submit([this, run, command = std::move(command)](Engine& engine, Instant now) {
    if (std::exchange(last_reopening_, decisions_) != decisions_) command(engine, store_.run(run), now);
  });
}

void World::retry(RunId run, const std::optional<std::string>& from) {
  reopen(run, [this, run, from](Engine& engine, StoredRun stored, Instant now) {
    using enum engine::RunFolder;
    std::set<TaskIndex>& files = runner_.files_of(run);
    const bool loses_files = dice_.percent(25);
    const auto folder = loses_files ? (dice_.percent(50) ? Gone : Empty) : files.empty() ? Empty : HasFiles;
    const engine::Relatives relatives = relatives_of(store_, run);
    Answer<> answer = engine.retry(stored, {from, folder, false, relatives}, "operator", now);
    // The operator types the command that a refusal gives.
    constexpr std::string_view kOption = "--from ";
    if (const std::string refusal = answer ? "" : answer.error().message; refusal.contains(kOption)) {
      std::string task(split(refusal.substr(refusal.find(kOption) + kOption.size()), '\n').front());
      std::erase(task, '\'');
      answer = engine.retry(std::move(stored), {task, folder, false, relatives}, "operator", now);
    }
    if (!answer) return;
    auditor_.files_lost(run, loses_files ? std::exchange(files, {}) : std::set<TaskIndex>());
  });
}

void World::give_command() {
  if (store_.dags.empty()) return;
  const std::string dag = dice_.among(store_.dags).first;
  const RunId run = store_.counters.last_run - dice_.between(0, 4);
  const std::string task = some_task();
  const int roll = dice_.between(-1, 12);
  if (roll == 0 && store_.runs.contains(run)) {
    return reopen(run, [this, run, task](Engine& engine, StoredRun stored, Instant now) {
      if (engine.mark_success(std::move(stored), task, "operator", now, engine::RunFolder::HasFiles,
                              relatives_of(store_, run)))
        auditor_.files_lost(run, {});
    });
  }
  if (roll >= 7 && roll <= 9 && store_.runs.contains(run))
    return retry(run, dice_.percent(30) ? std::optional(task) : std::nullopt);
  submit([this, dag, run, task, roll](Engine& engine, Instant now) {
    if (roll == -1) {
      std::ignore = engine.silence(dag, dice_.up_to(10min), "operator", now);
    } else if (roll <= 4) {
      // A DAG with `watch` needs a file, and any other refuses one.
      if (!engine.trigger({dag}, "operator", now))
        std::ignore = engine.trigger({.dag = dag, .file = "/by/hand"}, "operator", now);
    } else if (roll <= 6) {
      std::ignore = engine.cancel(run, dice_.percent(25), "operator", now);
    } else if (roll <= 11) {
      std::ignore = engine.set_paused(dag, dice_.percent(40), "operator", now);
    } else {
      std::ignore = engine.move_cursor(dag, task, std::to_string(++names_), CursorSource::Set, "operator", now);
    }
  });
}

}  // namespace dagward::test
