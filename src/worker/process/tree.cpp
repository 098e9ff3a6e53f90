#include "worker/process/tree.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <set>

namespace dagward::worker {
namespace {

std::vector<os::Process> find_processes(const std::vector<pid_t>& pids) {
  std::vector<os::Process> processes;
  for (const pid_t pid : pids) {
    if (auto process = os::find_process(pid)) processes.push_back(std::move(*process));
  }
  return processes;
}

std::vector<os::Process> own_descendants(const std::vector<os::Process>& processes) {
  return with_descendants(processes, [self = ::getpid()](const os::Process& each) { return each.parent == self; });
}

std::set<pid_t> pids_of(const std::vector<os::Process>& processes) {
  std::set<pid_t> pids;
  for (const os::Process& process : processes) pids.insert(process.pid);
  return pids;
}

}  // namespace

std::vector<os::Process> all_processes() { return find_processes(os::list_pids()); }

std::vector<os::Process> with_descendants(const std::vector<os::Process>& processes,
                                          const std::function<bool(const os::Process&)>& is_root) {
  std::vector<os::Process> found;
  std::multimap<pid_t, const os::Process*> by_parent;
  for (const os::Process& process : processes) {
    if (is_root(process)) {
      found.push_back(process);
    } else {
      by_parent.emplace(process.parent, &process);
    }
  }
  for (std::size_t next = 0; next < found.size(); ++next) {
    while (const auto child = by_parent.extract(found[next].pid)) found.push_back(*child.mapped());
  }
  std::erase_if(found, [](const os::Process& process) { return process.dead; });
  return found;
}

Descendants::Descendants(pid_t session) : session_(session) {
  const std::vector<os::Process> processes = all_processes();
  std::ranges::copy_if(processes, std::back_inserter(children_),
                       [self = ::getpid()](const os::Process& each) { return each.parent == self; });
  others_ = own_descendants(processes);
  of_session_ = with_descendants(others_, [&](const os::Process& each) { return each.session == session; });
  std::erase_if(others_, [pids = pids_of(of_session_)](const os::Process& each) { return pids.contains(each.pid); });
}

std::vector<os::Process> Descendants::all() const {
  std::vector<os::Process> processes = of_session_;
  processes.insert(processes.end(), others_.begin(), others_.end());
  return processes;
}

void Descendants::signal_part(bool is_session, int signal) const {
  std::set<pid_t> groups;
  for (const os::Process& child : children_) {
    if ((child.session == session_) == is_session) groups.insert(::getpgid(child.pid));
  }
  std::erase_if(groups, [own = ::getpgrp()](pid_t group) { return group <= 1 || group == own; });
  for (const pid_t group : groups) ::kill(-group, signal);
  for (const os::Process& process : is_session ? of_session_ : others_) {
    if (!groups.contains(::getpgid(process.pid))) os::signal_process(process, signal);
  }
}

std::vector<os::Process> signal_descendants(int signal) {
  auto descendants = own_descendants(all_processes());
  for (const os::Process& process : descendants) os::signal_process(process, signal);
  return descendants;
}

Bytes MemoryGauge::sample() {
  const std::vector<pid_t> pids = os::list_pids();
  std::vector<pid_t> unknown;
  std::ranges::set_difference(pids, strangers_, std::back_inserter(unknown));
  const std::vector<os::Process> seen = find_processes(unknown);
  const std::vector<os::Process> ours = own_descendants(seen);

  // A process whose parent ended during the scan cannot be traced either way, and is read again next time.
  const auto strangers = with_descendants(seen, [&, self = ::getpid()](const os::Process& process) {
    return process.pid != self && process.parent != self &&
           (process.parent == 0 || std::ranges::binary_search(strangers_, process.parent));
  });
  std::erase_if(strangers_, [&](pid_t pid) { return !std::ranges::binary_search(pids, pid); });
  for (const os::Process& process : strangers) strangers_.push_back(process.pid);
  std::ranges::sort(strangers_);
  std::erase_if(strangers_, [own = pids_of(ours)](pid_t pid) { return own.contains(pid); });

  Bytes total = 0;
  for (const os::Process& process : ours) total += process.resident;
  // Dividing shared pages walks page tables, so it is done only where the quick sum would matter.
  if (total > peak_ && ours.size() > 1) {
    total = 0;
    for (const os::Process& process : ours) total += os::proportional_memory(process);
  }
  return peak_ = std::max(peak_, total);
}

}  // namespace dagward::worker
