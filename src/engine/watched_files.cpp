// The engine's side of `watch`. The daemon looks into the folders, and hands over the files that have settled.

#include "dagward/engine/engine.hpp"
#include "engine/rooms.hpp"

namespace dagward::engine {

std::size_t Engine::take_files(const std::string& dag, std::span<const SeenFile> files, Instant now) {
  return rooms_->change(now, [&](Rooms& rooms) { return rooms.files.take(rooms.dags.at(dag), files); });
}

const std::map<std::string, std::string>& Engine::seen_files(const std::string& dag) const {
  return rooms_->files.seen(dag);
}

}  // namespace dagward::engine
