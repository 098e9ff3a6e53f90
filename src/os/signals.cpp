#include "dagward/os/signals.hpp"

#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <limits>

#include "dagward/os/machine.hpp"

namespace dagward::os {

Signals::Signals(std::initializer_list<int> signals) {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int signal : signals) ::sigaddset(&set, signal);
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  fd_ = Fd(checked(::signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), "cannot watch signals"));
}

std::optional<int> Signals::take() {
  signalfd_siginfo info{};
  if (::read(fd_.get(), &info, sizeof info) <= 0) return std::nullopt;
  return static_cast<int>(info.ssi_signo);
}

Wakeup::Wakeup() : fd_(checked(::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "cannot make an event")) {}

void Wakeup::raise() const { ::eventfd_write(fd_.get(), 1); }

void Wakeup::clear() const {
  eventfd_t count = 0;
  ::eventfd_read(fd_.get(), &count);
}

int poll_timeout(std::optional<SteadyTime> deadline) {
  if (!deadline) return -1;
  const std::int64_t left = std::chrono::ceil<std::chrono::milliseconds>(*deadline - now().steady).count();
  return static_cast<int>(std::clamp<std::int64_t>(left, 0, std::numeric_limits<int>::max()));
}

}  // namespace dagward::os
