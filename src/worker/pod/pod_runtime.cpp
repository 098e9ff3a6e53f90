#include "worker/pod/pod_runtime.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "worker/files/container_files.hpp"
#include "worker/files/scratch.hpp"
#include "worker/pod/pod_cgroup.hpp"
#include "worker/process/process_runtime.hpp"
#include "worker/shell/image_shell.hpp"

namespace dagward::worker {
namespace {

constexpr Duration kOomCheckInterval = 100ms;

ShellFiles shell_files_beside(const std::string& scratch) {
  return {scratch + ".strict.sh", scratch + ".pipes.sh", scratch + ".report"};
}

/// Returns the command line for the job's text. Only a text that is for a shell needs the image to have one.
std::vector<std::string> command_in_image(const Job& job) {
  const Interpreter interpreter = interpreter_of(job.script);
  std::vector<std::string> command;
  if (interpreter.kind == Interpreter::Kind::Other) {
    command = command_on_machine(interpreter);
  } else {
    const ShellFiles files = shell_files_beside(job.scratch);
    write_shell_files(job.script, files);
    command = {"/bin/sh", "-c", "exec 2> /dev/null\n" + launch_commands(interpreter, files)};
  }
  command.push_back(script_path(job.scratch));
  return command;
}

/// The next task of the run may have another uid, and only the owner can open a file to it.
void open_own_files(const os::Path& folder) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::recursive_directory_iterator walk(folder, fs::directory_options::skip_permission_denied, error), end;
       walk != end; walk.increment(error)) {
    struct stat status{};
    if (::lstat(walk->path().c_str(), &status) < 0 || status.st_uid != ::geteuid()) continue;
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode)) continue;
    const mode_t mode = S_ISDIR(status.st_mode) || (status.st_mode & S_IXUSR) != 0 ? 0777 : 0666;
    if ((status.st_mode & mode) != mode) ::chmod(walk->path().c_str(), mode);
  }
}

class PodTask final : public StartedTask {
 public:
  PodTask(Job& job, int log) : job_(job) {
    // A task that starts as root may change to another user.
    open_files_to_container(job);
    Job command{.argv = job.script.empty() ? job.argv : command_in_image(job),
                .env = std::move(job.env),
                .workdir = job.workdir};
    processes_ = start_process_in_pod(command, log);
  }

  TaskSnapshot poll() override {
    TaskSnapshot snapshot = processes_->poll();
    if (snapshot.phase != TaskPhase::Gone) kill_if_out_of_memory();
    return snapshot;
  }

  [[nodiscard]] bool has_backlog() const override { return processes_->has_backlog(); }
  bool terminate() override { return processes_->terminate(); }
  void kill_daemons() override { processes_->kill_daemons(); }
  void kill() override { processes_->kill(); }

  [[nodiscard]] TaskEnd end(std::string_view log_tail) const override {
    if (os::try_read_file(shell_files_beside(job_.scratch).report, kKiB).value_or("").starts_with(kLacksPipefail))
      return {.reason = Reason::StartError, .cause = kLacksPipefailCause};
    TaskEnd end = processes_->end(log_tail);
    cgroup_.complete(end, job_.memory);
    if (!job_.run_dir.empty()) open_own_files(job_.run_dir);
    return end;
  }

 private:
  /// Unless the kubelet has the kernel kill the whole container, the other processes may wait for the dead one for
  /// ever.
  void kill_if_out_of_memory() {
    const SteadyTime now = os::now().steady;
    if (now < next_oom_check_) return;
    next_oom_check_ = now + kOomCheckInterval;
    if (cgroup_.has_run_out_of_memory()) processes_->kill();
  }

  const Job& job_;
  PodCgroup cgroup_;
  SteadyTime next_oom_check_;
  std::unique_ptr<StartedTask> processes_;
};

class PodRuntime final : public TaskRuntime {
 public:
  [[nodiscard]] RuntimeTraits traits() const override { return {}; }

  std::unique_ptr<StartedTask> start(Job& job, int log) const override { return std::make_unique<PodTask>(job, log); }

  [[nodiscard]] std::string_view hint_for(const Outcome& outcome) const override {
    const bool is_not_found = outcome.reason == Reason::Exit && outcome.exit_code == 127;
    if (outcome.reason != Reason::StartError && !is_not_found) return {};
    if (outcome.cause.starts_with("cannot run '/bin/sh'")) return "; for an image with no shell, write 'run' as a list";
    if (outcome.cause.contains(" ./") || outcome.cause.contains(" './")) return "; the DAG's folder is not in a pod";
    return {};
  }

  // The task ends with its worker, whose exit ends the container. So there is never anything to recover.
  void write_handle(const Job&, Status&) const override {}
  [[nodiscard]] bool may_be_running(const Status&) const override { return false; }
  [[nodiscard]] bool remove(const Status&, const std::stop_token&, const WarningHandler&) const override {
    return true;
  }
};

}  // namespace

const TaskRuntime& pod_runtime() {
  static const PodRuntime runtime;
  return runtime;
}

}  // namespace dagward::worker
