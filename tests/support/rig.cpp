#include "support/rig.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagward/dagfile/dagfile.hpp"
#include "support/relatives.hpp"

namespace dagward::test {

void Rig::put(const std::string& name, const std::string& yaml) {
  files[name] = yaml;
  load();
}

void Rig::remove(const std::string& name) {
  files.erase(name);
  load();
}

void Rig::deploy(const std::string& commit) {
  commits.insert(commits.begin(), {commit, "ann", "change " + commit});
  load();
}

void Rig::load() {
  Catalog catalog{.folder = "/dags", .history = commits};
  if (!commits.empty()) catalog.trees["/dags"] = {.folder = "/trees/" + commits[0].id, .revision = commits[0].id};
  for (const auto& [name, yaml] : files) {
    const std::string path = fmt::format("/dags/{}.yaml", name);
    const dagfile::Checked file = dagfile::check_text(path, yaml, "UTC");
    catalog.files.push_back({path, file.id, file.dag, dagfile::render(file.diagnostics)});
  }
  engine->load(catalog, now);
  decide();
}

void Rig::decide() {
  for (bool has_news = true; std::exchange(has_news, false);) {
    const engine::Batch batch = engine->decide(now);
    if (batch.changes) store.apply(*batch.changes);
    for (const Message& message : batch.effects.messages) {
      sent.push_back(message);
      store.messages.erase(message.id);
    }
    told_to_stop.insert(batch.effects.stops.begin(), batch.effects.stops.end());
    for (const Launch& each : batch.effects.launches) {
      auto outcome = performer ? performer(each) : std::nullopt;
      if (!outcome) {
        live.emplace(each.key, each);
        continue;
      }
      outcome->key = each.key;
      engine->finish(*outcome, now);
      has_news = true;
    }
  }
}

void Rig::pass(Duration span) {
  for (const Instant end = now + span; now != end; decide()) {
    const engine::Wakeups wakeups = engine->wakeups();
    now = now + std::max(Duration(), std::min({end.wall - now.wall, wakeups.wall.value_or(end.wall) - now.wall,
                                               wakeups.steady.value_or(end.steady) - now.steady}));
  }
}

void Rig::step_clock(Duration span) {
  now.wall += span;
  decide();
}

void Rig::restart(Duration downtime) {
  now = now + downtime;
  engine.emplace(store.snapshot(), limits, boot, 1, now);
  engine->set_policy(policy, now);
  load();
}

RunId Rig::trigger(const std::string& dag, const Variables& params) {
  const auto run = engine->trigger({dag, params}, "tester", now);
  if (!run) throw std::runtime_error(run.error().message);
  decide();
  return *run;
}

Answer<> Rig::retry(RunId run, const std::optional<std::string>& from) {
  auto answer = engine->retry(store.run(run), {from, run_folder, false, relatives_of(store, run)}, "tester", now);
  decide();
  return answer;
}

Answer<> Rig::mark(RunId run, const std::string& task) {
  auto answer = engine->mark_success(store.run(run), task, "tester", now, run_folder, relatives_of(store, run));
  decide();
  return answer;
}

void Rig::cancel(RunId run, bool force) {
  engine->cancel(run, force, "tester", now).value();
  decide();
}

void Rig::set_paused(const std::string& dag, bool paused) {
  engine->set_paused(dag, paused, "tester", now).value();
  decide();
}

const Launch& Rig::launch(const std::string& task) const {
  for (const auto& [key, each] : live) {
    if (each.variables.at("DAGWARD_TASK") == task) return each;
  }
  throw std::runtime_error(task + " is not running");
}

void Rig::end(const std::string& task, Outcome outcome) {
  outcome.key = launch(task).key;
  live.erase(outcome.key);
  told_to_stop.erase(outcome.key);
  engine->finish(outcome, now);
  decide();
}

void Rig::report(const std::string& task, Report report) {
  report.key = launch(task).key;
  if (report.number == 0) report.number = store.attempts.at(report.key).reports + 1;
  engine->report(report, now);
  decide();
}

void Rig::obey_stops() {
  for (const AttemptKey key : std::exchange(told_to_stop, {})) {
    live.erase(key);
    engine->finish({.key = key, .stopped = true}, now);
  }
  decide();
}

std::vector<std::string> Rig::running() const {
  std::vector<std::string> ids;
  ids.reserve(live.size());
  for (const auto& [key, each] : live) ids.push_back(each.variables.at("DAGWARD_TASK"));
  return ids;
}

const TaskRecord& Rig::task(RunId run, const std::string& id) const {
  return store.tasks.at({run, find_task(store.run(run), id).value()});
}

std::string Rig::states(RunId run) const {
  std::vector<std::string> each;
  const StoredRun stored = store.run(run);
  for (const TaskIndex index : listed_tasks(stored))
    each.push_back(fmt::format("{}:{}", stored.tasks[index].id, name_of(stored.tasks[index].state)));
  return fmt::to_string(fmt::join(each, " "));
}

std::vector<std::string> Rig::slots() const {
  std::vector<std::string> times;
  for (const auto& [id, run] : store.runs) {
    if (run.trigger == Trigger::Schedule) times.push_back(format_time(run.interval_end).substr(11, 5));
  }
  return times;
}

static std::string in_one_text(const std::vector<Explanation>& points) {
  std::string text;
  for (const Explanation& point : points) {
    text += point.text + "\n";
    for (const Step& step : point.steps) text += step.command + "\n";
  }
  return text;
}

std::string Rig::why(RunId run) { return in_one_text(engine->explain_run(run, now).value()); }
std::string Rig::why(const std::string& dag) { return in_one_text(engine->explain_dag(dag, now)); }

std::vector<std::string> Rig::news() {
  std::vector<std::string> each;
  for (; seen < sent.size(); ++seen)
    each.push_back(fmt::format("{} {}", name_of(sent[seen].alert.event), name_of(sent[seen].alert.kind)));
  return each;
}

std::int64_t Rig::missed_slots() const {
  std::int64_t count = 0;
  for (const auto& [id, range] : store.missed) count += range.count.value();
  return count;
}

std::string Rig::cursor(const std::string& dag, const std::string& name) const {
  return find_cursor(engine->cursors(dag).value(), dag, name).value().value;
}

}  // namespace dagward::test
