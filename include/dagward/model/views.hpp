#pragma once

// What commands and queries give back.

#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "dagward/model/records.hpp"

namespace dagward {

/// Why a request was not carried out, in words for the person who made it.
struct Refusal {
  enum class Kind : std::uint8_t { Invalid, NotFound, Conflict, Unavailable };

  Kind kind = Kind::Conflict;
  std::string message;
};

template <class T = void>
using Answer = std::expected<T, Refusal>;

inline std::unexpected<Refusal> refuse(Refusal::Kind kind, std::string message) {
  return std::unexpected(Refusal{kind, std::move(message)});
}

struct DagView {
  DagRecord record;
  DagPtr definition;  ///< Null until its file has been valid once.
  std::optional<Time> next_run;
};

/// The runs that say how a DAG is doing.
struct RecentRuns {
  std::optional<RunRecord> last;
  std::optional<RunState> last_verdict;  ///< Of the newest run that succeeded or failed.
  std::optional<Time> last_success;
  std::optional<MissedSlots> last_missed;
};

struct DagStatus {
  DagView dag;
  RecentRuns recent;

  [[nodiscard]] Health health() const {
    if (!dag.record.error.empty()) return Health::Broken;
    if (!recent.last_verdict) return Health::New;
    return *recent.last_verdict == RunState::Failed ? Health::Failing : Health::Ok;
  }
};

struct CursorView {
  std::string name;
  std::string value;                ///< What the next attempt will read.
  std::optional<std::string> task;  ///< None if no task uses it any more.
  std::optional<CursorOrder> order;
  bool stored = false;
  std::optional<Time> changed_at;
};

/// An empty `name` stands for the DAG's only cursor.
Answer<CursorView> find_cursor(const std::vector<CursorView>& cursors, const std::string& dag, const std::string& name);

/// The task's place among a run's tasks.
Answer<TaskIndex> find_task(const StoredRun& run, const std::string& id);

struct RunFilter {
  std::optional<std::string> dag;
  std::optional<RunState> state;
  std::int64_t limit = 20;
};

struct RunDetail {
  StoredRun run;  ///< Without its definition.
  std::vector<Action> actions;
};

/// A stretch of an attempt's log.
struct LogPiece {
  std::string bytes;
  Bytes next_offset = 0;
  bool complete = false;  ///< The attempt has ended, and nothing follows.
};

/// One result of `dagward doctor`.
struct Finding {
  enum class Level : std::uint8_t { Ok, Warning, Problem };

  std::string check;
  Level level = Level::Ok;
  std::string message;
  std::string remedy;
};
constexpr auto names_of(Finding::Level) { return names("ok", "warning", "problem"); }

}  // namespace dagward
