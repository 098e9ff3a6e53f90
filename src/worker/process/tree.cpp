#include "worker/process/tree.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <set>

namespace dagward::worker {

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

void signal_descendants(int signal) {
  for (const os::Process& process : own_descendants(all_processes())) os::signal_process(process, signal);
}

}  // namespace dagward::worker
