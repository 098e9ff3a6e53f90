#include "dagward/os/file.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>

namespace dagward::os {

namespace fs = std::filesystem;

Fd::~Fd() {
  if (fd_ >= 0) ::close(fd_);
}

void throw_errno(const std::string& doing) { throw std::system_error(errno, std::generic_category(), doing); }

std::string error_text(int error) { return std::generic_category().message(error); }

Fd try_open(const Path& path, int flags, mode_t mode) { return Fd(::open(path.c_str(), flags | O_CLOEXEC, mode)); }

Fd open_file(const Path& path, int flags, mode_t mode) {
  Fd file = try_open(path, flags, mode);
  if (!file) throw_errno("cannot open " + path.string());
  return file;
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

Bytes size_of(const Fd& file) {
  struct stat status{};
  checked(::fstat(file.get(), &status), "cannot read a file's size");
  return status.st_size;
}

std::string read_at(const Fd& file, Bytes offset, Bytes most) {
  std::string bytes;
  while (std::ssize(bytes) < most) {
    const std::size_t have = bytes.size();
    const Bytes want = std::min(most - std::ssize(bytes), std::max(4 * kKiB, std::ssize(bytes)));
    bytes.resize(have + static_cast<std::size_t>(want));
    const ssize_t got = ::pread(file.get(), &bytes[have], bytes.size() - have, offset + static_cast<Bytes>(have));
    bytes.resize(have + static_cast<std::size_t>(checked(got, "cannot read")));
    if (got == 0) break;
  }
  return bytes;
}

std::string read_file(const Path& path, Bytes most) {
  // Without O_NONBLOCK, a FIFO in a file's place would hang the caller.
  const Fd file = open_file(path, O_RDONLY | O_NONBLOCK);
  try {
    return read_at(file, 0, most);
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "cannot read " + path.string());
  }
}

std::optional<std::string> try_read_file(const Path& path, Bytes most) {
  const Fd file = try_open(path, O_RDONLY | O_NONBLOCK);
  if (!file) return std::nullopt;
  try {
    return read_at(file, 0, most);
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

void write_at(const Fd& file, Bytes offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = checked(::pwrite(file.get(), bytes.data(), bytes.size(), offset), "cannot write");
    bytes.remove_prefix(static_cast<std::size_t>(written));
    offset += written;
  }
}

void publish(const Path& draft, const Path& path) {
  if (::fsync(open_file(draft, O_RDONLY).get()) < 0) throw_errno("cannot write " + draft.string());
  fs::rename(draft, path);
  if (::fsync(open_file(os::absolute(path).parent_path(), O_RDONLY).get()) < 0) {
    throw_errno("cannot write " + path.string());
  }
}

void replace_file(const Path& path, std::string_view bytes, mode_t mode) {
  const Path draft = path.string() + ".new";
  write_at(open_file(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, mode), 0, bytes);
  publish(draft, path);
}

void make_folder(const Path& path, mode_t mode) {
  if (::mkdir(path.c_str(), mode) == 0 ? ::chmod(path.c_str(), mode) < 0 : errno != EEXIST) {
    throw_errno("cannot create " + path.string());
  }
}

bool try_lock(const Fd& file) {
  if (::flock(file.get(), LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) throw_errno("cannot take a file lock");
  return false;
}

Path absolute(const Path& path) {
  Path clean;
  for (const Path& part : fs::absolute(path)) {
    if (!part.empty() && part != ".") clean /= part;
  }
  return clean;
}

DiskSpace disk_space(const Path& path) {
  struct statvfs status{};
  if (::statvfs(path.c_str(), &status) < 0) throw_errno("cannot measure the disk of " + path.string());
  DiskSpace space{.free = static_cast<Bytes>(status.f_bavail * status.f_frsize)};
  if (status.f_files > 0) space.free_inodes = static_cast<std::int64_t>(status.f_favail);
  return space;
}

}  // namespace dagward::os
