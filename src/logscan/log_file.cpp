#include "dagward/logscan/log_file.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "dagward/os/machine.hpp"
#include "logscan/log_pieces.hpp"

namespace dagward::logscan {
namespace {

constexpr Bytes kSegments = 8;
constexpr mode_t kFolderMode = 0750;
constexpr mode_t kFileMode = 0640;

LogPiece gap(Bytes from, Bytes to, std::string_view why) {
  return {fmt::format("{}[dagward: {} bytes are left out here: {}]\n", from == 0 ? "" : "\n", to - from, why), to};
}

}  // namespace

LogWriter::LogWriter(os::Path path, Bytes cap) : path_(std::move(path)), cap_(cap) {}

void LogWriter::continue_earlier_log() {
  for (const Bytes start : piece_starts(path_)) {
    if (os::Fd file = open_piece(path_, start, O_RDWR)) parts_.push_back({start, std::move(file)});
  }
  size_ = log_end(path_);
  if (parts_.empty()) return;
  part_end_ = end_of_part(parts_.back().start);
  is_writing_ = size_ < part_end_ && size_ == parts_.back().start + os::size_of(parts_.back().file);
  drop_oldest_segments();
}

void LogWriter::append(std::string_view bytes) {
  const Bytes end = size_ + std::ssize(bytes);
  try {
    while (size_ < end && (is_writing_ || os::now().steady >= next_try_)) {
      if (!is_writing_ || size_ == part_end_) open_next();
      const std::string_view fitting = bytes.substr(0, static_cast<std::size_t>(part_end_ - size_));
      os::write_at(parts_.back().file, size_ - parts_.back().start, fitting);
      size_ += std::ssize(fitting);
      bytes.remove_prefix(fitting.size());
    }
  } catch (const std::system_error& error) {
    failure_ = error.code().message();
    next_try_ = os::now().steady + 1s;
    // An empty segment is removed, so that it does not push out one that has content.
    if (is_writing_ && parts_.back().start > 0 && os::size_of(parts_.back().file) == 0) {
      ::unlink(piece_path(path_, parts_.back().start).c_str());
      parts_.pop_back();
    }
    is_writing_ = false;
  }
  size_ = end;
}

void LogWriter::skip_to(Bytes offset) {
  if (offset <= size_) return;
  size_ = offset;
  is_writing_ = false;
}

LogChunk LogWriter::read(Bytes offset, Bytes most) const {
  for (const Part& part : parts_) {
    const Bytes from = std::max(offset, part.start);
    if (from < part.start + os::size_of(part.file)) return {from, os::read_at(part.file, from - part.start, most)};
  }
  return {.offset = size_};
}

os::Fd LogWriter::create_part(Bytes start) const {
  constexpr int kFlags = O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW;
  os::Fd file = os::try_open(piece_path(path_, start), kFlags, kFileMode);
  if (!file) {
    // The folder of all logs may have been deleted, as well as the run's.
    os::make_folder(path_.parent_path().parent_path(), kFolderMode);
    os::make_folder(path_.parent_path(), kFolderMode);
    if (start > 0) os::make_folder(segment_folder(path_), kFolderMode);
    file = os::open_file(piece_path(path_, start), kFlags, kFileMode);
  }
  // The daemon may be able to read the log only as a member of its group, whatever the tasks' umask.
  ::fchmod(file.get(), kFileMode);
  return file;
}

Bytes LogWriter::end_of_part(Bytes start) const {
  const Bytes segment = cap_ / 2 / kSegments;
  return start + (start == 0 ? cap_ - (kSegments * segment) : segment);
}

void LogWriter::open_next() {
  is_writing_ = false;
  parts_.push_back({size_, create_part(size_)});
  is_writing_ = true;
  part_end_ = end_of_part(size_);
  drop_oldest_segments();
}

void LogWriter::drop_oldest_segments() {
  const std::ptrdiff_t first_segment = parts_.front().start == 0 ? 1 : 0;
  while (std::ssize(parts_) - first_segment > kSegments) {
    const auto oldest = parts_.begin() + first_segment;
    ::unlink(piece_path(path_, oldest->start).c_str());
    parts_.erase(oldest);
  }
}

void LogWriter::restore_if_deleted() {
  for (Part& part : parts_) {
    const os::Path path = piece_path(path_, part.start);
    if (::access(path.c_str(), F_OK) == 0 || errno != ENOENT) continue;
    try {
      os::Fd copy = create_part(part.start);
      for (Bytes at = 0, size = os::size_of(part.file); at < size; at += kMiB)
        os::write_at(copy, at, os::read_at(part.file, at, kMiB));
      part.file = std::move(copy);
    } catch (const std::system_error& error) {
      failure_ = error.code().message();
      // A partial copy is removed, or the next call would find nothing to restore.
      ::unlink(path.c_str());
    }
  }
}

Bytes log_end(const os::Path& path) {
  const Bytes start = piece_starts(path).back();
  const os::Fd file = open_piece(path, start);
  return start + (file ? os::size_of(file) : 0);
}

Bytes kept_before(const os::Path& path, Bytes offset) {
  Bytes kept = 0;
  for (const Bytes start : piece_starts(path)) {
    if (start >= offset) break;
    if (const os::Fd file = open_piece(path, start)) kept += std::min(os::size_of(file), offset - start);
  }
  return kept;
}

void remove_log(const os::Path& path) {
  os::remove_tree(segment_folder(path));
  os::remove_tree(path);
}

LogPiece read_log(const os::Path& path, Bytes offset, Bytes most, std::optional<Bytes> final_size) {
  const std::vector<Bytes> starts = piece_starts(path);
  const auto later = std::ranges::upper_bound(starts, offset);
  const Bytes start = *std::prev(later);
  const os::Fd file = open_piece(path, start);
  if (!file && errno != ENOENT) os::throw_errno("cannot open " + path.string());
  std::string bytes = file ? os::read_at(file, offset - start, most) : "";
  if (!bytes.empty()) {
    const Bytes next_offset = offset + std::ssize(bytes);
    return {std::move(bytes), next_offset};
  }
  if (later != starts.end()) return gap(offset, *later, "the log passed max_log_size, or the disk was full");
  if (final_size && *final_size > offset)
    return gap(offset, *final_size, "the disk was short of space, or the file was removed");
  return {.next_offset = offset, .complete = final_size.has_value()};
}

}  // namespace dagward::logscan
