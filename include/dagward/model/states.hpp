#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace dagward {

/// Each enumeration here has a `names_of` overload that lists its public names in order. Files, JSON, the database
/// and the worker protocol all carry the names, never the numbers.
template <class E>
concept Named = requires { names_of(E{}); };

template <class... Names>
constexpr std::array<std::string_view, sizeof...(Names)> names(Names... each) {
  return {each...};
}

/// A run is `Skipped` if nothing failed, and none of its last tasks got its work done.
enum class RunState : std::uint8_t { Queued, Running, Success, Failed, Cancelled, Skipped };
constexpr auto names_of(RunState) { return names("queued", "running", "success", "failed", "cancelled", "skipped"); }
constexpr bool has_ended(RunState state) { return state > RunState::Running; }

/// The state of a task. An attempt uses the states from `Running` on.
enum class TaskState : std::uint8_t { Pending, Waiting, Running, Success, Failed, Skipped, UpstreamFailed, Cancelled };
constexpr auto names_of(TaskState) {
  return names("pending", "waiting", "running", "success", "failed", "skipped", "upstream_failed", "cancelled");
}
constexpr bool has_ended(TaskState state) { return state > TaskState::Running; }

enum class Reason : std::uint8_t {
  Exit,
  Signal,
  Timeout,
  RunTimeout,
  Stalled,
  Memory,
  Expectation,
  LogMatch,
  BadOutput,
  StartError,
  Rejected,
  Lost,
  Leftover,
  Upstream
};
constexpr auto names_of(Reason) {
  return names("exit", "signal", "timeout", "run_timeout", "stalled", "memory", "expectation", "log_match",
               "bad_output", "start_error", "rejected", "lost", "leftover", "upstream");
}

enum class Trigger : std::uint8_t { Schedule, Manual, Backfill, After, Watch, Call };
constexpr auto names_of(Trigger) { return names("schedule", "manual", "backfill", "after", "watch", "dag"); }

/// What a `waiting` task waits for.
enum class Wait : std::uint8_t { Retry, Poll, Approval, Call };
constexpr auto names_of(Wait) { return names("retry", "poll", "approval", "dag"); }

/// Why a run is being stopped early. Its `when: always` tasks still run, except under `Force`.
enum class Halt : std::uint8_t { Timeout, Cancel, Force };
constexpr auto names_of(Halt) { return names("timeout", "cancel", "force"); }

enum class When : std::uint8_t { Success, NoFailure, Failure, Always };
constexpr auto names_of(When) { return names("success", "no_failure", "failure", "always"); }

enum class Catchup : std::uint8_t { Latest, All, None };
constexpr auto names_of(Catchup) { return names("latest", "all", "none"); }

enum class CursorOrder : std::uint8_t { Number, Timestamp, Text };
constexpr auto names_of(CursorOrder) { return names("number", "time", "text"); }

/// What became of a value that a task reported for its cursor.
enum class CursorWrite : std::uint8_t { Pending, Written, HeldBack, Dropped };
constexpr auto names_of(CursorWrite) { return names("pending", "written", "held_back", "dropped"); }

enum class CursorSource : std::uint8_t { Cursor, Checkpoint, Rollback, Set, Reset };
constexpr auto names_of(CursorSource) { return names("cursor", "checkpoint", "rollback", "set", "reset"); }

/// What an attempt does if its run's folder is missing. A task that started in a new, empty folder after earlier tasks
/// had left files would find nothing to do, and succeed. A clean-up has to run all the same, so it gets a temporary
/// folder, and the run's own stays missing.
enum class IfNoRunDir : std::uint8_t { Make, Fail, UseTemporary };
constexpr auto names_of(IfNoRunDir) { return names("make", "fail", "use_temporary"); }

/// What was in the run's folder when a task ended. The files are `Lost` once a retry has found them gone.
enum class LeftFiles : std::uint8_t { None, Present, Lost };
constexpr auto names_of(LeftFiles) { return names("none", "present", "lost"); }

enum class MissReason : std::uint8_t { Late, Paused, Rescheduled, Retired };
constexpr auto names_of(MissReason) { return names("late", "paused", "rescheduled", "retired"); }

/// What is known of the work for a span of a DAG's time. The states from `Failed` on are gaps. A span is `Awaited` if
/// `after` owes it a run once the DAG's upstreams cover it.
enum class SpanState : std::uint8_t { Done, Accepted, Awaited, Failed, Cancelled, Skipped, Missed, Upstream };
constexpr auto names_of(SpanState) {
  return names("done", "accepted", "awaited", "failed", "cancelled", "skipped", "missed", "upstream");
}
constexpr bool is_gap(SpanState state) { return state >= SpanState::Failed; }

enum class Health : std::uint8_t { Ok, New, Failing, Stale, Frozen, Broken, Flapping, Suspect };
constexpr auto names_of(Health) {
  return names("ok", "new", "failing", "stale", "frozen", "broken", "flapping", "suspect");
}

/// What becomes of running tasks when the daemon stops. The modes are ordered from the mildest to the harshest.
enum class StopMode : std::uint8_t { Detach, Drain, Cancel };
constexpr auto names_of(StopMode) { return names("detach", "drain", "cancel"); }

template <Named E>
constexpr std::string_view name_of(E value) {
  return names_of(value).at(std::to_underlying(value));
}

template <Named E>
constexpr std::optional<E> from_name(std::string_view name) {
  const auto all = names_of(E{});
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i] == name) return static_cast<E>(i);
  }
  return std::nullopt;
}

}  // namespace dagward
