#pragma once

#include "dagward/model/answers/forecast.hpp"

namespace dagward::store {

/// The stored state that a forecast starts from. It is in the database's own text form, so that the daemon can hand it
/// to a command.
struct ForecastRows {
  using Row = std::vector<std::optional<std::string>>;

  std::vector<std::vector<Row>> tables;

  /// Identifies the tables and their columns. Rows can be read only by a build that has the same layout.
  static std::string layout();

  /// It has no incidents, messages or watched files. This and the next throw `Error` for a value that is unreadable.
  [[nodiscard]] Snapshot snapshot() const;
  [[nodiscard]] std::vector<LastRunTask> last_runs() const;
};

}  // namespace dagward::store
