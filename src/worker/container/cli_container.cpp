// A container of Docker or Podman. It is made and started in two steps, so a client that lags behind a dead worker can
// start nothing that has been proved gone. Only the engine's record tells its end: a client's exit status may be its
// own.

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "dagward/model/text.hpp"
#include "worker/container/container.hpp"
#include "worker/container/container_events.hpp"
#include "worker/container/container_request.hpp"
#include "worker/container/first_process.hpp"
#include "worker/process/shell_text.hpp"

namespace dagward::worker {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostFoldersAtOnce = 500;

/// Unless the container shares its processes with others: then the first one has another root.
constexpr const char* kTerminateAll = "[ /proc/1/root -ef / ] && kill -TERM -1";

/// Docker records this when it has lost a container's exit code.
constexpr int kLostCode = 255;
constexpr int kKilledCode = 137;

constexpr const char* kStoppedFromOutside =
    "its container was stopped from outside, as when the container engine restarts";

/// Another account's folder, which this one cannot empty.
bool is_foreign_folder(const os::Path& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid != ::geteuid() &&
         (status.st_mode & (S_ISVTX | S_IRWXO)) != S_IRWXO;
}

/// Only the topmost ones.
void find_foreign_folders(const os::Path& root, Arguments& found) {
  if (is_foreign_folder(root)) return found.push_back(root);
  std::error_code error;
  for (fs::recursive_directory_iterator walk(root, fs::directory_options::skip_permission_denied, error), end;
       walk != end && found.size() < kMostFoldersAtOnce; walk.increment(error)) {
    if (!is_foreign_folder(walk->path())) continue;
    found.push_back(walk->path());
    walk.disable_recursion_pending();
  }
}

class CliContainer : public Container {
 public:
  explicit CliContainer(ContainerHandle handle) : handle_(std::move(handle)) {}

  Result<std::string> create(const Job& job, int log, std::stop_token stop) override {
    auto request = create_request(job, job.container.value_or(ContainerJob{}));
    if (!request) return std::unexpected(request.error());
    log_ = log;
    memory_ = job.memory;
    has_shell_ = !job.script.empty();
    signals_own_group_ = has_shell_ && signals_own_group(job.script);
    try {
      nothing_ = os::open_file("/dev/null", O_RDWR);
      os::make_folder(handle_.client_folder, 0700);
      if (has_shell_) write_first_process_files(job, handle_);
      const os::Fd input = memory_file(request->input);
      ClientCall call(handle_.client, {.argv = std::move(request->arguments),
                                       .env = std::move(request->env),
                                       .workdir = job.workdir,
                                       .descriptors = {input.get(), nothing_.get(), log}});
      if (!call.wait(stop) || !call.has_succeeded()) return std::unexpected("");
    } catch (const std::system_error& error) {
      return std::unexpected(one_line(error.what()));
    }
    const auto facts =
        inspect(R"({{.Image}} {{.Id}} {{printf "%.20s" (json .State)}} {{.HostConfig.Memory}})", 4, stop);
    if (!facts) return std::unexpected(facts.error());
    id_ = facts->at(1);
    is_podman_ = facts->at(2).contains("OciVersion");
    if (memory_ > 0 && facts->back() == "0")
      return std::unexpected("the container engine cannot limit memory on this machine, so 'memory' would not hold");
    return digest_of(facts->front(), stop);
  }

  void start() override { follow({"start", "--attach", handle_.name}); }

