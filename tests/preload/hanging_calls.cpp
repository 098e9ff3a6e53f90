// Stands in for a network file system or a directory service that does not answer. A FIFO would not do, since the
// daemon opens files without blocking. While `$BOX/NAME.hangs` exists, opening a file of that name or looking up a user
// of that name waits, and `$BOX/NAME.reached` tells the test so.

#include <dlfcn.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
// The kernel's header has the flags, without the C library's declaration of `open`.
#include <linux/fcntl.h>

#include <cstdlib>
#include <string>
#include <string_view>

namespace {

void hang_if_asked(std::string_view name) {
  const char* box = std::getenv("BOX");
  if (box == nullptr) return;
  const std::string stem = std::string(box).append("/").append(name.substr(name.rfind('/') + 1));
  while (::access((stem + ".hangs").c_str(), F_OK) == 0) {
    ::mknod((stem + ".reached").c_str(), S_IFREG | 0644, 0);
    ::usleep(10'000);
  }
}

}  // namespace

extern "C" int open(const char* path, int flags, mode_t mode) {
  hang_if_asked(path);
  return static_cast<int>(::syscall(SYS_openat, AT_FDCWD, path, flags, mode));
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones.
extern "C" int getpwnam_r(const char* name, passwd* entry, char* buffer, size_t size, passwd** result) {
  hang_if_asked(name);
  return reinterpret_cast<decltype(&getpwnam_r)>(::dlsym(RTLD_NEXT, "getpwnam_r"))(name, entry, buffer, size, result);
}
