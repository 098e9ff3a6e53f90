#pragma once

// Files and descriptors. Everything here throws `std::system_error`, with the path in its message.

#include <fcntl.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "dagward/model/units.hpp"

namespace dagward::os {

using Path = std::filesystem::path;

/// Owns a descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  [[nodiscard]] int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

[[noreturn]] void throw_errno(const std::string& doing);

/// Passes on the result of a system call, unless it failed.
template <class T>
T checked(T result, const char* doing) {
  if (result < 0) throw_errno(doing);
  return result;
}

std::string error_text(int error);

/// No child inherits what these open. `try_open` gives an empty `Fd` and leaves `errno` set.
Fd try_open(const Path& path, int flags, mode_t mode = 0600);
Fd open_file(const Path& path, int flags, mode_t mode = 0600);

struct Pipe {
  Fd read;
  Fd write;
};
Pipe make_pipe();

Bytes size_of(const Fd& file);

/// Up to `most` bytes from `offset`; fewer only at the end of the file.
std::string read_at(const Fd& file, Bytes offset, Bytes most);

std::string read_file(const Path& path, Bytes most);

/// Nothing if it cannot be read, which is how `/proc` tells of a process that has gone.
std::optional<std::string> try_read_file(const Path& path, Bytes most);

void write_at(const Fd& file, Bytes offset, std::string_view bytes);

/// Renames a finished file or folder into place, so that a power cut leaves the old one or the new one.
void publish(const Path& draft, const Path& path);
void replace_file(const Path& path, std::string_view bytes, mode_t mode = 0600);

/// Creates the folder, whose parent exists, with this mode whatever the umask. An existing one is left as it is.
void make_folder(const Path& path, mode_t mode);

/// Follows no link, and gets through folders that were made read-only. Returns whether it is gone.
bool remove_tree(const Path& path);

/// Takes the lock that `file` and its inherited copies share, unless another holds it.
bool try_lock(const Fd& file);

/// An absolute path with no `.` parts and no final slash. Symlinks stay unresolved.
Path absolute(const Path& path);

struct DiskSpace {
  Bytes free = 0;
  std::optional<std::int64_t> free_inodes;  ///< None where the file system makes them on demand.
};
DiskSpace disk_space(const Path& path);

}  // namespace dagward::os
