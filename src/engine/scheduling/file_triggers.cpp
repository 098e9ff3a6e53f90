#include "engine/scheduling/file_triggers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "dagward/model/text.hpp"

namespace dagward::engine {
namespace {

/// This keeps each commit small, however high `max_active_runs` is. The next decision takes more.
constexpr std::int64_t kMostRunsInOneDecision = 1000;

/// It stands for whichever version the file's rejected run was for, which the run does not say.
constexpr std::string_view kRejectedVersion = "rejected";

/// Such a run has yet to read the file, so it is the run of the file's present version.
bool is_queued_by_hand(const ActiveRuns& runs, const DagEntry& dag, const std::string& path) {
  return std::ranges::any_of(runs.of_dag(dag.id()).queued, [&](RunId id) {
    const RunRecord& run = runs.at(id).record;
    return run.trigger == Trigger::Manual && !run.started_at && run.file &&
           std::filesystem::path(*run.file).lexically_normal() == path;
  });
}

}  // namespace

FileTriggers::FileTriggers(Context& context, const ActiveRuns& runs, RunStarter& starter, std::vector<SeenFile> stored)
    : context_(context), runs_(runs), starter_(starter) {
  for (SeenFile& file : stored) seen_[file.dag].emplace(std::move(file.path), std::move(file.version));
}

std::int64_t FileTriggers::room_of(const DagEntry& dag) const {
  const bool watches = dag.definition && !dag.definition->watch.empty() && !dag.is_retired();
  if (!watches || dag.record.paused || !context_.limits.start_runs || !context_.limits.follows_schedules) return 0;
  const DagRuns& runs = runs_.of_dag(dag.id());
  const std::int64_t most = has_cursors(*dag.definition) ? 1 : dag.definition->max_active_runs;
  return std::min(most - runs.counted() - std::ssize(runs.queued), kMostRunsInOneDecision);
}

std::size_t FileTriggers::take(const DagEntry& dag, std::span<const SeenFile> files) {
  std::int64_t room = room_of(dag);
  std::size_t taken = 0;
  for (const SeenFile& file : files) {
    const auto& versions = seen(dag.id());
    const auto found = versions.find(file.path);
    const std::string known = found == versions.end() ? "" : found->second;
    if (file.version != known && !file.version.empty() && known != kRejectedVersion &&
        !is_queued_by_hand(runs_, dag, file.path)) {
      if (room-- <= 0) break;
      RunRecord run = starter_.run_for_now(dag, Trigger::Watch);
      run.file = file.path;
      starter_.queue_run(dag, std::move(run));
    }
    if (file.version != known) remember(dag.id(), file.path, file.version);
    ++taken;
  }
  waiting_[dag.id()] = files.size() - taken;
  return taken;
}

void FileTriggers::remember(const std::string& dag, const std::string& path, const std::string& version) {
  context_.batch.save(SeenFile{dag, path, version});
  if (version.empty()) {
    seen_[dag].erase(path);
  } else {
    seen_[dag][path] = version;
  }
}

// The new id may have run for a while already, and then knows the later version of a file.
void FileTriggers::rename(const DagRenamed& rename) {
  for (const auto& [path, version] : std::exchange(seen_[rename.from], {})) {
    context_.batch.save(SeenFile{rename.from, path, ""});
    if (!seen(rename.to).contains(path)) remember(rename.to, path, version);
  }
  waiting_.erase(rename.from);
}

void FileTriggers::note_rejected_run(const RunRecord& run) {
  if (!run.file) return;
  remember(run.dag, *run.file, std::string(kRejectedVersion));
  context_.batch.log(Notice::Level::Error,
                     fmt::format("{} gives up {}, since the database rejects its run; 'touch' the file to try again",
                                 run.dag, one_line(*run.file, 4 * kKiB)));
}

const std::map<std::string, std::string>& FileTriggers::seen(const std::string& dag) const {
  static const std::map<std::string, std::string> none;
  const auto found = seen_.find(dag);
  return found == seen_.end() ? none : found->second;
}

std::size_t FileTriggers::waiting(const std::string& dag) const {
  const auto found = waiting_.find(dag);
  return found == waiting_.end() ? 0 : found->second;
}

}  // namespace dagward::engine
