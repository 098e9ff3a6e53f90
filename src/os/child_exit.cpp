#include "dagward/os/child_exit.hpp"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dagward/os/file.hpp"

namespace dagward::os {

bool await_exit(pid_t child, const std::function<bool()>& gives_up) {
  // The pidfd only ends each wait early, so the child is still heard out if there is no descriptor for one.
  const Fd exit(static_cast<int>(::syscall(SYS_pidfd_open, child, 0)));
  while (true) {
    pollfd wait{exit.get(), POLLIN, 0};
    ::poll(&wait, 1, 100);
    siginfo_t ended{};
    ::waitid(P_PID, static_cast<id_t>(child), &ended, WEXITED | WNOHANG | WNOWAIT);
    if (gives_up()) return false;
    if (ended.si_pid != 0) return true;
  }
}

}  // namespace dagward::os
