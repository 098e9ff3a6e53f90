#pragma once

#include "dagward/model/answers/log_search.hpp"

namespace dagward::api {

/// Searches logs a page at a time, newest run first, and keeps nothing between pages. Calls block.
class LogSearchService {
 public:
  virtual ~LogSearchService() = default;

  /// A page ends after `limit` matches or a fraction of a second. `after` is the `next` of the page before.
  virtual Answer<LogSearchPage> search(const std::string& pattern, const LogChoice& choice, std::size_t limit,
                                       const std::optional<std::string>& after) = 0;
};

}  // namespace dagward::api
