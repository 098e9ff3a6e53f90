#include "worker/pod/log_copy.hpp"

#include <algorithm>

namespace dagward::worker {
namespace {

constexpr Duration kLongestWaitForDisk = 1min;
/// No log gets this long, and no sum of offsets below it overflows.
constexpr Bytes kLargestOffset = Bytes{1} << 60;
constexpr Bytes kTailOfCopy = 128 * kKiB;

}  // namespace

Bytes LogCopy::resume() {
  close();
  writer_.emplace(path_, cap_).continue_earlier_log();
  return writer_->size();
}

void LogCopy::discard() {
  writer_.reset();
  logscan::remove_log(path_);
}

Result<void> LogCopy::write(const logscan::LogChunk& chunk, SteadyTime now) {
  if (!writer_ || chunk.offset < writer_->size() || chunk.offset > kLargestOffset)
    return std::unexpected("its pod has sent a part of the log that was not asked for");
  writer_->skip_to(chunk.offset);
  writer_->append(chunk.bytes);
  if (writer_->failure().empty()) {
    failing_since_.reset();
    return {};
  }
  if (!failing_since_) failing_since_ = now;
  if (now >= *failing_since_ + kLongestWaitForDisk) return {};
  return std::unexpected("its log cannot be written in the home: " + std::exchange(writer_, std::nullopt)->failure());
}

void LogCopy::close() {
  if (writer_) writer_->restore_if_deleted();
  writer_.reset();
}

std::string LogCopy::tail() const {
  const Bytes end = logscan::log_end(path_);
  std::string text;
  for (Bytes offset = std::max<Bytes>(end - kTailOfCopy, 0); offset < end;) {
    const LogPiece piece = logscan::read_log(path_, offset, kTailOfCopy, end);
    text += piece.bytes;
    offset = piece.next_offset;
  }
  return text;
}

}  // namespace dagward::worker
