#include "support/process.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "dagward/os/memory_file.hpp"
#include "support/sandbox.hpp"
#include "worker/process/tree.hpp"

namespace dagward::test {
namespace {

os::Fd output_file() {
  os::Fd file = os::memory_file();
  ::fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

}  // namespace

Json Exited::json() const {
  if (!Json::accept(out)) throw std::runtime_error("this is not JSON: " + out + err);
  return Json::parse(out);
}

std::ostream& operator<<(std::ostream& stream, const Exited& result) {
  return stream << "exit " << result.status << "\n" << result.out << result.err;
}

Child::Child(os::Spawn request) : out_(output_file()), err_(output_file()) {
  const os::Fd nothing = os::open_file("/dev/null", O_RDONLY);
  request.descriptors.insert(request.descriptors.begin(), {nothing.get(), out_.get(), err_.get()});
  for (const char* name : {"PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"}) {
    if (const auto value = os::environment(name)) request.env.emplace(name, *value);
  }
  process_ = os::find_process(os::spawn(request)).value();
}

bool Child::has_exited() const { return is_gone(pid()); }
std::string Child::out() const { return os::read_at(out_, 0, kGiB); }
std::string Child::err() const { return os::read_at(err_, 0, kGiB); }

Exited Child::wait() const {
  const int status = os::reap(pid());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out(), err()};
}

Exited run_program(std::vector<std::string> argv, Variables env) {
  return Child({.argv = std::move(argv), .env = std::move(env)}).wait();
}

bool is_gone(pid_t pid) {
  const auto process = os::find_process(pid);
  return !process || process->dead;
}

std::vector<os::Process> descendants() {
  return worker::with_descendants(worker::all_processes(),
                                  [](const os::Process& each) { return each.parent == ::getpid(); });
}

Reaper::Reaper() { ::prctl(PR_SET_CHILD_SUBREAPER, 1); }

Reaper::~Reaper() {
  // A PostgreSQL server that is killed leaves its shared memory behind, so it is first asked to quit.
  for (const os::Process& process : descendants()) {
    os::signal_process(process, SIGCONT);
    os::signal_process(process, process.name == "postgres" ? SIGQUIT : SIGKILL);
  }
  for (int round = 0; ::waitpid(-1, nullptr, WNOHANG) >= 0; ++round) {
    if (round > 200) worker::signal_descendants(SIGKILL);
    ::usleep(1000);
  }
}

}  // namespace dagward::test
