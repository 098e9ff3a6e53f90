#include "worker/files/record.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

#include "worker/files/worker_files.hpp"

namespace dagward::worker {

void WorkerRecordFile::create(const Status& status) {
  os::make_folder(path_.parent_path(), kWorkerFolderMode);
  os::Fd file = os::open_file(path_, O_WRONLY | O_CREAT | O_NOFOLLOW);
  // This reserves room for an ordinary result, should the disk fill while the task runs.
  ::fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, 16 * kKiB);
  const std::string frame = encode(status);
  os::write_at(file, 0, frame);
  file_ = std::move(file);
  first_frame_size_ = std::ssize(frame);
}

/// If the whole home is gone, the worker keeps the deleted file open, which a daemon can still read while the worker
/// lives.
bool WorkerRecordFile::replace_if_deleted(const Status& status) try {
  struct stat file{};
  if (::fstat(file_.get(), &file) < 0 || file.st_nlink > 0) return false;
  create(status);
  return true;
} catch (const std::system_error&) {
  return false;
}

void WorkerRecordFile::begin(const Status& status) {
  first_frame_size_ = 0;
  if (!file_) return create(status);
  if (replace_if_deleted(status)) return;
  const std::string frame = encode(status);
  os::write_at(file_, 0, frame);
  first_frame_size_ = std::ssize(frame);
}

void WorkerRecordFile::update(const Status& status) {
  replace_if_deleted(status);
  try {
    os::write_at(file_, first_frame_size_, encode(status));
    current_ = true;
  } catch (const std::system_error&) {
    current_ = false;
  }
  const bool worth_syncing = status.outcome || (status.report && status.report->checkpoint);
  if (worth_syncing && !sync_due_) sync_due_ = os::now().steady + 1s;
}

void WorkerRecordFile::sync() {
  sync_due_.reset();
  ::fdatasync(file_.get());
  ::fsync(os::try_open(path_.parent_path(), O_RDONLY | O_DIRECTORY).get());
}

}  // namespace dagward::worker
