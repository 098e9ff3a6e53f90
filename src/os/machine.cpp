#include "dagward/os/machine.hpp"

#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>

#include "dagward/model/text.hpp"

namespace dagward::os {

Instant now() {
  return {std::chrono::floor<Duration>(std::chrono::system_clock::now()),
          std::chrono::floor<Duration>(std::chrono::steady_clock::now())};
}

const std::string& boot_id() {
  static const std::string id(trim(read_file("/proc/sys/kernel/random/boot_id", kKiB)));
  return id;
}

std::string host_name() {
  utsname system{};
  checked(::uname(&system), "cannot read the host name");
  return storable(system.nodename);
}

Path own_executable() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::uint64_t random_number() {
  std::uint64_t number = 0;
  checked(::getrandom(&number, sizeof number, 0), "cannot get random bytes");
  return number;
}

std::optional<std::string> environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

}  // namespace dagward::os
