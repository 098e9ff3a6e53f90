#pragma once

#include <string>

#include "dagward/model/states.hpp"

namespace dagward::dagfile {

/// One difference between two versions of the DAG folder that matters to the daemon.
struct DagChange {
  enum class Kind : std::uint8_t {
    Appears,
    Retires,
    Renamed,
    Schedule,
    Timezone,
    Holidays,
    After,
    Watch,
    Cursor,
    Shards,
    Order,
    Broken,
    Unknown
  };

  Kind kind{};
  std::string dag;
  std::string file;  ///< For a DAG that retires, it is the path in the old folder.
  std::string message;
  std::string remedy;
  /// For a loss, the line of `.dagwardaccept` that accepts it. It is empty for any other change.
  std::string accept_line;
  bool is_accepted = false;

  [[nodiscard]] bool is_open_loss() const { return !accept_line.empty() && !is_accepted; }
};

constexpr auto names_of(DagChange::Kind) {
  return names("appears", "retires", "renamed", "schedule", "timezone", "holidays", "after", "watch", "cursor",
               "shards", "order", "broken", "unknown");
}

}  // namespace dagward::dagfile
