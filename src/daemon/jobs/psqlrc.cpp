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

os::Path provide_psqlrc(const Home& home) {
  // Tasks of every user read it, whatever the daemon's umask.
  constexpr mode_t kMode = 0644;
  os::Path path = home.root() / "psqlrc";
  if (os::try_read_file(path, kKiB) != kPsqlrc) {
    os::replace_file(path, kPsqlrc, kMode);
    os::checked(::chmod(path.c_str(), kMode), "cannot open the file psqlrc to every user");
  }
  return path;
}

}  // namespace dagward::daemon
