#include "simulation/files.hpp"

#include <algorithm>
#include <ranges>

#include "simulation/auditor.hpp"

namespace dagward::test {

bool WatchedFiles::step(SteadyTime now) {
  const int roll = dice_.between(1, 20);
  const std::string path = "/in/" + std::to_string(dice_.between(1, 6));
  if (roll <= 4) folder_[path] = {.modified_seconds = ++writes_};
  if (roll == 5) folder_.erase(path);
  is_mounted_ = is_mounted_ ? roll != 6 : roll > 10;
  return roll > 6 && look(now);
}

bool WatchedFiles::look(SteadyTime now) {
  daemon::Look look{.is_complete = true, .began = now, .ended = now};
  if (is_mounted_) look.files.assign(folder_.begin(), folder_.end());
  bool has_news = false;
  for (auto& [id, watch] : watches_) {
    daemon::FileNews news = watch.ledger.take_in(look);
    has_news = has_news || !news.is_empty();
    watch.waiting.take_in(std::move(news));
  }
  return has_news;
}

void WatchedFiles::follow(engine::Engine& engine, Instant now) {
  auto earlier = std::exchange(watches_, {});
  for (const DagView& view : engine.dags(now)) {
    const std::string& id = view.record.id;
    if (!view.definition || view.definition->watch.empty()) continue;
    watches_.insert(earlier.extract(id));
    watches_.emplace(id, Watch{{view.definition->settle, engine.seen_files(id)}, daemon::WaitingFiles(id)});
  }
}

void WatchedFiles::hand_over(engine::Engine& engine, Instant now) {
  for (auto& [id, watch] : watches_) watch.waiting.hand_over(engine, now);
}

void WatchedFiles::before_commit(const Changes& changes) {
  for (const Rename& rename : changes.renames) {
    ran_[rename.to].merge(ran_[rename.from]);
    ran_.erase(rename.from);
  }
  for (const RunRecord& run : changes.runs) {
    if (run.trigger != Trigger::Watch || store_.runs.contains(run.id)) continue;
    const auto file = std::ranges::find_if(
        changes.files, [&](const SeenFile& each) { return each.dag == run.dag && each.path == run.file; });
    require(file != changes.files.end(), "a file's run and the note that it has had one share a commit");
    require(ran_[run.dag].emplace(file->path, file->version).second, "a file runs once");
    const auto row = std::ranges::find(changes.dags, run.dag, &DagRecord::id);
    const DagRecord& dag = row == changes.dags.end() ? store_.dags.at(run.dag) : *row;
    require(!dag.paused && !dag.retired_at, "a DAG that is paused or retired takes no file");
  }
  for (const SeenFile& file : changes.files) {
    const auto is_by_hand = [&](const RunRecord& run) {
      return run.trigger == Trigger::Manual && run.file == file.path;
    };
    if (std::ranges::any_of(changes.runs, is_by_hand) ||
        std::ranges::any_of(std::views::values(store_.runs), is_by_hand))
      ran_[file.dag].emplace(file.path, file.version);
  }
}

// Every DAG is paused by now, so the files that have had no run must be waiting for one.
void WatchedFiles::at_rest(SteadyTime now) {
  is_mounted_ = true;
  look(now);
  look(now + 1h);
  for (const auto& [id, watch] : watches_) {
    for (const auto& [path, version] : folder_) {
      const bool waits = std::ranges::count(watch.waiting.files(), SeenFile{id, path, version.text()}) == 1;
      require(waits || ran_[id].contains({path, version.text()}), "no file is lost");
    }
  }
}

}  // namespace dagward::test