  Result<ContainerEnd> wait(std::stop_token stop) override {
    if (follower_ && !follower_->wait(stop)) return std::unexpected("");
    const auto state = inspect("{{.State.Status}} {{.State.ExitCode}} {{.State.OOMKilled}}", 3, stop);
    if (!state) {
      was_engine_away_ = true;
      if (exists(stop).value_or(true)) return std::unexpected(state.error());
      return ContainerEnd{.reason = Reason::Lost, .cause = "its container was removed from outside"};
    }
    const std::string& status = state->front();
    if (std::ranges::count(names("created", "configured", "initialized"), status) > 0)
      return ContainerEnd{.reason = Reason::StartError, .cause = follow_error_};
    if (std::ranges::count(names("exited", "stopped", "dead"), status) == 0) {
      // The client was killed, or its engine was restarted.
      has_lost_output_ = true;
      follow({"attach", "--no-stdin", "--sig-proxy=false", handle_.name});
      return std::unexpected("its output was cut off for a while, and the log lacks that part");
    }
    const auto code = static_cast<int>(parse_integer(state->at(1)).value_or(-1));
    const bool ran_out_of_memory = state->back() == "true" || has_left_oom_note();
    if (memory_ > 0 && ran_out_of_memory && code >= 0)
      return ContainerEnd{code, Reason::Memory, "its container passed its 'memory' of " + format_size(memory_)};
    Result<ContainerEnd> end = has_shell_ ? end_of_text(code, ran_out_of_memory) : end_of_program(code, stop);
    // A client that has followed a container to its end exits with that container's code.
    if (end)
      end->has_lost_output = has_lost_output_ || (end->exit_code == 0 && !(follower_ && follower_->has_succeeded()));
    return end;
  }

  void terminate(std::stop_token stop) override {
    is_terminated_ = true;
    // It may not be running yet.
    while (!ask({"kill", "--signal=TERM", handle_.name}, stop)) {
      if (stop.stop_requested() || !follower_ || follower_->wait(stop, 100ms)) return;
    }
    if (has_shell_) std::ignore = ask({"exec", handle_.name, "/bin/sh", "-c", kTerminateAll}, stop);
  }

  Result<void> remove(std::stop_token stop) override {
    if (!follower_ || !follower_->wait(stop, 0s)) {
      // Podman's `rm` would give it ten more seconds.
      std::ignore = ask({"kill", handle_.name}, stop);
      if (follower_) follower_->wait(stop, 2s);
    }
    follower_.reset();
    const auto removed = ask({"rm", "--force", "--volumes", handle_.name}, stop);
    os::remove_tree(handle_.client_folder);
    const auto is_there = exists(stop);
    if (!is_there) return std::unexpected(is_there.error());
    if (*is_there) return std::unexpected(removed ? "the container engine still lists it" : removed.error());
    return {};
  }

  // Inside a container, a link that a task has planted leads to nothing else of the machine.
  Result<void> release_files(std::stop_token stop) override {
    for (Arguments earlier; ::geteuid() != 0;) {
      Arguments folders;
      for (const std::string& root : handle_.folders) find_foreign_folders(root, folders);
      if (folders.empty() || folders == earlier) break;
      Arguments arguments{"run", "--name=" + handle_.name};
      std::ranges::copy(handle_.client.options, std::back_inserter(arguments));
      for (const std::string& root : handle_.folders) arguments.push_back(mount_option(root, root));
      arguments.insert(arguments.end(), {"--user=0:0", "--entrypoint=chmod", handle_.image, "-R", "a+rwX,a-st"});
      std::ranges::copy(folders, std::back_inserter(arguments));
      const auto opened = ask_engine(handle_.client, std::move(arguments), stop, 10min);
      std::ignore = remove(stop);
      if (!opened) {
        return std::unexpected(fmt::format("it left {} as another user, which only root can remove: {}",
                                           one_line(folders.front()), opened.error()));
      }
      if (folders.size() < kMostFoldersAtOnce) break;
      earlier = std::move(folders);
    }
    return {};
  }

 private:
  /// The first process knows better than the engine, which may have lost the exit code or have killed it.
  [[nodiscard]] ContainerEnd end_of_text(int code, bool ran_out_of_memory) const {
    FirstProcessReport report = read_first_process_report(handle_);
    if (report.lacks_pipefail) {
      return {.reason = Reason::StartError,
              .cause =
                  "'run' has a pipeline, and no shell in the image has 'pipefail', so a failure in it would go "
                  "unnoticed; use an image with bash, or pass the data through a file in TMPDIR"};
    }
    const bool was_killed = !report.exit_code && (code < 0 || code == kLostCode || code == kKilledCode);
    if ((was_killed && !ran_out_of_memory) || (report.got_sigterm && !signals_own_group_))
      return {.reason = Reason::Lost, .cause = kStoppedFromOutside, .leftovers = std::move(report.leftovers)};
    return {.exit_code = report.exit_code.value_or(code), .leftovers = std::move(report.leftovers)};
  }

