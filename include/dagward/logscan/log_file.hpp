#pragma once

// An attempt's log on disk. The log file itself takes the first half of the size cap. What follows goes into segments
// in `FILE.more/`, each named for its offset, and the oldest segments are dropped. So the start and the end of a long
// log are kept, nothing is ever rewritten, and a reader can follow along by offset.

#include <deque>
#include <string>
#include <string_view>

#include "dagward/model/answers/views.hpp"
#include "dagward/os/file.hpp"

namespace dagward::logscan {

/// Some bytes of a log, and where they belong.
struct LogChunk {
  Bytes offset = 0;
  std::string bytes;

  bool operator==(const LogChunk&) const = default;
};

/// Writes one attempt's log. It creates no file until there is something to write. After a failed write it drops output
/// for a second, and then tries again.
class LogWriter {
 public:
  LogWriter(os::Path path, Bytes cap);

  /// Goes on after what another writer has left in the log, just as that one would have. It must be called before
  /// `append`. Throws `std::system_error`.
  void continue_earlier_log();
  void append(std::string_view bytes);
  /// Leaves a gap up to `offset`, in a copy of a log that lacks those bytes.
  void skip_to(Bytes offset);

  /// Returns up to `most` of the first bytes that are kept at or after `offset`. If there are none, the chunk is empty
  /// and lies at `size`. Throws `std::system_error`.
  [[nodiscard]] LogChunk read(Bytes offset, Bytes most) const;

  /// Restores each part of the log that somebody has deleted, by copying it from the descriptor that is still open.
  void restore_if_deleted();

  /// Returns how many bytes were appended, whether or not they were kept.
  [[nodiscard]] Bytes size() const { return size_; }
  /// Returns why some of the log could not be written, or an empty text if all of it was.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  struct Part {
    Bytes start;
    os::Fd file;
  };

  [[nodiscard]] os::Fd create_part(Bytes start) const;
  [[nodiscard]] Bytes end_of_part(Bytes start) const;
  void open_next();
  void drop_oldest_segments();

  os::Path path_;
  Bytes cap_;
  Bytes size_ = 0;
  std::deque<Part> parts_;   ///< The file itself, if it could be made, and then the segments that are kept.
  bool is_writing_ = false;  ///< Whether the last part can be written to.
  Bytes part_end_ = 0;
  std::string failure_;
  SteadyTime next_try_;
};

/// The offset after the last byte that has been written so far.
Bytes log_end(const os::Path& path);

/// Returns how many of the bytes before `offset` the log still has.
Bytes kept_before(const os::Path& path, Bytes offset);

void remove_log(const os::Path& path);

/// Reads up to `most` bytes from `offset`. Where bytes are missing, it returns a line that says how many. Pass
/// `final_size` once the attempt has ended.
LogPiece read_log(const os::Path& path, Bytes offset, Bytes most, std::optional<Bytes> final_size);

}  // namespace dagward::logscan
