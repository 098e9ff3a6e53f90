#include "logscan/log_pieces.hpp"

#include <algorithm>
#include <system_error>

namespace dagward::logscan {

os::Path segment_folder(const os::Path& log) { return log.native() + ".more"; }
os::Path piece_path(const os::Path& log, Bytes start) {
  return start == 0 ? log : segment_folder(log) / std::to_string(start);
}

std::vector<Bytes> piece_starts(const os::Path& log) {
  std::vector<Bytes> starts{0};
  std::error_code none_yet;
  for (const auto& entry : std::filesystem::directory_iterator(segment_folder(log), none_yet)) {
    if (const auto start = parse_integer(entry.path().filename().native())) starts.push_back(*start);
  }
  std::ranges::sort(starts);
  return starts;
}

os::Fd open_piece(const os::Path& log, Bytes start, int access) {
  const auto open_in = [](const os::Fd& folder, const os::Path& path, int flags) {
    return folder ? os::Fd(::openat(folder.get(), path.filename().c_str(), flags | O_NOFOLLOW | O_CLOEXEC)) : os::Fd();
  };
  os::Fd folder = os::try_open(log.parent_path(), O_PATH | O_DIRECTORY | O_NOFOLLOW);
  if (start > 0) folder = open_in(folder, segment_folder(log), O_PATH | O_DIRECTORY);
  return open_in(folder, piece_path(log, start), access | O_NONBLOCK);
}

}  // namespace dagward::logscan
