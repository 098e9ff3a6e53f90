#pragma once

#include <set>

#include "support/process.hpp"

namespace dagward::test {

/// Returns the test's living processes that run this program. A child has its parent's name until it has executed a
/// program of its own, so such a child is left out.
inline std::vector<os::Process> processes_running(std::string_view name) {
  std::vector<os::Process> found = descendants();
  std::erase_if(found, [&](const os::Process& each) { return each.name != name; });
  std::set<pid_t> pids;
  for (const os::Process& each : found) pids.insert(each.pid);
  std::erase_if(found, [&](const os::Process& each) { return pids.contains(each.parent); });
  return found;
}

}  // namespace dagward::test
