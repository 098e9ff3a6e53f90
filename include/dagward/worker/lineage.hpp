#pragma once

#include <set>
#include <string>

#include "dagward/os/file.hpp"

namespace dagward::worker {

/// What `/proc` shows to any account of where a process comes from. It tells whether the process is part of a task.
class Lineage {
 public:
  /// `workers` is the home's folder of workers. It may block, and throws `std::system_error`.
  Lineage(pid_t pid, const os::Path& workers);

  /// Whether the process was there to be looked at.
  [[nodiscard]] bool is_known() const { return is_known_; }
  /// Whether the process descends from a worker of the home. A worker adopts its task's orphans, so no process of the
  /// task can hide that while the worker lives.
  [[nodiscard]] bool is_below_worker() const { return is_below_worker_; }
  /// Whether `belongs_to` can be true of any attempt.
  [[nodiscard]] bool may_belong_to_attempt() const { return !marks_.empty() || !mounted_outputs_.empty(); }
  /// Whether the process is part of the attempt that has this run's folder and this `TMPDIR`.
  [[nodiscard]] bool belongs_to(const std::string& run_folder, const std::string& scratch) const;

 private:
  bool is_known_ = false;
  bool is_below_worker_ = false;
  std::set<std::uint64_t> marks_;
  std::set<std::string> mounted_outputs_;  ///< A container descends from no worker, but has its output file mounted.
};

}  // namespace dagward::worker
