#pragma once

#include "dagward/model/answers/views.hpp"

namespace dagward {

/// The attempts whose logs are searched. All that are set must hold.
struct LogChoice {
  std::optional<std::string> dag;
  std::optional<RunId> run;
  std::optional<std::string> task;  ///< The id of a task stands for its instances too.
  std::optional<int> attempt;
  Selectors selectors;
};

struct LogName {
  std::string dag;
  std::string task;
  AttemptKey attempt;
};

struct FoundLine {
  Bytes offset =
      0;  ///< Where the line begins in its log. For a very long line, it is a place shortly before the match.
  std::string text;  ///< It is safe to print, and cut down to the surroundings of the match if it is long.
};

/// One step of a search. It may have found nothing, and still not be the last.
struct LogSearchPage {
  std::vector<std::pair<LogName, FoundLine>> matches;
  /// The logs that could not be searched in full, each with the reason.
  std::vector<std::pair<LogName, std::string>> unsearched;
  std::int64_t logs = 0;  ///< How many logs were finished on this page.
  /// It is set if retention may have removed chosen runs, and is then the time of the newest thing removed.
  std::optional<Time> removed_until;
  std::optional<std::string> next;  ///< What to ask for the next page with. It is unset on the last one.
};

}  // namespace dagward
