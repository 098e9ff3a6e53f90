#pragma once

// What one decision of the engine comes to: rows to commit, and things to do once they are committed.

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "dagward/model/attempt.hpp"
#include "dagward/model/records.hpp"

namespace dagward::engine {

/// A line for the daemon's log.
struct Notice {
  enum class Level : std::uint8_t { Info, Warning, Error };

  Level level = Level::Info;
  std::string text;
};

/// A numeric output under `expect`.
struct Reading {
  std::string dag;
  std::string task;
  std::string part;  ///< `api,arm64` for the instance `build[api,arm64]`.
  std::string name;
  double value = 0;
};

/// The runs and attempts that a batch has ended, for the metrics.
struct Tally {
  std::vector<std::pair<std::string, RunState>> runs;  ///< Each comes with the id of its DAG.
  std::vector<std::tuple<std::string, std::string, TaskState>>
      attempts;                   ///< Each comes with the ids of its DAG and its task.
  std::vector<Reading> readings;  ///< They count whether or not they met `expect`, but never in a backfill.
};

/// What to do once the changes are committed, in this order, and never before.
struct Effects {
  std::vector<AttemptKey> settled;  ///< Their outcomes are stored, so their workers may forget them.
  std::vector<Launch> launches;
  std::vector<AttemptKey> stops;
  std::vector<Message> messages;
  std::vector<Notice> notices;
  Tally tally;
};

struct Batch {
  std::optional<Changes> changes;  ///< It is empty if there is nothing to store.
  Effects effects;
};

}  // namespace dagward::engine
