#include "worker/cgroup/budget_cgroup.hpp"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "worker/cgroup/attempt_cgroup.hpp"

namespace dagward::worker {
namespace {

namespace fs = std::filesystem;

/// In version 2, a cgroup that divides its memory among others can have no process of its own.
constexpr std::string_view kOwnProcesses = "dagward-own";
constexpr Duration kSharingInterval = 100ms;

/// The cgroup of a systemd unit may be writable although it is systemd's to manage.
bool is_kept_by_systemd(const os::Path& folder, bool is_started_once) {
  const os::Path kind = folder.extension();
  if (kind == ".service") return !is_started_once;
  return kind == ".slice" || (kind == ".scope" && ::getxattr(folder.c_str(), "user.delegate", nullptr, 0) < 0);
}

bool has_word(const os::Path& file, std::string_view word) {
  const std::string text = os::try_read_file(file, kKiB).value_or("");
  return std::ranges::count(split_words(trim(text)), word) > 0;
}

/// Has a cgroup of version 2 divide its memory among those below it, and returns whether it now does.
bool divide_memory(const os::Path& folder) {
  const os::Path divided = folder / "cgroup.subtree_control";
  if (has_word(divided, "memory")) return true;
  if (!has_word(folder / "cgroup.controllers", "memory")) return false;
  // Other processes in the cgroup are not Dagward's to move.
  if (os::read_cgroup_number(folder / "cgroup.procs") != ::getpid()) return false;
  ::mkdir((folder / kOwnProcesses).c_str(), 0755);
  return os::write_cgroup_setting(folder / kOwnProcesses / "cgroup.procs", "0") &&
         os::write_cgroup_setting(divided, "+memory");
}

std::vector<os::Path> cgroups_of_other_instances(const os::Path& own) {
  std::vector<os::Path> found;
  std::error_code gone;
  for (fs::directory_iterator unit(own.parent_path().parent_path(), gone), end; unit != end; unit.increment(gone)) {
    const os::Path folder = unit->path() / own.filename();
    if (folder != own && ::access(folder.c_str(), W_OK) == 0) found.push_back(folder);
  }
  return found;
}

Bytes largest_task_in(const os::Path& folder) {
  Bytes largest = 0;
  std::error_code gone;
  for (fs::directory_iterator entry(folder, gone), end; entry != end; entry.increment(gone)) {
    if (entry->is_directory(gone)) largest = std::max(largest, memory_held(entry->path()));
  }
  return largest;
}

}  // namespace

std::unique_ptr<BudgetCgroup> BudgetCgroup::make(os::Loop& loop, const std::string& name, bool is_started_once) {
  auto cgroup = os::find_cgroup("memory");
  if (!cgroup) return nullptr;
  os::Path& folder = cgroup->folder;
  if (folder.filename() == kOwnProcesses) folder = folder.parent_path();
  if (cgroup->version == 2 && (is_kept_by_systemd(folder, is_started_once) || !divide_memory(folder))) return nullptr;
  folder /= name;
  auto made = std::make_unique<BudgetCgroup>(
      loop, *cgroup,
      is_started_once && cgroup->version == 2 ? cgroups_of_other_instances(folder) : std::vector<os::Path>());
  return made->create() ? std::move(made) : nullptr;
}

BudgetCgroup::BudgetCgroup(os::Loop& loop, os::Cgroup cgroup, std::vector<os::Path> earlier)
    : cgroup_(std::move(cgroup)), earlier_(std::move(earlier)), timer_(loop, [this] { set_limits(); }) {}

// A worker that has only just become idle still has its cgroup.
void BudgetCgroup::remove() const { remove_cgroup(cgroup_.folder); }

// Tasks get no swap, where a greedy one would slow the whole machine down long before it met a limit.
bool BudgetCgroup::create() const {
  const os::Path& folder = cgroup_.folder;
  if (::mkdir(folder.c_str(), 0755) < 0 && errno != EEXIST) return false;
  if (cgroup_.version == 1) return os::write_cgroup_setting(folder / "memory.swappiness", "0");
  os::write_cgroup_setting(folder / "memory.swap.max", "0");
  return os::write_cgroup_setting(folder / "cgroup.subtree_control", "+memory");
}

void BudgetCgroup::set_budget(Bytes budget) {
  budget_ = budget;
  set_limits();
}

Bytes BudgetCgroup::held() const {
  Bytes held = memory_held(cgroup_.folder);
  for (const os::Path& folder : earlier_) held += memory_held(folder);
  return held;
}

bool BudgetCgroup::contains(std::string_view folder) const {
  const auto is_above = [&](const os::Path& each) { return folder.starts_with(each.native() + '/'); };
  return is_above(cgroup_.folder) || std::ranges::any_of(earlier_, is_above);
}

void BudgetCgroup::restore_if_removed() {
  if (::access(cgroup_.folder.c_str(), F_OK) == 0) return;
  if (!create()) os::throw_errno("cannot create the cgroup " + cgroup_.folder.string());
  set_limits();
}

// Each cgroup may have what the others leave of the budget. All but the one with the largest task can always grow a
// little, so that it is that task which the kernel kills.
void BudgetCgroup::set_limits() {
  if (budget_ == 0) return;
  std::erase_if(earlier_,
                [](const os::Path& each) { return os::read_cgroup_number(each / "cgroup.events", "populated") != 1; });
  if (earlier_.empty()) {
    os::write_cgroup_setting(cgroup_.folder / (cgroup_.version == 1 ? "memory.limit_in_bytes" : "memory.max"),
                             std::to_string(budget_));
    return;
  }
  std::vector<std::pair<os::Path, Bytes>> sharers{{cgroup_.folder, memory_held(cgroup_.folder)}};
  for (const os::Path& folder : earlier_) sharers.emplace_back(folder, memory_held(folder));
  Bytes left = budget_;
  for (const auto& [folder, held] : sharers) left -= held;
  // Finding the largest task takes a read for each, and matters only when the budget is nearly used up.
  const bool is_tight = left < budget_ / 8;
  const auto size_of_task = [&](const auto& each) { return is_tight ? largest_task_in(each.first) : 0; };
  const os::Path& largest = std::ranges::max_element(sharers, {}, size_of_task)->first;
  for (const auto& [folder, held] : sharers) {
    const Bytes room = folder == largest ? left : std::max(left, budget_ / 8);
    os::write_cgroup_setting(folder / "memory.max", std::to_string(std::max<Bytes>(held + room, 0)));
  }
  timer_.set(os::now().steady + kSharingInterval);
}

}  // namespace dagward::worker
