#include "daemon/watching/file_watches.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "daemon/host/log.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::daemon {

FileWatches::FileWatches(os::Loop& loop, BackgroundCalls& background, std::function<void()> decide_soon,
                         WatchTimes times)
    : loop_(loop), background_(background), decide_soon_(std::move(decide_soon)), times_(times), timer_(loop, [this] {
        act_on_due();
      }) {}

void FileWatches::forget_engine() {
  drop_unless([](const std::string&, const Watch&) { return false; });
}

void FileWatches::follow(engine::Engine& engine, Instant now, bool follows_schedules) {
  std::map<std::string, DagPtr> wanted;
  for (const DagView& view : engine.dags(now)) {
    if (follows_schedules && view.definition && !view.definition->watch.empty())
      wanted.emplace(view.record.id, view.definition);
  }
  drop_unless([&](const std::string& id, const Watch& watch) {
    const auto dag = wanted.find(id);
    if (dag != wanted.end() && dag->second->watch == watch.pattern && dag->second->settle == watch.settle) return true;
    // The engine would otherwise go on counting the files that were waiting.
    engine.take_files(id, {}, now);
    return false;
  });
  for (const auto& [id, dag] : wanted) {
    if (!watches_.contains(id)) add(*dag, engine);
  }
  WatchTrouble::resolve_others(engine, [&](const std::string& id) { return watches_.contains(id); }, now);
  act_on_due();
}

void FileWatches::hand_over(engine::Engine& engine, Instant now) {
  std::erase_if(with_news_, [&](const std::string& id) {
    Watch& watch = watches_.at(id);
    watch.trouble.tell(engine, now);
    watch.waiting.hand_over(engine, now);
    return watch.waiting.files().empty();
  });
}

void FileWatches::add(const Dag& dag, const engine::Engine& engine) {
  if (!events_) events_.emplace(loop_, std::bind_front(&FileWatches::note_events, this));
  const FolderReader reader(dag.watch);
  auto scanner = std::make_shared<FolderScanner>(reader, FileLedger(dag.settle, engine.seen_files(dag.id)),
                                                 events_->subscriber(), times_.poll);
  watches_.emplace(dag.id, Watch{.pattern = dag.watch,
                                 .settle = dag.settle,
                                 .reader = reader,
                                 .scanner = std::move(scanner),
                                 .waiting = WaitingFiles(dag.id),
                                 .trouble = WatchTrouble(dag.id, reader.folder(), times_.grace)});
}

void FileWatches::drop_unless(const std::function<bool(const std::string& dag, const Watch&)>& stays) {
  std::set<FolderEvents::FolderId> folders;
  std::erase_if(watches_, [&](const auto& each) {
    if (stays(each.first, each.second)) return false;
    folders.insert(each.second.folder);
    with_news_.erase(each.first);
    return true;
  });
  for (const FolderEvents::FolderId folder : folders) release(folder);
}

void FileWatches::release(FolderEvents::FolderId folder) {
  const auto uses_it = [&](const auto& each) { return each.second.folder == folder; };
  if (folder != FolderEvents::kNoFolder && std::ranges::none_of(watches_, uses_it)) events_->unsubscribe(folder);
}

void FileWatches::note_events(const std::map<FolderEvents::FolderId, std::set<std::string>>& changes) {
  for (auto& [id, watch] : watches_) {
    if (changes.contains(FolderEvents::kNoFolder)) watch.touched.emplace();
    const auto names = changes.find(watch.folder);
    if (names == changes.end()) continue;
    for (const std::string& name : names->second) {
      if (name.empty() || watch.reader.matches(name)) watch.touched.insert(name);
    }
  }
  act_on_due();
}

void FileWatches::act_on_due() {
  const SteadyTime now = os::now().steady;
  std::optional<SteadyTime> next;
  for (auto& [id, watch] : watches_) {
    if (!watch.scan && (watch.due <= now || !watch.touched.empty())) {
      begin_scan(id, watch);
    } else if (watch.scan && watch.due <= now) {
      watch.due = now + times_.grace;
      if (const auto progress = watch.scanner->progress(); std::exchange(watch.progress, progress) == progress) {
        watch.trouble.note_hang(now);
        note_news(id);
      }
    }
    next = std::min(next.value_or(watch.due), watch.due);
  }
  timer_.set(next);
}

void FileWatches::begin_scan(const std::string& dag, Watch& watch) {
  // A scan takes a step or two before it can hang, so the first check only finds out how far it has come.
  watch.due = os::now().steady + times_.poll;
  watch.progress = std::numeric_limits<std::uint64_t>::max();
  watch.scan = background_.run(
      "watch " + watch.pattern,
      [scanner = watch.scanner, touched = std::exchange(watch.touched, {})] { return scanner->scan(touched); },
      [this, dag](FolderScanner::Scan scan) { end_scan(dag, std::move(scan)); });
}

void FileWatches::end_scan(const std::string& dag, FolderScanner::Scan scan) {
  Watch& watch = watches_.at(dag);
  watch.scan.reset();
  watch.due = scan.next;
  if (watch.folder != scan.folder) release(std::exchange(watch.folder, scan.folder));
  if (scan.has_looked) watch.trouble.note_scan(scan.folder_problem, scan.file_problem, os::now().steady);
  if (!scan.news.is_empty() || watch.trouble.has_news()) note_news(dag);
  const std::vector<std::string> lost = watch.waiting.take_in(std::move(scan.news));
  if (!lost.empty() && scan.folder_problem.empty()) {
    log::warning(
        fmt::format("{}: changed or gone while waiting for a run: {}", dag, one_line(some_of(lost), 4 * kKiB)));
  }
  act_on_due();
}

void FileWatches::note_news(const std::string& dag) {
  with_news_.insert(dag);
  decide_soon_();
}

}  // namespace dagward::daemon
