#include "worker/pod/local_pod.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "dagward/logscan/log_file.hpp"

namespace dagward::test {

LocalPod::LocalPod() {
  os::make_folder(layout.root(), 0755);
  for (const os::Path& folder : {layout.program_folder(), layout.work_folder(), layout.runs_folder()})
    os::make_folder(folder, 0777);
  std::filesystem::copy_file(kPodProgram, layout.program());
  os::make_folder(box / "home", 0700);
  job = {
      .key = kPodAttempt, .run_folder = "7-folder", .timeout = 10min, .kill_grace = 1min, .max_log_size = 100 * kMiB};
  pod_job.ends_by = os::now().steady + worker::longest_pod_attempt(job.timeout, job.kill_grace);
}

void LocalPod::start_worker(Variables env) {
  env[worker::kPodUidVariable] = "the-uid";
  container.emplace(
      os::Spawn{.argv = layout.task_command(), .env = std::move(env), .workdir = box.root(), .account = account});
}

void LocalPod::restart_daemon() {
  session.emplace(kPodAttempt, "the-uid", log_path, job.max_log_size);
  outcome.reset();
  connect();
}

void LocalPod::connect() {
  os::Pipe input = os::make_pipe();
  os::Pipe output = os::make_pipe();
  relays.push_back(os::spawn({.argv = layout.stream_command(),
                              .descriptors = {input.read.get(), output.write.get(), STDERR_FILENO},
                              .account = account}));
  ::fcntl(input.write.get(), F_SETFL, O_NONBLOCK);
  inputs_.push_back(std::move(input.write));
  outputs_.push_back(std::move(output.read));
  // While this end is open too, a write to a relay that has exited raises no SIGPIPE.
  inputs_.insert(inputs_.begin(), std::move(input.read));
  unsent_.clear();
  bytes_until_cut = std::numeric_limits<Bytes>::max();
  session->connect();
}

void LocalPod::write_some() {
  const auto size = static_cast<std::size_t>(std::min(std::ssize(unsent_), bytes_until_cut));
  const ssize_t written = std::max<ssize_t>(::write(inputs_.back().get(), unsent_.data(), size), 0);
  unsent_.erase(0, static_cast<std::size_t>(written));
  bytes_until_cut -= written;
}

void LocalPod::read_some() {
  std::string bytes(static_cast<std::size_t>(std::min(64 * kKiB, bytes_until_cut)), '\0');
  bytes.resize(
      static_cast<std::size_t>(os::checked(::read(outputs_.back().get(), bytes.data(), bytes.size()), "read")));
  bytes_until_cut = bytes.empty() ? 0 : bytes_until_cut - std::ssize(bytes);
  auto news = session->receive(bytes, os::now());
  if (!news) throw std::runtime_error(news.error());
  if (news->report) reports.push_back(*news->report);
  warnings += news->warning;
  if (!news->outcome) return;
  EXPECT_FALSE(outcome) << "an outcome is given once";
  outcome = std::move(news->outcome);
}

void LocalPod::exchange() {
  if (session->needs_job()) session->send_job(pod_job);
  unsent_ += session->take_output();
  std::array<pollfd, 2> waits{
      {{outputs_.back().get(), POLLIN, 0}, {unsent_.empty() ? -1 : inputs_.back().get(), POLLOUT, 0}}};
  ::poll(waits.data(), waits.size(), 20);
  if (waits[1].revents != 0) write_some();
  if (waits[0].revents != 0 && bytes_until_cut > 0) read_some();
}

void LocalPod::exchange_until(const std::function<bool()>& condition) {
  if (!container) start_worker();
  if (!session) restart_daemon();
  const SteadyTime end = os::now().steady + 1min;
  while (!condition()) {
    if (os::now().steady > end) throw std::runtime_error("waited in vain; the worker said: " + container->err());
    if (bytes_until_cut == 0) connect();
    exchange();
  }
}

Outcome LocalPod::finish() {
  exchange_until([&] { return outcome.has_value(); });
  return *outcome;
}

Outcome LocalPod::run(std::string script) {
  job.script = std::move(script);
  return finish();
}

void LocalPod::begin(std::string script) {
  job.script = std::move(script);
  exchange_until([&] { return log().contains("ready\n"); });
}

std::string LocalPod::log() const {
  const auto size = outcome ? std::optional(outcome->log_size) : std::nullopt;
  std::string text;
  for (LogPiece piece = logscan::read_log(log_path, 0, kGiB, size); !piece.bytes.empty();
       piece = logscan::read_log(log_path, piece.next_offset, kGiB, size))
    text += piece.bytes;
  return text;
}

}  // namespace dagward::test