  /// A program may answer SIGTERM with any code, 0 too, so only the engine can tell whether it ended by itself.
  [[nodiscard]] Result<ContainerEnd> end_of_program(int code, const std::stop_token& stop) {
    if (code < 0) return ContainerEnd{.reason = Reason::Lost, .cause = "the container engine lost its exit code"};
    if (is_terminated_ || is_podman_) return ContainerEnd{code};
    const auto account = ask_how_it_ended(handle_.client, id_, stop);
    if (!account) {
      was_engine_away_ = true;
      return std::unexpected("the container engine failed: " + account.error());
    }
    const bool is_lost = *account == EngineAccount::Stopped ||
                         (*account == EngineAccount::Forgotten && (was_engine_away_ || code == kLostCode)) ||
                         (*account == EngineAccount::OutlivedEngine && code == kLostCode);
    return is_lost ? ContainerEnd{.reason = Reason::Lost, .cause = kStoppedFromOutside} : ContainerEnd{code};
  }

  Result<std::string> ask(Arguments arguments, const std::stop_token& stop) const {
    auto answer = ask_engine(handle_.client, std::move(arguments), stop);
    if (answer) return answer;
    return std::unexpected("the container engine failed: " + answer.error());
  }

  Result<Arguments> inspect(const char* format, std::size_t count, const std::stop_token& stop) const {
    const auto answer = ask({"container", "inspect", "--format", format, handle_.name}, stop);
    if (!answer) return std::unexpected(answer.error());
    const auto words = split_words(*answer);
    if (words.size() != count) return std::unexpected("the container engine gave the odd answer " + in_quotes(*answer));
    return Arguments(words.begin(), words.end());
  }

  /// A failed `inspect` or `rm` cannot tell a missing container from a missing engine, and a listing can.
  Result<bool> exists(const std::stop_token& stop) const {
    const auto listed = ask({"ps", "--all", "--filter", "name=" + handle_.name, "--format", "{{.Names}}"}, stop);
    if (!listed) return std::unexpected(listed.error());
    return std::ranges::count(split(*listed, '\n'), handle_.name) > 0;
  }

  /// An image that no registry has seen has only its id.
  Result<std::string> digest_of(const std::string& id, const std::stop_token& stop) const {
    const auto known = ask({"image", "inspect", "--format", "{{range .RepoDigests}}{{println .}}{{end}}", id}, stop);
    if (!known) return std::unexpected(known.error());
    if (known->empty()) return one_line(id.contains(':') ? id : "sha256:" + id);
    const std::string_view first = split(*known, '\n').front();
    return one_line(first.substr(first.find('@') + 1));
  }

  /// Podman 4 does not report the kernel's kill, but its monitor leaves this file where the client ran.
  [[nodiscard]] bool has_left_oom_note() const { return ::access((handle_.client_folder + "/oom").c_str(), F_OK) == 0; }

  void follow(Arguments arguments) {
    try {
      follower_.emplace(handle_.client, os::Spawn{.argv = std::move(arguments),
                                                  .workdir = handle_.client_folder,
                                                  .descriptors = {nothing_.get(), log_, log_}});
    } catch (const std::system_error& error) {
      follow_error_ = one_line(error.what());
    }
  }

  ContainerHandle handle_;
  os::Fd nothing_;
  int log_ = -1;
  Bytes memory_ = 0;
  std::string id_;
  bool is_podman_ = false;  ///< It has no engine that could stop, and its events do not show a stop.
  bool has_shell_ = false;
  bool signals_own_group_ = false;  ///< Then a SIGTERM to the first process is no sign of a stop from outside.
  bool is_terminated_ = false;
  bool has_lost_output_ = false;
  bool was_engine_away_ = false;
  std::optional<ClientCall> follower_;  ///< Copies the output to the log, and exits when the container does.
  std::string follow_error_;
};

}  // namespace

std::unique_ptr<Container> container_of(ContainerHandle handle) {
  return std::make_unique<CliContainer>(std::move(handle));
}

}  // namespace dagward::worker
