#include "dagward/os/spawn.hpp"

#include <fmt/core.h>
#include <linux/sched.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include "dagward/model/invariant.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/private_memory.hpp"

// The C library's own name for it. ThreadSanitizer takes over `clone` and `vfork`, and its children share no memory.
extern "C" int __clone(int (*run)(void*), void* stack, int flags, void* argument, ...);  // NOLINT

namespace dagward::os {
namespace {

enum class Step : std::uint8_t { Cgroup, Descriptors, Account, Workdir, Gate, Execute };

struct Failure {
  Step step = Step::Execute;
  int error = 0;  ///< It is 0 if nothing has failed.
};

constexpr int kMostDescriptors = 8;

/// Everything that the child needs, prepared beforehand. The child shares the parent's memory until it executes its
/// program, so it must not allocate.
struct Plan {
  const Spawn& request;
  std::vector<std::string> programs;
  std::string assignments;  ///< `envp` points into it, so it must never move.
  std::vector<char*> argv;
  std::vector<char*> envp;
  pid_t parent = request.signal_at_parent_exit != 0 ? ::getpid() : 0;
  std::string heard;           ///< Room for the gate's password.
  Failure* failure = nullptr;  ///< The child writes it.
};

std::vector<std::string> candidate_programs(const Spawn& request) {
  const std::string& name = request.program.empty() ? request.argv.at(0) : request.program;
  const auto path = request.env.find("PATH");
  if (name.contains('/') || path == request.env.end()) return {name};
  std::vector<std::string> programs;
  for (const auto folder : split(path->second, ':')) programs.push_back(Path(folder.empty() ? "." : folder) / name);
  return programs;
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& each : strings) pointers.push_back(const_cast<char*>(each.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

bool place_descriptors(const std::vector<int>& descriptors) {
  const int count = static_cast<int>(descriptors.size());
  std::array<int, kMostDescriptors> moved{};
  for (std::size_t i = 0; i < descriptors.size(); ++i)
    moved[i] = descriptors[i] >= count ? descriptors[i] : ::fcntl(descriptors[i], F_DUPFD_CLOEXEC, count);
  for (int i = 0; i < count; ++i) {
    if (::syscall(SYS_dup3, moved[static_cast<std::size_t>(i)], i, 0) < 0) return false;
  }
  return ::close_range(static_cast<unsigned>(count), ~0U, CLOSE_RANGE_CLOEXEC) == 0;
}

// These are raw system calls, because the C library would apply them to every thread of the parent.
bool become(const Account& account) {
  return ::syscall(SYS_setgroups, account.groups.size(), account.groups.data()) == 0 &&
         ::syscall(SYS_setgid, account.gid) == 0 && ::syscall(SYS_setuid, account.uid) == 0;
}

// These are raw system calls, because the C library hides two signals of its own, which can be inherited as ignored
// too.
void restore_default_signals(bool only_unblock) {
  const std::array<std::uint64_t, 4> zeros{};
  for (int signal = 1; signal < NSIG && !only_unblock; ++signal)
    ::syscall(SYS_rt_sigaction, signal, zeros.data(), nullptr, NSIG / 8);
  ::syscall(SYS_rt_sigprocmask, SIG_SETMASK, zeros.data(), nullptr, NSIG / 8);
}

const Fd& own_oom_score() {
  static const Fd file = try_open("/proc/self/oom_score_adj", O_RDWR);
  return file;
}

/// Sets this process's OOM score for a child to inherit, which costs far less than having the child open its own in
/// /proc.
void offer_to_oom_killer(bool is_offered) {
  const Fd& file = own_oom_score();
  static const std::string own_score = file ? read_at(file, 0, kKiB) : "";
  const std::string_view score = is_offered ? std::string_view("800") : own_score;
  [[maybe_unused]] const ssize_t best_effort = ::write(file.get(), score.data(), score.size());
}

// These are raw system calls, because the sanitizers keep state for the C library's.
__attribute__((no_sanitize("address", "thread"))) bool pass(const SpawnGate& gate, std::string& heard) {
  pollfd wait{gate.socket, POLLIN, 0};
  timespec patience{.tv_sec = gate.patience / 1s, .tv_nsec = gate.patience % 1s / 1ns};
  ::syscall(SYS_ppoll, &wait, 1, &patience, nullptr, 0);
  const long size =
      ::syscall(SYS_recvfrom, gate.socket, heard.data(), heard.size(), MSG_PEEK | MSG_DONTWAIT, nullptr, nullptr);
  return size == std::ssize(heard) && heard == gate.password;
}

__attribute__((no_sanitize("address", "thread"))) Failure prepare_and_execute(Plan& plan) {
  const Spawn& request = plan.request;
  ::setsid();
  // Moving only the calling thread spares the kernel a lock that can take milliseconds.
  const CgroupEntrance* entrance = request.entrance;
  if (entrance != nullptr && entrance->cgroup.version == 1 && ::syscall(SYS_write, entrance->file.get(), "0", 1) < 0)
    return {Step::Cgroup, errno};
  if (!place_descriptors(request.descriptors)) return {Step::Descriptors, errno};
  if (rlimit limit{}; request.open_files && ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = std::min(*request.open_files, limit.rlim_max);
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
  if (::chdir(request.workdir.c_str()) < 0) return {Step::Workdir, errno};
  if (request.account && !become(*request.account)) return {Step::Account, errno};
  // A change of account would undo this, and a parent that has ended already sends no signal.
  if (request.signal_at_parent_exit != 0 &&
      (::prctl(PR_SET_PDEATHSIG, request.signal_at_parent_exit) < 0 || ::getppid() != plan.parent))
    return {Step::Execute, ESRCH};
  if (request.gate && !pass(*request.gate, plan.heard)) return {Step::Gate, ECANCELED};
  *plan.failure = {};
  restore_default_signals(request.is_task);
  int error = ENOENT;
  for (const std::string& program : plan.programs) {
    ::execve(program.c_str(), plan.argv.data(), plan.envp.data());
    if (errno != ENOENT && errno != ENOTDIR) error = errno;
  }
  return {Step::Execute, error};
}

// Sanitizers must not follow the frames that never return.
__attribute__((no_sanitize("address", "thread"))) int run_child(void* plan) {
  *static_cast<Plan*>(plan)->failure = prepare_and_execute(*static_cast<Plan*>(plan));
  return 127;
}

// This works like vfork, because posix_spawn cannot change the account, and fork copies the page tables.
pid_t start_child(Plan& plan) {
  alignas(std::max_align_t) std::array<std::byte, 32 * kKiB> stack;
  return __clone(run_child, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &plan);
}

// Moving a process to a cgroup of version 2 takes milliseconds, so the child is made there. The C library cannot run
// such a child on another stack, so it gets a copy of the memory, and reports through a page that is shared.
__attribute__((no_sanitize("address", "thread"))) pid_t start_child_in_cgroup(Plan& plan) {
  static void* const page = ::mmap(nullptr, sizeof(Failure), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return -1;
  Failure& own = *std::exchange(plan.failure, static_cast<Failure*>(page));
  *plan.failure = own;
  clone_args arguments{.flags = CLONE_INTO_CGROUP | CLONE_VFORK,
                       .exit_signal = SIGCHLD,
                       .cgroup = static_cast<std::uint64_t>(plan.request.entrance->file.get())};
  const auto child = static_cast<pid_t>(::syscall(SYS_clone3, &arguments, sizeof arguments));
  if (child == 0) {
    *plan.failure = prepare_and_execute(plan);
    ::syscall(SYS_exit_group, 127);
  }
  own = *plan.failure;
  return child;
}

/// Explains "no such file", which Linux also reports for a script whose interpreter is missing.
std::string missing_hint(const Spawn& request) {
  const std::string& name = request.argv.front();
  const std::string start = name.contains('/') ? try_read_file(request.workdir / name, 256).value_or("") : "";
  if (!start.starts_with("#!"))
    return name.contains(' ') ? " (a list is a program and its arguments, an item each)" : "";
  const std::string_view line = split(start, '\n').front();
  return line.ends_with('\r') ? " (it has Windows line ends, which spoil its #! line)"
                              : " (its interpreter " + in_quotes(trim(line.substr(2))) + ")";
}

std::string describe(Failure failure, const Spawn& request) {
  switch (failure.step) {
    case Step::Cgroup: return "cannot enter the cgroup " + request.entrance->cgroup.folder.string();
    case Step::Account: return "cannot switch to the user " + in_quotes(request.account.value_or(Account{}).name);
    case Step::Workdir: return "cannot enter the folder " + request.workdir.string();
    case Step::Descriptors:
    case Step::Gate:
    case Step::Execute: break;
  }
  return "cannot run " + in_quotes(request.argv.front()) + (failure.error == ENOENT ? missing_hint(request) : "");
}

}  // namespace

pid_t spawn(const Spawn& request) {
  invariant(request.descriptors.size() <= kMostDescriptors, "a child gets few descriptors");
  Plan plan{.request = request, .programs = candidate_programs(request), .argv = c_strings(request.argv)};
  std::size_t size = 0;
  for (const auto& [name, value] : request.env) size += name.size() + value.size() + 2;
  plan.assignments.reserve(size);
  plan.envp.reserve(request.env.size() + 1);
  for (const auto& [name, value] : request.env) {
    plan.envp.push_back(plan.assignments.data() + plan.assignments.size());
    plan.assignments.append(name).append("=").append(value).push_back('\0');
  }
  plan.envp.push_back(nullptr);
  // A child that is killed at the gate reports nothing, and has not run either.
  Failure failure{Step::Gate, request.gate ? ECANCELED : 0};
  plan.failure = &failure;
  if (request.gate) plan.heard.resize(request.gate->password.size());
  const bool is_made_in_cgroup = request.entrance != nullptr && request.entrance->cgroup.version == 2;

  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  if (request.is_task) offer_to_oom_killer(true);
  const pid_t child = is_made_in_cgroup ? start_child_in_cgroup(plan) : start_child(plan);
  const int error = errno;
  if (request.is_task) offer_to_oom_killer(false);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (child < 0) throw std::system_error(error, std::generic_category(), "cannot create a process");

  if (failure.error == 0) return child;
  reap(child);
  throw std::system_error(failure.error, std::generic_category(), describe(failure, request));
}

void make_memory_private() {
  // From now on this file belongs to root, and `spawn` needs it.
  own_oom_score();
  checked(::prctl(PR_SET_DUMPABLE, 0), "cannot close this process to others of its account");
}

int reap(pid_t child) {
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace dagward::os
