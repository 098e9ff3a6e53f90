#pragma once

// Linux's control groups, of version 1 or 2, and the share of the machine that they leave to this process.

#include <optional>
#include <string_view>

#include "dagward/os/file.hpp"

namespace dagward::os {

struct Cgroup {
  Path folder;
  Path top;  ///< Where the hierarchy is mounted. It is `folder` or lies above it.
  int version = 2;
};

/// Returns the cgroup that a process is in for this controller, such as `memory`, or nothing if none is mounted.
std::optional<Cgroup> find_cgroup(std::string_view controller, const Path& process = "/proc/self");

/// A cgroup that is open for children to be started in it.
struct CgroupEntrance {
  /// Throws `std::system_error`.
  explicit CgroupEntrance(Cgroup to);

  Cgroup cgroup;
  Fd file;  ///< The folder of a cgroup of version 2, or the list of threads of one of version 1.
};

/// A number of a cgroup that is kept open, since opening its file costs more than reading it.
class CgroupNumber {
 public:
  CgroupNumber() = default;
  /// With a `name`, the file has a name and a number in each line. The name must outlive this.
  explicit CgroupNumber(const Path& file, std::string_view name = {}) : file_(try_open(file, O_RDONLY)), name_(name) {}

  /// Returns nothing for `max`, and if there is no such number.
  [[nodiscard]] std::optional<std::int64_t> read() const;

 private:
  Fd file_;
  std::string_view name_;
};

inline std::optional<std::int64_t> read_cgroup_number(const Path& file, std::string_view name = {}) {
  return CgroupNumber(file, name).read();
}

/// Returns false, with `errno` set, if the kernel refuses the value or has no such setting.
bool write_cgroup_setting(const Path& file, std::string_view value);

struct Capacity {
  int cores = 0;
  Bytes memory = 0;

  bool operator==(const Capacity&) const = default;
};

/// Returns the machine's cores and memory, or less where a cgroup of the process has a quota, as a container or a
/// systemd unit may. A part of a core counts as a whole one.
Capacity usable_capacity(const Path& process = "/proc/self");

}  // namespace dagward::os
