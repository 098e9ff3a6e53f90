#include "worker/pool/unrecorded.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

#include "dagward/model/text.hpp"
#include "worker/files/worker_files.hpp"

namespace dagward::worker {
namespace {

constexpr std::string_view kEnd = "\nend\n";

}  // namespace

std::string UnrecordedAttemptsFile::entry_for(const Assignment& attempt) {
  return fmt::format("{}/{}/{}", attempt.run_folder, attempt.key.task, attempt.key.number);
}

std::string UnrecordedAttemptsFile::heading() const {
  struct stat status{};
  ::stat(folder_.c_str(), &status);
  return fmt::format("folder {}", status.st_ino);
}

std::optional<std::set<std::string>> UnrecordedAttemptsFile::read() const {
  const std::string text = os::try_read_file(unrecorded_path(folder_), kGiB).value_or("");
  if (!text.ends_with(kEnd)) return std::nullopt;
  const auto lines = split(std::string_view(text).substr(0, text.size() - kEnd.size()), '\n');
  if (lines.front() != heading()) return std::nullopt;
  return std::set<std::string>(lines.begin() + 1, lines.end());
}

// The list is not flushed to the disk, since no attempt is sent again after a reboot.
void UnrecordedAttemptsFile::write(const std::set<std::string>& entries) const try {
  os::make_folder(folder_, kWorkerFolderMode);
  std::string text = heading();
  for (const std::string& entry : entries) text.append("\n").append(entry);
  os::write_at(os::open_file(unrecorded_path(folder_), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW), 0,
               text.append(kEnd));
} catch (const std::system_error&) {
  ::unlink(unrecorded_path(folder_).c_str());
}

}  // namespace dagward::worker
