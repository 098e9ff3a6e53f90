#include "dagward/worker/commit_tree.hpp"

#include <sys/stat.h>

#include <array>

#include "dagward/model/text.hpp"

namespace dagward::worker {
namespace {

constexpr Bytes kLongestFileList = 256 * kMiB;

std::optional<std::int64_t> modified_at(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) < 0 ? std::nullopt : std::optional(status.st_mtim.tv_sec);
}

}  // namespace

os::Path top_of(const Tree& tree) {
  return tree.folder.substr(0, tree.folder.find("/" + tree.revision)) + "/" + tree.revision;
}

void write_file_list(const os::Path& list, const os::Path& folder, const std::vector<std::string>& files) {
  // The time is in the past, so that a change in this very second gets another.
  const timespec time{.tv_sec = std::time(nullptr) - 2};
  const auto set_time = [times = std::array{time, time}](const os::Path& path) {
    os::checked(::utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW), "cannot set a file's time");
  };
  std::string text;
  for (const std::string& file : files) {
    set_time(folder / file);
    set_time((folder / file).parent_path());
    text.append(file) += '\0';
  }
  os::replace_file(list, text);
  os::checked(::chmod(list.c_str(), 0444), "cannot set the mode of a list of files");
  set_time(list);
}

std::optional<os::Path> find_changed_file(const os::Path& top, LookAt depth) {
  os::Path list = file_list_of(top);
  const auto stamp = modified_at(list);
  const std::string files = os::try_read_file(list, kLongestFileList).value_or("");
  if (files.empty()) return list;
  const auto has_changed = [&](std::string_view path) { return modified_at(top / path) != stamp; };
  std::optional<std::string_view> folder;
  bool is_suspect = false;
  for (const std::string_view file : split(files, '\0')) {
    if (const auto parent = file.substr(0, file.rfind('/') + 1); std::exchange(folder, parent) != parent)
      is_suspect = depth == LookAt::AllFiles || has_changed(parent);
    if (is_suspect && !file.empty() && has_changed(file)) return top / file;
  }
  return std::nullopt;
}

}  // namespace dagward::worker
