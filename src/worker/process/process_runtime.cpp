#include "worker/process/process_runtime.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "dagward/model/text.hpp"
#include "dagward/os/spawn.hpp"
#include "worker/cgroup/attempt_cgroup.hpp"
#include "worker/files/scratch.hpp"
#include "worker/process/leftover_terminator.hpp"
#include "worker/process/memory_sampler.hpp"
#include "worker/process/tree.hpp"
#include "worker/shell/interpreter.hpp"

namespace dagward::worker {
namespace {

constexpr Duration kUnkillableAfter = 10s;
/// A task can make orphans as fast as they are reaped, and its timeout must not wait for that to end.
constexpr int kMostReapedAtOnce = 256;
constexpr Duration kMemoryCheckInterval = 100ms;
/// Meanwhile the worker hears nothing, and what it has checked before the start grows old.
constexpr Duration kLongestWaitForGo = 50ms;

Duration duration_of(timeval time) { return std::chrono::seconds(time.tv_sec) + Duration(time.tv_usec); }

bool needs_script_file(const Job& job) {
  return job.script.starts_with("#!") || text_to_run(job.script).size() >= kArgumentLimit;
}

/// Returns the task's command line, and writes the script to a file if the command line names one.
std::vector<std::string> prepare_command(const Job& job) {
  if (job.script.empty()) return job.argv;
  std::vector<std::string> command = command_on_machine(interpreter_of(job.script));
  if (!needs_script_file(job)) {
    command.insert(command.end(), {"-c", "--", text_to_run(job.script), "bash"});
    return command;
  }
  // The file is an argument and is not executed, so its folder may be mounted with `noexec`.
  const os::Fd file = os::open_file(script_path(job.scratch), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
  os::write_at(file, 0, text_to_run(job.script));
  give_to_task_user(job, file);
  command.push_back(script_path(job.scratch));
  return command;
}

/// A task's main process and everything that descends from it.
class ProcessTask final : public StartedTask {
 public:
  ProcessTask(Job& job, int log, bool raises_oom_score) : has_script_file_(needs_script_file(job)) {
    static const os::Fd no_input = os::open_file("/dev/null", O_RDONLY);
    os::Spawn spawn{.argv = prepare_command(job),
                    .env = std::move(job.env),
                    .workdir = job.workdir,
                    .descriptors = {no_input.get(), log, log},
                    .account = job.account,
                    .open_files = job.open_files,
                    .is_task = raises_oom_score};
    if (job.go_socket) spawn.gate = {*job.go_socket, encode(Order{.go = job.key}), kLongestWaitForGo};
    const std::int64_t tick = os::ticks_since_boot();
    main_pid_ = start_main_process(spawn, job);
    // Reading /proc is slow, and needed only if the clock has ticked meanwhile.
    main_start_time_ =
        os::ticks_since_boot() == tick ? tick : os::find_process(main_pid_).value_or(os::Process{}).start_time;
  }

  TaskSnapshot poll() override {
    using enum TaskPhase;
    const bool has_children = reap_children();
    if (has_children) kill_if_out_of_memory();
    const TaskPhase living_phase = leftovers_ ? LeftoversRunning : Running;
    return {.phase = has_children ? living_phase : Gone, .exit_code = exit_code_, .warning = warning_};
  }

  [[nodiscard]] bool has_backlog() const override { return has_more_to_reap_; }

  bool terminate() override {
    if (leftovers_) return leftovers_->terminate();
    is_terminated_ = true;
    const Descendants descendants(main_pid_);
    descendants.signal_session(SIGTERM);
    descendants.signal_others(SIGTERM);
    // A stopped process handles SIGTERM only once it runs again.
    signal_descendants(SIGCONT);
    return true;
  }

  void kill_daemons() override {
    if (leftovers_) leftovers_->kill_daemons();
  }

  void kill() override {
    const SteadyTime now = os::now().steady;
    if (!first_killed_at_) first_killed_at_ = now;
    const Descendants descendants(main_pid_);
    if (leftovers_) leftovers_->note_all_killed(descendants);
    // Without a cgroup, or for a process that has left it, these do the work.
    descendants.signal_session(SIGKILL);
    descendants.signal_others(SIGKILL);
    if (cgroup_) kill_cgroup(cgroup_->get().folder);
    const std::vector<os::Process> left = descendants.all();
    if (now - *first_killed_at_ < kUnkillableAfter || left.empty()) return;
    warning_ = fmt::format("its process {} ({}) cannot be killed; the attempt, and any retry, waits until it is gone",
                           left.front().pid, one_line(left.front().name));
  }

  std::optional<Bytes> sample_memory() override { return cgroup_ ? std::nullopt : std::optional(memory_.sample()); }

  void complete_handle(Status& status) const override {
    status.leader = main_pid_;
    status.leader_start_time = main_start_time_;
  }

  [[nodiscard]] bool allows_scratch_reuse() const override { return !has_script_file_; }

  [[nodiscard]] TaskEnd end(std::string_view) const override {
    TaskEnd end{.exit_code = exit_code_,
                .leftovers = leftovers_ ? leftovers_->report() : LeftoverReport{},
                .signal = signal_,
                .peak_memory = std::max(largest_child_, memory_.peak()),
                .cpu_time = cpu_time_};
    if (!cgroup_) return end;
    end.peak_memory = cgroup_->peak_memory(largest_child_).value_or(largest_child_);
    end.cpu_time = cgroup_->cpu_time().value_or(cpu_time_);
    // The script may have passed over the death of one of its commands, and still that command's work is not done.
    if (cgroup_->has_run_out_of_memory()) {
      end.reason = Reason::Memory;
      end.cause = cgroup_->out_of_memory_cause();
    }
    return end;
  }

 private:
  pid_t start_main_process(os::Spawn& spawn, const Job& job) try {
    if (!cgroup_ && !job.cgroup.empty()) cgroup_.emplace(job.cgroup, job.memory);
    if (cgroup_) spawn.entrance = &cgroup_->entrance();
    return os::spawn(spawn);
  } catch (const std::system_error& error) {
    // A cgroup that is in the way has this worker's name, so another worker will not meet it.
    if (error.code() == std::errc::operation_canceled || error.code() == std::errc::file_exists)
      throw NotStarted(error.what());
    if (job.cgroup.empty()) throw;
    // When the service that started this worker ends, systemd removes its empty cgroups. That must fail no task, and
    // no task may run outside the budget either.
    std::error_code unreadable;
    const bool is_gone =
        cgroup_ ? !std::filesystem::exists(job.cgroup, unreadable)
                : error.code() == std::errc::no_such_file_or_directory || error.code() == std::errc::no_such_device;
    if (is_gone) throw NotStarted(error.what());
    throw;
  }

  /// With cgroups of version 1, the kernel kills only one process, and the others may wait for it for ever.
  void kill_if_out_of_memory() {
    const SteadyTime now = os::now().steady;
    if (!cgroup_ || cgroup_->get().version != 1 || now < next_memory_check_) return;
    next_memory_check_ = now + kMemoryCheckInterval;
    if (!cgroup_->has_run_out_of_memory()) return;
    is_terminated_ = true;
    kill();
  }

  /// Returns whether any child is left.
  bool reap_children() {
    has_more_to_reap_ = false;
    for (int reaped = 0; reaped < kMostReapedAtOnce; ++reaped) {
      // A leftover is looked at before it is reaped, while `/proc` still has its name and its session. A task without
      // leftovers gets ECHILD here.
      siginfo_t ended{};
      if (leftovers_) {
        if (::waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0) return false;
        if (ended.si_pid == 0) return true;
        const int wait_status = ended.si_code == CLD_EXITED ? W_EXITCODE(ended.si_status, 0) : ended.si_status;
        leftovers_->note_exit(ended.si_pid, wait_status);
      }
      int status = 0;
      rusage usage{};
      const pid_t child = ::wait4(leftovers_ ? ended.si_pid : -1, &status, WNOHANG | __WALL, &usage);
      if (child <= 0) return child == 0;
      cpu_time_ += duration_of(usage.ru_utime) + duration_of(usage.ru_stime);
      largest_child_ = std::max(largest_child_, usage.ru_maxrss * kKiB);
      if (child == main_pid_) note_main_exit(status);
    }
    has_more_to_reap_ = true;
    return true;
  }

  void note_main_exit(int status) {
    // A later child may have been given the same pid.
    if (exit_code_ || signal_) return;
    if (WIFSIGNALED(status)) signal_ = WTERMSIG(status);
    if (WIFEXITED(status)) exit_code_ = WEXITSTATUS(status);
    if (!is_terminated_) leftovers_.emplace(main_pid_, os::now().steady);
  }

  bool has_script_file_;
  pid_t main_pid_ = 0;  ///< This is also the id of the task's session.
  std::int64_t main_start_time_ = 0;
  std::optional<int> exit_code_;
  std::optional<int> signal_;
  std::optional<LeftoverTerminator> leftovers_;  ///< It is set once the main process has exited by itself.
  bool has_more_to_reap_ = false;
  bool is_terminated_ = false;
  std::optional<SteadyTime> first_killed_at_;
  std::string warning_;
  std::optional<AttemptCgroup>& cgroup_ = cgroup_of_worker();
  SteadyTime next_memory_check_ = os::now().steady + kMemoryCheckInterval;
  MemorySampler memory_;  ///< It is used only if there is no cgroup.
  Bytes largest_child_ = 0;
  Duration cpu_time_{};
};

class ProcessRuntime final : public TaskRuntime {
 public:
  [[nodiscard]] RuntimeTraits traits() const override { return {}; }

  /// Without a cgroup and until there is a pid, the processes are found by the status's log pipe and scratch path.
  void write_handle(const Job& job, Status& status) const override { status.cgroup = job.cgroup; }

  std::unique_ptr<StartedTask> start(Job& job, int log) const override {
    return std::make_unique<ProcessTask>(job, log, true);
  }

  [[nodiscard]] std::string_view hint_for(const Outcome&) const override { return {}; }

  // Such a task is nothing but descendants of its worker, so none of it is left once the daemon has killed those.
  [[nodiscard]] bool may_be_running(const Status&) const override { return false; }
  [[nodiscard]] bool remove(const Status&, const std::stop_token&, const WarningHandler&) const override {
    return true;
  }
};

}  // namespace

const TaskRuntime& process_runtime() {
  static const ProcessRuntime runtime;
  return runtime;
}

std::unique_ptr<StartedTask> start_process_in_pod(Job& job, int log) {
  return std::make_unique<ProcessTask>(job, log, false);
}

}  // namespace dagward::worker
