#include "record.hpp"

#include <unistd.h>

#include <system_error>

namespace dagward::worker {

void RecordFile::begin(const Status& status) {
  first_frame_size_ = 0;
  if (!file_) {
    file_ = os::open_file(path_, O_WRONLY | O_CREAT | O_NOFOLLOW);
    // Room for an ordinary result, should the disk fill while the task runs.
    ::fallocate(file_.get(), FALLOC_FL_KEEP_SIZE, 0, 16 * kKiB);
  }
  const std::string frame = encode(status);
  os::write_at(file_, 0, frame);
  first_frame_size_ = std::ssize(frame);
}

void RecordFile::update(const Status& status) {
  try {
    os::write_at(file_, first_frame_size_, encode(status));
    current_ = true;
  } catch (const std::system_error&) {
    current_ = false;
  }
  const bool worth_syncing = status.outcome || (status.report && status.report->checkpoint);
  if (worth_syncing && !sync_due_) sync_due_ = os::now().steady + 1s;
}

void RecordFile::sync() {
  sync_due_.reset();
  ::fdatasync(file_.get());
  ::fsync(os::try_open(path_.parent_path(), O_RDONLY | O_DIRECTORY).get());
}

}  // namespace dagward::worker
