#pragma once

// Files and descriptors. Unless a comment says otherwise, a failure throws `std::system_error`.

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

/// Returns the result of a system call, or throws if it is negative.
template <class T>
T checked(T result, const char* doing) {
  if (result < 0) throw_errno(doing);
  return result;
}

std::string error_text(int error);

/// These open a file that no child process inherits. On failure, `try_open` returns an empty `Fd` and leaves `errno`
/// set.
Fd try_open(const Path& path, int flags, mode_t mode = 0600);
Fd open_file(const Path& path, int flags, mode_t mode = 0600);

struct Pipe {
  Fd read;
  Fd write;
};
Pipe make_pipe();

Bytes size_of(const Fd& file);

/// Reads `most` bytes from `offset`, or fewer if the file ends sooner.
std::string read_at(const Fd& file, Bytes offset, Bytes most);

std::string read_file(const Path& path, Bytes most);

/// Returns nothing if the file cannot be read.
std::optional<std::string> try_read_file(const Path& path, Bytes most);

void write_at(const Fd& file, Bytes offset, std::string_view bytes);

/// Flushes a finished file or folder and renames it to `path`, so that a power cut leaves either the old one or the
/// new.
void publish(const Path& draft, const Path& path);
void replace_file(const Path& path, std::string_view bytes, mode_t mode = 0600);

/// Creates the folder with exactly this mode, whatever the umask. Its parent must exist. An existing folder is left as
/// it is.
void make_folder(const Path& path, mode_t mode);

/// Removes a file or a folder with all its content, read-only folders included, and returns whether it is gone. It
/// follows no link, enters no mount, and does not throw.
bool remove_tree(const Path& path);

/// Takes an exclusive lock on the file, and returns false if someone else holds it. Inherited copies of the descriptor
/// share the lock.
bool try_lock(const Fd& file);

/// Returns an absolute path with no `.` parts and no final slash. Symlinks stay unresolved.
Path absolute(const Path& path);

struct DiskSpace {
  Bytes free = 0;
  std::optional<std::int64_t> free_inodes;  ///< It is unset if the file system makes inodes on demand.
};
DiskSpace disk_space(const Path& path);

}  // namespace dagward::os
