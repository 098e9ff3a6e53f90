#include "worker/pod/installation.hpp"

#include <unistd.h>

#include <cstdio>

#include "dagward/model/text.hpp"

namespace dagward::worker {

int install_program(const os::Path& draft, const PodLayout& layout, std::string_view wanted_checksum) {
  const auto bytes = os::try_read_file(draft, kGiB);
  if (!bytes || std::to_string(checksum(*bytes)) != wanted_checksum) return kUploadIncomplete;
  if (std::rename(draft.c_str(), layout.program().c_str()) < 0) {
    // A later upload has removed this draft.
    if (errno == ENOENT) return kUploadIncomplete;
    os::throw_errno("cannot create " + layout.program().string());
  }
  // If the init container has not opened the pipe yet, it has yet to look for the program too.
  if (const os::Fd pipe = os::try_open(layout.arrival_pipe(), O_RDWR | O_NONBLOCK))
    os::checked(::write(pipe.get(), "\n", 1), "cannot wake the init container");
  return 0;
}

}  // namespace dagward::worker
