#include "dagward/os/cgroup.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "dagward/model/text.hpp"
#include "dagward/os/mounts.hpp"

namespace dagward::os {
namespace {

bool lists(std::string_view names, std::string_view name) { return std::ranges::count(split(names, ','), name) > 0; }

/// Returns the process's path in the hierarchy that has the controller. Version 2 has those that no other has.
std::optional<std::pair<Path, int>> path_and_version(std::string_view controller, const Path& process) {
  const std::string memberships = try_read_file(process / "cgroup", kMiB).value_or("");
  std::optional<std::pair<Path, int>> unified;
  for (const std::string_view line : split(memberships, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() < 3) continue;
    const Path path = line.substr(fields[0].size() + fields[1].size() + 2);
    if (lists(fields[1], controller)) return std::pair(path, 1);
    if (fields[1].empty()) unified.emplace(path, 2);
  }
  return unified;
}

/// A quota of any cgroup above holds too.
std::vector<Path> folders_upwards(const std::optional<Cgroup>& cgroup) {
  if (!cgroup) return {};
  std::vector<Path> folders{cgroup->folder};
  while (folders.back() != cgroup->top && folders.back().has_relative_path())
    folders.push_back(folders.back().parent_path());
  return folders;
}

std::optional<std::int64_t> core_quota(const Path& folder) {
  auto quota = read_cgroup_number(folder / "cpu.cfs_quota_us");
  auto period = read_cgroup_number(folder / "cpu.cfs_period_us");
  const std::string both = try_read_file(folder / "cpu.max", kKiB).value_or("");
  if (const auto words = split_words(trim(both)); words.size() == 2) {
    quota = parse_integer(words[0]);
    period = parse_integer(words[1]);
  }
  if (!quota || !period || *quota <= 0 || *period <= 0) return std::nullopt;
  return (*quota + *period - 1) / *period;
}

}  // namespace

std::optional<Cgroup> find_cgroup(std::string_view controller, const Path& process) {
  const auto membership = path_and_version(controller, process);
  if (!membership) return std::nullopt;
  const auto& [path, version] = *membership;
  // The folder is for this process to open, and the other may have mounts of its own.
  const std::string mounts = try_read_file(process.parent_path() / "self/mountinfo", kGiB).value_or("");
  std::optional<Cgroup> found;
  for (const Mount& mount : parse_mounts(mounts)) {
    if (mount.type != (version == 2 ? "cgroup2" : "cgroup")) continue;
    if (version == 1 && !lists(mount.options, controller)) continue;
    // A container may have only its own part of the hierarchy mounted.
    const Path below = path.lexically_relative(mount.root);
    if (!below.empty() && *below.begin() != "..")
      found = {os::absolute(Path(mount.point) / below), mount.point, version};
  }
  return found;
}

CgroupEntrance::CgroupEntrance(Cgroup to)
    : cgroup(std::move(to)),
      file(cgroup.version == 2 ? open_file(cgroup.folder, O_PATH | O_DIRECTORY)
                               : open_file(cgroup.folder / "tasks", O_WRONLY)) {}

// The kernel makes such a file anew for each read from its start, and gives all of it at once.
std::optional<std::int64_t> CgroupNumber::read() const {
  std::array<char, 8 * kKiB> buffer;
  const ssize_t size = file_ ? ::pread(file_.get(), buffer.data(), buffer.size(), 0) : 0;
  const std::string_view text(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  if (name_.empty()) return parse_integer(trim(text));
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(name_) && line.substr(name_.size()).starts_with(' '))
      return parse_integer(line.substr(name_.size() + 1));
  }
  return std::nullopt;
}

bool write_cgroup_setting(const Path& file, std::string_view value) {
  const Fd setting = try_open(file, O_WRONLY);
  return setting && ::write(setting.get(), value.data(), value.size()) >= 0;
}

Capacity usable_capacity(const Path& process) {
  cpu_set_t allowed;
  checked(::sched_getaffinity(0, sizeof allowed, &allowed), "cannot count the cores");
  std::int64_t cores = CPU_COUNT(&allowed);
  for (const Path& folder : folders_upwards(find_cgroup("cpu", process)))
    cores = std::min(cores, core_quota(folder).value_or(cores));
  Bytes memory = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  for (const Path& folder : folders_upwards(find_cgroup("memory", process))) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"})
      memory = std::min(memory, read_cgroup_number(folder / file).value_or(memory));
  }
  return {static_cast<int>(cores), memory};
}

}  // namespace dagward::os
