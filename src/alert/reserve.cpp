#include "dagward/alert/reserve.hpp"

#include <condition_variable>
#include <system_error>

namespace dagward::alert {
namespace {

constexpr std::size_t kDescriptors = 12;
/// This is enough for a shell with a short pipeline.
constexpr std::size_t kProcesses = 6;

void wait_for_stop(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait(lock, stop, [] { return false; });
}

}  // namespace

void AlertResourceReserve::hold(bool with_processes) {
  const std::scoped_lock lock(mutex_);
  with_processes_ = with_processes;
  if (!with_processes) threads_.clear();
  if (borrowers_ == 0) fill();
}

void AlertResourceReserve::lend_to(const std::function<void()>& work) {
  std::unique_lock lock(mutex_);
  ++borrowers_;
  descriptors_.clear();
  threads_.clear();
  lock.unlock();
  work();
  lock.lock();
  if (--borrowers_ == 0) fill();
}

void AlertResourceReserve::fill() {
  try {
    while (descriptors_.size() < kDescriptors) descriptors_.push_back(os::open_file("/dev/null", O_RDONLY));
    while (with_processes_ && threads_.size() < kProcesses) threads_.emplace_back(wait_for_stop);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // What is missing now is taken after the next delivery.
  }
}

}  // namespace dagward::alert
