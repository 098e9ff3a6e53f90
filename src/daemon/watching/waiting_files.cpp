#include "daemon/watching/waiting_files.hpp"

#include <unordered_set>

namespace dagward::daemon {

std::vector<std::string> WaitingFiles::take_in(FileNews news) {
  std::vector<std::string> lost;
  if (!news.withdrawn.empty() && !files().empty()) {
    const std::unordered_set<std::string_view> withdrawn(news.withdrawn.begin(), news.withdrawn.end());
    const auto is_withdrawn = [&](const SeenFile& file) { return withdrawn.contains(file.path); };
    for (const SeenFile& file : files()) {
      if (is_withdrawn(file)) lost.push_back(file.path);
    }
    // Most files that go have had their runs, and the list of a flood is too long to move for each of those.
    if (!lost.empty()) {
      drop_taken();
      std::erase_if(files_, is_withdrawn);
    }
  }
  for (std::string& path : news.forgotten) forgotten_.push_back({dag_, std::move(path), ""});
  for (auto& [path, version] : news.settled) files_.push_back({dag_, std::move(path), std::move(version)});
  return lost;
}

void WaitingFiles::hand_over(engine::Engine& engine, Instant now) {
  if (!forgotten_.empty()) engine.take_files(dag_, std::exchange(forgotten_, {}), now);
  taken_ += engine.take_files(dag_, files(), now);
  if (taken_ > files_.size() / 2) {
    drop_taken();
    files_.shrink_to_fit();
  }
}

void WaitingFiles::drop_taken() {
  files_.erase(files_.begin(), files_.begin() + static_cast<std::ptrdiff_t>(std::exchange(taken_, 0)));
}

}  // namespace dagward::daemon
