#pragma once

// The result of one decision of the engine: rows to commit, and things to do once they are committed.

#include <optional>
#include <string>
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

/// The value of a numeric output that is under `expect`, for the metrics.
struct OutputSample {
  std::string dag;
  std::string task;
  std::string part;  ///< `api,arm64` for the instance `build[api,arm64]`.
  std::string name;
  double value = 0;
};

struct AttemptSample {
  std::string dag;
  std::string task;
  TaskState state = TaskState::Success;
  Duration took{};
};

/// The runs and attempts that a batch has ended, for the metrics.
struct MetricUpdates {
  std::vector<std::pair<std::string, RunState>> runs;  ///< Each comes with the id of its DAG.
  std::vector<AttemptSample> attempts;
  std::vector<OutputSample> readings;  ///< Readings count whether or not they met `expect`. Backfills give none.
};

/// What the daemon must do once the changes are committed. None of it may happen before the commit.
struct Effects {
  std::vector<AttemptKey> settled;  ///< Attempts whose outcomes are stored, so their workers may forget them.
  std::vector<Launch> launches;
  std::vector<AttemptKey> placed;  ///< Attempts whose pod handles are stored, so their pods may be given their jobs.
  std::vector<AttemptKey> stops;
  std::vector<Message> messages;
  std::vector<Notice> notices;
  MetricUpdates tally;
};

struct Batch {
  std::optional<Changes> changes;  ///< It is empty if there is nothing to store.
  Effects effects;
};

}  // namespace dagward::engine
