#include "worker/attempt/attempt_log.hpp"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

namespace dagward::worker {
namespace {

constexpr Duration kLongestRead = 10ms;
/// Each line is tried against each pattern, so a full buffer of short lines could take far longer than that.
constexpr std::size_t kPieceWithPatterns = 4 * kKiB;
/// A pipe that was found full is made larger, which saves on wake-ups and writes. An account has only so much room in
/// pipes, so the others are left as they are.
constexpr int kUsualPipeSize = 64 * kKiB;
constexpr int kBusyPipeSize = 256 * kKiB;

}  // namespace

AttemptLog::AttemptLog(const Job& job)
    : pipe_(os::make_pipe()),
      masker_(job.secrets),
      file_(job.log, job.max_log_size),
      matcher_(job.fail_if_log_matches),
      is_matching_(!job.fail_if_log_matches.empty()) {
  struct stat status{};
  os::checked(::fstat(pipe_.read.get(), &status), "cannot make a pipe");
  os::checked(::fcntl(pipe_.read.get(), F_SETFL, O_NONBLOCK), "cannot make a pipe");
  pipe_inode_ = status.st_ino;
  if (job.take_over) file_.continue_earlier_log();
}

void AttemptLog::append(std::string_view masked) {
  file_.append(masked);
  tail_.append(masked);
  scanner_.feed(masked);
  if (is_matching_) matcher_.feed(masked);
}

Bytes AttemptLog::read_piece() {
  static std::array<char, kBusyPipeSize> buffer;
  const ssize_t got = ::read(pipe_.read.get(), buffer.data(), is_matching_ ? kPieceWithPatterns : buffer.size());
  if (got <= 0) return 0;
  if (got == kUsualPipeSize) ::fcntl(pipe_.read.get(), F_SETPIPE_SZ, kBusyPipeSize);
  append(masker_.feed({buffer.data(), static_cast<std::size_t>(got)}));
  return got;
}

void AttemptLog::read_some() {
  const SteadyTime end = os::now().steady + kLongestRead;
  while (read_piece() > 0 && os::now().steady < end) {
  }
}

void AttemptLog::restore_if_deleted(SteadyTime now) {
  if (now < next_deletion_check_) return;
  next_deletion_check_ = now + 1s;
  file_.restore_if_deleted();
}

void AttemptLog::read_rest() {
  // Only what is there now is read, since the task may have handed its pipe to a service that goes on writing.
  int waiting = 0;
  ::ioctl(pipe_.read.get(), FIONREAD, &waiting);
  for (Bytes left = waiting, got = 1; left > 0 && got > 0; left -= got) got = read_piece();
  append(masker_.finish());
  if (is_matching_) matcher_.finish();
}

void AttemptLog::finish(std::string_view own_lines) {
  if (!own_lines.empty()) {
    if (!tail().empty() && !tail().ends_with('\n')) file_.append("\n");
    file_.append(masker_.masked(own_lines));
  }
  file_.restore_if_deleted();
}

}  // namespace dagward::worker
