#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dagward/model/json.hpp"
#include "dagward/os/process.hpp"
#include "dagward/os/spawn.hpp"

namespace dagward::test {

struct Exited {
  int status = 0;  ///< The exit code, or 128 plus the number of the signal that ended the process.
  std::string out;
  std::string err;

  [[nodiscard]] Json json() const;
};
std::ostream& operator<<(std::ostream& stream, const Exited& result);

/// A process whose output is kept.
class Child {
 public:
  explicit Child(os::Spawn request);

  [[nodiscard]] pid_t pid() const { return process_.pid; }
  void signal(int signal) const { os::signal_process(process_, signal); }
  [[nodiscard]] bool has_exited() const;
  [[nodiscard]] std::string out() const;
  [[nodiscard]] std::string err() const;
  Exited wait() const;

 private:
  os::Fd out_;
  os::Fd err_;
  os::Process process_;
};

Exited run_program(std::vector<std::string> argv, Variables env = {});

bool is_gone(pid_t pid);

/// The living processes that this test has started, directly or not.
std::vector<os::Process> descendants();

/// Keeps every process that the test starts among the test's descendants, and ends any that are left when it is
/// destroyed.
class Reaper {
 public:
  Reaper();
  ~Reaper();
  Reaper(const Reaper&) = delete;
  Reaper& operator=(const Reaper&) = delete;
};

}  // namespace dagward::test
