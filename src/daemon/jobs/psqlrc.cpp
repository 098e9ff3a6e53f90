#include "daemon/jobs/psqlrc.hpp"

#include <sys/stat.h>

namespace dagward::daemon {
namespace {

// psql reads this file after its command line, and in place of the user's own. So the first line gives way to a command
// line that names the setting, and the second reads the user's file, which has the last word.
constexpr std::string_view kPsqlrc =
    "\\set ON_ERROR_STOP `/bin/grep -qsa ON_ERROR_STOP= /proc/$PPID/cmdline && echo :ON_ERROR_STOP || echo on`\n"
    "\\i `for f in ~/.psqlrc-$((:VERSION_NUM / 10000)) ~/.psqlrc /dev/null; do test -r \"$f\" && break; done; "
    "echo \"$f\"`\n";

}  // namespace

const os::Path& PsqlrcFile::provide() const {
  // Tasks of every user read it, whatever the daemon's umask.
  constexpr mode_t kMode = 0644;
  // This is done for every task, so the file is read only once, and after that its size has to vouch for it.
  if (std::error_code missing; was_read_ && std::filesystem::file_size(path_, missing) == kPsqlrc.size()) return path_;
  if (os::try_read_file(path_, kKiB) != kPsqlrc) {
    os::replace_file(path_, kPsqlrc, kMode);
    os::checked(::chmod(path_.c_str(), kMode), "cannot open the file psqlrc to every user");
  }
  was_read_ = true;
  return path_;
}

}  // namespace dagward::daemon
