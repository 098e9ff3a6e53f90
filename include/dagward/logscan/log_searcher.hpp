#pragma once

#include <memory>

#include "dagward/model/answers/log_search.hpp"
#include "dagward/os/file.hpp"

namespace dagward::logscan {

/// Where the search of a log goes on.
struct SearchPlace {
  /// A very long line is searched in overlapping stretches, and is reported once.
  enum class Line : std::uint8_t { AtStart, Inside, Reported };

  Bytes offset = 0;
  Line line = Line::AtStart;
};

struct SearchedStretch {
  std::vector<FoundLine> lines;
  std::optional<SearchPlace> next;  ///< It is unset once the log has ended.
  std::string omission;             ///< What could not be searched and why, if there was any such part.
};

/// Finds the lines of logs that match an RE2 pattern, with a fixed amount of memory. It sees a line as a terminal shows
/// it: without colour codes, and ended by a carriage return too. An empty line never matches.
class LogSearcher {
 public:
  static Result<std::unique_ptr<LogSearcher>> for_pattern(const std::string& pattern);
  virtual ~LogSearcher() = default;

  /// Searches until the log ends, `most` lines are found or the deadline has passed, and always makes some progress.
  /// Pass `final_size` once the attempt has ended. It follows no link, and reads nothing but plain files.
  virtual SearchedStretch search(const os::Path& log, std::optional<Bytes> final_size, SearchPlace from,
                                 std::size_t most, SteadyTime deadline) = 0;
};

}  // namespace dagward::logscan
