#include "worker/container/container.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "dagward/model/text.hpp"
#include "dagward/os/memory_file.hpp"
#include "worker/cgroup/attempt_cgroup.hpp"
#include "worker/container/cgroup_options.hpp"
#include "worker/container/container_events.hpp"
#include "worker/container/container_request.hpp"
#include "worker/container/first_process.hpp"
#include "worker/container/podman_secrets.hpp"
#include "worker/shell/image_shell.hpp"
#include "worker/shell/shell_text.hpp"

namespace dagward::worker {
namespace {

/// Signals every process in the container. It does nothing if the container shares its pid namespace with others,
/// which shows in that process 1 has another root folder.
constexpr const char* kTerminateAll = "[ /proc/1/root -ef / ] && kill -TERM -1";

/// Docker records this when it has lost a container's exit code.
constexpr int kLostCode = 255;
constexpr int kKilledCode = 137;

constexpr Duration kFirstWaitForStart = 100ms;
constexpr Duration kLongestWaitForStart = 2s;

constexpr const char* kStoppedFromOutside =
    "its container was stopped from outside, as when the container engine restarts";

constexpr const char* kOutOfOtherMemory =
    "its container, alone or with other tasks, needed more memory than 'memory_budget', its 'container_args' or the "
    "machine allow";

bool has_not_started(std::string_view status) {
  return std::ranges::count(names("created", "configured", "initialized"), status) > 0;
}

/// Every engine has the container's id in the name of its cgroup. One without the id is shared with other processes,
/// or belongs to a stranger that has this pid outside the engine's pid namespace.
std::string cgroup_named_after(const std::string& id, pid_t process) {
  const os::Path folder = os::find_cgroup("memory", fmt::format("/proc/{}", process)).value_or(os::Cgroup{}).folder;
  const std::size_t at = folder.native().find(id);
  return at == std::string::npos ? "" : folder.native().substr(0, folder.native().find('/', at));
}

}  // namespace

void Container::note_job(const Job& job, int log) {
  log_ = log;
  memory_ = job.memory;
  has_script_ = !job.script.empty();
  signals_own_group_ = has_script_ && signals_own_group(job.script);
  dev_null_ = os::try_open("/dev/null", O_RDWR);
}

Result<void> Container::run_create(const Job& job, const ContainerJob& container, const std::stop_token& stop) {
  auto request = create_request(job, container);
  if (!request) return std::unexpected(request.error());
  try {
    if (has_script_) write_first_process_files(job, handle_);
    const os::Fd input = os::memory_file(request->input);
    ContainerCliProcess call(handle_.client, {.argv = std::move(request->arguments),
                                              .env = std::move(request->env),
                                              .workdir = job.workdir,
                                              .descriptors = {input.get(), dev_null_.get(), log_}});
    if (!call.wait(stop) || !call.has_succeeded()) return std::unexpected("");
  } catch (const std::system_error& error) {
    return std::unexpected(one_line(error.what()));
  }
  const auto facts = inspect(R"({{.Image}} {{.Id}} {{printf "%.20s" (json .State)}} {{.HostConfig.Memory}})", 4, stop);
  if (!facts) return std::unexpected(facts.error());
  image_id_ = facts->front();
  id_ = facts->at(1);
  is_podman_ = facts->at(2).contains("OciVersion");
  if (memory_ > 0 && facts->back() == "0")
    return std::unexpected("the container engine cannot limit memory on this machine, so 'memory' would not hold");
  return {};
}

/// Without a session of systemd, rootless Podman gives a container no cgroup and ignores its limits, unless it is told
/// where to make one. With a session it refuses that option, and only a container tells quickly which case holds.
Result<void> Container::create_again_below_budget(const Job& job, const std::stop_token& stop) {
  ContainerJob container = job.container.value();
  const Arguments options = options_for_parent_cgroup(container, job.cgroup);
  if (options.empty()) return {};
  const auto manager = inspect("{{.HostConfig.CgroupManager}}", 1, stop);
  if (!manager) return std::unexpected(manager.error());
  if (manager->front() != "cgroupfs") return {};
  if (const auto removed = ask({"rm", "--volumes", handle_.name}, stop); !removed)
    return std::unexpected(removed.error());
  container.options.insert(container.options.begin(), options.begin(), options.end());
  cgroup_ = job.cgroup;
  // This has the kernel kill the whole container when the budget is used up.
  ::mkdir(cgroup_.c_str(), 0755);
  os::write_cgroup_setting(cgroup_ + "/memory.oom.group", "1");
  return run_create(job, container, stop);
}

Result<std::string> Container::create(Job job, int log, const std::stop_token& stop) {
  note_job(job, log);
  try {
    os::make_folder(handle_.client_folder, 0700);
    if (const auto moved = move_secrets_to_podman(job, stop); !moved)
      return std::unexpected("the container engine failed: " + moved.error());
  } catch (const std::system_error& error) {
    return std::unexpected(one_line(error.what()));
  }
  auto created = run_create(job, job.container.value(), stop);
  if (created && is_podman_ && ::geteuid() != 0) created = create_again_below_budget(job, stop);
  if (!created) return std::unexpected(created.error());
  return digest_of(image_id_, stop);
}

Result<std::string> Container::take_over(const Job& job, int log, const std::stop_token& stop) {
  note_job(job, log);
  has_lost_output_ = true;
  // Nobody has watched the engine meanwhile, so it may have been restarted.
  was_engine_unreachable_ = true;
  id_ = job.take_over.value_or(TakeOver{}).runtime_id;
  const auto facts = inspect(R"({{.Id}} {{.State.Status}} {{printf "%.20s" (json .State)}})", 3, stop);
  if (!facts && exists(stop).value_or(true)) return std::unexpected(facts.error());
  // The name is also that of the container which opens the files of one that has ended.
  if (!facts || facts->front() != id_ || has_not_started(facts->at(1))) return "its worker died";
  is_podman_ = facts->back().contains("OciVersion");
  const auto is_same = has_same_secrets(job, stop);
  if (!is_same) return std::unexpected(is_same.error());
  return *is_same ? ""
                  : "its worker died, and a secret has changed since it started, so its log could no longer be masked";
}

Result<bool> Container::has_same_secrets(const Job& job, const std::stop_token& stop) const {
  if (const auto is_same = has_same_podman_secrets(job)) return *is_same;
  const auto variables =
      ask({"container", "inspect", "--format", "{{range .Config.Env}}{{println .}}{{end}}.", handle_.name}, stop);
  if (!variables) return std::unexpected(variables.error());
  return std::ranges::all_of(job.secrets,
                             [&](const std::string& each) { return variables->contains("=" + each + "\n"); });
}

void Container::start() { attach({"start", "--attach", handle_.name}); }

void Container::find_cgroup(const std::stop_token& stop) {
  for (Duration pause = kFirstWaitForStart; cgroup_.empty(); pause = std::min(2 * pause, kLongestWaitForStart)) {
    if (!attached_client_ || attached_client_->wait(stop, pause) || stop.stop_requested()) return;
    const auto answer = inspect("{{.State.Pid}}", 1, stop);
    const auto pid = answer ? parse_integer(answer->front()).value_or(0) : 0;
    if (pid == 0) continue;
    cgroup_ = cgroup_named_after(id_, static_cast<pid_t>(pid));
    return;
  }
}

/// The end is read from the engine's record, because a client's exit status may tell of the client's own failure.
Result<TaskEnd> Container::wait(const std::stop_token& stop) {
  if (attached_client_ && !attached_client_->wait(stop)) return std::unexpected("");
  const auto state = inspect("{{.State.Status}} {{.State.ExitCode}} {{.State.OOMKilled}}", 3, stop);
  if (!state) {
    was_engine_unreachable_ = true;
    if (exists(stop).value_or(true)) return std::unexpected(state.error());
    return TaskEnd{.reason = Reason::Lost, .cause = "its container was removed from outside"};
  }
  const std::string& status = state->front();
  if (has_not_started(status)) return TaskEnd{.reason = Reason::StartError, .cause = attach_error_};
  if (std::ranges::count(names("exited", "stopped", "dead"), status) == 0) {
    // The client was killed, or its engine was restarted.
    has_lost_output_ = true;
    attach({"attach", "--no-stdin", "--sig-proxy=false", handle_.name});
    return std::unexpected("its output was cut off for a while, and the log lacks that part");
  }
  const auto code = static_cast<int>(parse_integer(state->at(1)).value_or(-1));
  const bool ran_out_of_memory = state->back() == "true" || has_sign_of_kernels_kill();
  if (ran_out_of_memory && code >= 0) {
    // Below the budget's cgroup, the kernel also kills a container that has not met its own limit.
    const bool has_met_limit = memory_ > 0 && os::read_cgroup_number(cgroup_ + "/memory.events", "oom") != 0;
    return TaskEnd{code, Reason::Memory,
                   has_met_limit ? "its container passed its 'memory' of " + format_size(memory_) : kOutOfOtherMemory};
  }
  Result<TaskEnd> end = has_script_ ? end_of_script(code, ran_out_of_memory) : end_of_program(code, stop);
  // A client that has followed a container to its end exits with that container's code.
  if (end)
    end->has_lost_output =
        has_lost_output_ || (end->exit_code == 0 && !(attached_client_ && attached_client_->has_succeeded()));
  return end;
}

void Container::terminate(const std::stop_token& stop) {
  is_terminated_ = true;
  // The engine refuses the signal while the container is still starting.
  while (!ask({"kill", "--signal=TERM", handle_.name}, stop)) {
    if (stop.stop_requested() || !attached_client_ || attached_client_->wait(stop, 100ms)) return;
  }
  if (has_script_) std::ignore = ask({"exec", handle_.name, "/bin/sh", "-c", kTerminateAll}, stop);
}

Result<bool> Container::is_running() const {
  const auto listed = ask({"ps", "--quiet", "--filter", "name=" + handle_.name}, {});
  if (!listed) return std::unexpected(listed.error());
  return !listed->empty();
}

Result<void> Container::remove(const std::stop_token& stop) {
  if (!attached_client_ || !attached_client_->wait(stop, 0s)) {
    // Podman's `rm` would give a running container ten more seconds.
    std::ignore = ask({"kill", handle_.name}, stop);
    if (attached_client_) attached_client_->wait(stop, 2s);
  }
  attached_client_.reset();
  const auto removed = ask({"rm", "--force", "--volumes", handle_.name}, stop);
  if (!remove_podman_secrets(handle_, stop)) return std::unexpected("the container engine has not removed its secrets");
  os::remove_tree(handle_.client_folder);
  const auto is_there = exists(stop);
  if (!is_there) return std::unexpected(is_there.error());
  if (*is_there) return std::unexpected(removed ? "the container engine still lists it" : removed.error());
  if (!cgroup_.empty()) remove_cgroup(cgroup_);
  return {};
}

/// The first process's report counts before the engine's exit code, since the engine may have lost that code or have
/// killed the container.
TaskEnd Container::end_of_script(int code, bool ran_out_of_memory) const {
  FirstProcessReport report = read_first_process_report(handle_);
  if (report.lacks_pipefail) return {.reason = Reason::StartError, .cause = kLacksPipefailCause};
  const bool was_killed = !report.exit_code && (code < 0 || code == kLostCode || code == kKilledCode);
  if ((was_killed && !ran_out_of_memory) || (report.got_sigterm && !signals_own_group_))
    return {.reason = Reason::Lost, .cause = kStoppedFromOutside, .leftovers = std::move(report.leftovers)};
  return {.exit_code = report.exit_code.value_or(code), .leftovers = std::move(report.leftovers)};
}

/// A program may answer SIGTERM with any code, 0 too, so only the engine can tell whether it ended by itself.
Result<TaskEnd> Container::end_of_program(int code, const std::stop_token& stop) {
  if (code < 0) return TaskEnd{.reason = Reason::Lost, .cause = "the container engine lost its exit code"};
  if (is_terminated_ || is_podman_) return TaskEnd{code};
  const auto events_say = ask_how_it_ended(handle_.client, id_, stop);
  if (!events_say) {
    was_engine_unreachable_ = true;
    return std::unexpected("the container engine failed: " + events_say.error());
  }
  const bool is_lost = *events_say == EndInEvents::Stopped ||
                       (*events_say == EndInEvents::Forgotten && (was_engine_unreachable_ || code == kLostCode)) ||
                       (*events_say == EndInEvents::OutlivedEngine && code == kLostCode);
  return is_lost ? TaskEnd{.reason = Reason::Lost, .cause = kStoppedFromOutside} : TaskEnd{code};
}

Result<std::string> Container::ask(Arguments arguments, const std::stop_token& stop) const {
  auto answer = run_container_cli(handle_.client, std::move(arguments), stop);
  if (answer) return answer;
  return std::unexpected("the container engine failed: " + answer.error());
}

Result<Arguments> Container::inspect(const char* format, std::size_t count, const std::stop_token& stop) const {
  const auto answer = ask({"container", "inspect", "--format", format, handle_.name}, stop);
  if (!answer) return std::unexpected(answer.error());
  const auto words = split_words(*answer);
  if (words.size() != count)
    return std::unexpected("the container engine gave the unexpected answer " + in_quotes(*answer));
  return Arguments(words.begin(), words.end());
}

/// A failed `inspect` or `rm` cannot tell a missing container from a missing engine, and a listing can.
Result<bool> Container::exists(const std::stop_token& stop) const {
  const auto listed = ask({"ps", "--all", "--filter", "name=" + handle_.name, "--format", "{{.Names}}"}, stop);
  if (!listed) return std::unexpected(listed.error());
  return std::ranges::count(split(*listed, '\n'), handle_.name) > 0;
}

/// An image that was never in a registry has no digest, so its id stands in for one.
Result<std::string> Container::digest_of(const std::string& id, const std::stop_token& stop) const {
  const auto known = ask({"image", "inspect", "--format", "{{range .RepoDigests}}{{println .}}{{end}}", id}, stop);
  if (!known) return std::unexpected(known.error());
  if (known->empty()) return one_line(id.contains(':') ? id : "sha256:" + id);
  const std::string_view first = split(*known, '\n').front();
  return one_line(first.substr(first.find('@') + 1));
}

/// Podman 4 does not report the kernel's kill, but its monitor leaves a file where the client ran. The monitor may miss
/// a kill for the limit of a cgroup above the container's, or one that comes at once. systemd then removes the cgroup,
/// so only the first process may have seen it.
bool Container::has_sign_of_kernels_kill() const {
  return ::access((handle_.client_folder + "/oom").c_str(), F_OK) == 0 ||
         (!cgroup_.empty() && has_run_out_of_memory({.folder = cgroup_})) ||
         (has_script_ && read_first_process_report(handle_).ran_out_of_memory);
}

void Container::attach(Arguments arguments) {
  try {
    attached_client_.emplace(handle_.client, os::Spawn{.argv = std::move(arguments),
                                                       .workdir = handle_.client_folder,
                                                       .descriptors = {dev_null_.get(), log_, log_}});
  } catch (const std::system_error& error) {
    attach_error_ = one_line(error.what());
  }
}

}  // namespace dagward::worker
