#include "dagward/os/memory_file.hpp"

#include <sys/mman.h>

namespace dagward::os {

Fd memory_file(std::string_view bytes) {
  Fd file(checked(::memfd_create("dagward", MFD_CLOEXEC), "cannot make a file in memory"));
  write_at(file, 0, bytes);
  return file;
}

}  // namespace dagward::os
