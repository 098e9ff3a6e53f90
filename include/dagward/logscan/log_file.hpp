#pragma once

// An attempt's log on disk. The first half of its cap is the file itself. What follows goes into segments in
// `FILE.more/`, each named for its offset, of which the oldest are dropped: so a start and an end are kept, nothing
// is ever rewritten, and a reader can follow along by offset.

#include <deque>
#include <string>
#include <string_view>

#include "dagward/model/views.hpp"
#include "dagward/os/file.hpp"

namespace dagward::logscan {

/// Creates nothing until there is something to write. A failed write loses those bytes and no more.
class LogWriter {
 public:
  LogWriter(os::Path path, Bytes cap);

  void append(std::string_view bytes);

  /// Writes again each part that somebody has deleted, from the file that is still open.
  void restore_if_deleted();

  /// All that was appended, kept or not.
  [[nodiscard]] Bytes size() const { return size_; }
  /// Why some of it could not be written; empty if all could.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  struct Part {
    Bytes start;
    os::Fd file;
  };

  [[nodiscard]] os::Fd create_part(Bytes start) const;
  void open_next();

  os::Path path_;
  Bytes cap_;
  Bytes size_ = 0;
  std::deque<Part> parts_;   ///< The file itself, if it could be made, and then the segments that are kept.
  bool is_writing_ = false;  ///< To the last part.
  Bytes part_end_ = 0;
  std::string failure_;
  SteadyTime next_try_;
};

/// The offset after the last byte that has been written so far.
Bytes log_end(const os::Path& path);

/// Up to `most` bytes from `offset`, or a line that says how many are missing there.
/// `final_size` is known once the attempt has ended.
LogPiece read_log(const os::Path& path, Bytes offset, Bytes most, std::optional<Bytes> final_size);

}  // namespace dagward::logscan
