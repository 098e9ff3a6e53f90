#include "daemon/watching/file_by_hand.hpp"

#include <fmt/core.h>

#include "daemon/watching/folder_reader.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {

FileByHand::FileByHand(const std::string& path) : path_(os::Path(path).lexically_normal()) {
  if (!path.empty()) version_ = FolderReader::examine(path_, FolderReader::Source::Server).value_or(std::nullopt);
}

bool FileByHand::is_watched_by(const engine::Engine& engine, const std::string& dag) const {
  const auto definition = engine.runnable(dag);
  if (!version_ || !definition || (*definition)->watch.empty()) return false;
  const FolderReader reader((*definition)->watch);
  const std::string name = os::Path(path_).filename();
  return reader.matches(name) && reader.path_of(name) == path_;
}

void FileByHand::note_run(engine::Engine& engine, const std::string& dag, Instant now) const {
  if (!is_watched_by(engine, dag)) return;
  const SeenFile file{dag, path_, version_->text()};
  engine.take_files(dag, {&file, 1}, now);
}

Answer<> FileByHand::check_retry(const engine::Engine& engine, const RunRecord& run, Instant now) const {
  if (!is_watched_by(engine, run.dag)) return {};
  const auto& seen = engine.seen_files(run.dag);
  const auto known = seen.find(path_);
  const bool awaits_run = known == seen.end() || known->second != version_->text();
  // A time in the future was set by another machine's clock, and tells nothing.
  const Time modified(std::chrono::seconds(version_->modified_seconds) +
                      Duration(version_->modified_nanoseconds / 1000));
  if (!awaits_run && (modified <= run.created_at || modified > now.wall)) return {};
  return refuse(Refusal::Kind::Conflict,
                fmt::format("{} has changed since run {}, and its new version {}; see 'dagward runs {}'",
                            one_line(path_, 4 * kKiB), run.id,
                            awaits_run ? "gets a run of its own" : "has had a run of its own", run.dag));
}

}  // namespace dagward::daemon
