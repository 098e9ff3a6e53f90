#pragma once

// Which column holds which field. The statements that write and read whole rows are made from these lists.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "dagward/model/fields.hpp"
#include "dagward/model/records.hpp"
#include "store/cells.hpp"

namespace dagward::store {

template <class Row>
struct Table;

// clang-format off
template <>
struct Table<VersionRecord> {
  static constexpr std::string_view kName = "versions", kKey = "id";
  static constexpr void columns(auto visit) { visit("id", &VersionRecord::id); visit("definition", &VersionRecord::dag); }
};

template <>
struct Table<DagRecord> {
  static constexpr std::string_view kName = "dags", kKey = "id";
  static constexpr void columns(auto visit) {
    using T = DagRecord;
    visit("id", &T::id); visit("version", &T::version); visit("path", &T::path); visit("error", &T::error);
    visit("paused", &T::paused); visit("retired_at", &T::retired_at); visit("slot_mark", &T::slot_mark);
    visit("since", &T::since); visit("took_over", &T::applied_renamed_from); visit("watched_since", &T::watched_since);
    visit("rescheduled_at", &T::rescheduled_at); visit("last_success", &T::last_success);
    visit("succeeded_source", &T::succeeded_source); visit("failures_in_a_row", &T::failures_in_a_row);
    visit("silenced_until", &T::silenced_until); visit("heard_from", &T::succeeded_upstreams);
    visit("last_interval_end", &T::last_interval_end); visit("skips_in_a_row", &T::skips_in_a_row);
    visit("kept_tree", &T::kept_tree); visit("succeeded_revision", &T::succeeded_revision);
    visit("likely_renamed_from", &T::likely_renamed_from); visit("renamed_to", &T::renamed_to);
    visit("recent_results", &T::recent_results); visit("last_result_run", &T::last_result_run);
  }
};

template <>
struct Table<FolderTree> {
  static constexpr std::string_view kName = "trees", kKey = "folder";
  static constexpr void columns(auto visit) { visit("folder", &FolderTree::folder); visit("tree", &FolderTree::tree); }
};

template <>
struct Table<SinceMarks> {
  static constexpr std::string_view kName = "since_marks", kKey = "dag";
  static constexpr void columns(auto visit) { visit("dag", &SinceMarks::dag); visit("marks", &SinceMarks::marks); }
};

template <>
struct Table<RunRecord> {
  static constexpr std::string_view kName = "runs", kKey = "id";
  static constexpr void columns(auto visit) {
    using T = RunRecord;
    visit("id", &T::id); visit("dag", &T::dag); visit("version", &T::version); visit("folder", &T::folder);
    visit("state", &T::state); visit("trigger", &T::trigger); visit("scheduled_by", &T::scheduled_by);
    visit("interval_start", &T::interval_start); visit("interval_end", &T::interval_end); visit("since", &T::since);
    visit("created_at", &T::created_at); visit("started_at", &T::started_at); visit("ended_at", &T::ended_at);
    visit("deadline", &T::deadline); visit("halt", &T::halt); visit("reason", &T::reason); visit("cause", &T::cause);
    visit("doomed", &T::certain_to_fail); visit("params", &T::params); visit("key", &T::key); visit("backfill", &T::backfill);
    visit("beside_gate", &T::has_own_limit); visit("for_slot", &T::is_for_slot); visit("repeats_slot", &T::repeats_slot);
    visit("file", &T::file); visit("parent", &T::parent); visit("parent_task", &T::parent_task);
    visit("tree", &T::tree); visit("callees", &T::callees); visit("earlier_rounds", &T::earlier_rounds);
  }
};

template <>
struct Table<BackfillRecord> {
  static constexpr std::string_view kName = "backfills", kKey = "id";
  static constexpr void columns(auto visit) {
    using T = BackfillRecord;
    visit("id", &T::id); visit("dag", &T::dag); visit("first", &T::first); visit("last", &T::last);
    visit("total", &T::total); visit("started", &T::started); visit("parallel", &T::parallel);
    visit("params", &T::params); visit("cancelled", &T::cancelled); visit("created_at", &T::created_at);
    visit("ended_at", &T::ended_at); visit("ignores_cursors", &T::ignores_cursors); visit("cause", &T::cause);
    visit("chain", &T::chain);
  }
};

template <>
struct Table<BackfillPlan> {
  static constexpr std::string_view kName = "backfill_plans", kKey = "id";
  static constexpr void columns(auto visit) { visit("id", &BackfillPlan::id); visit("slots", &BackfillPlan::slots); }
};

template <>
struct Table<TaskRecord> {
  static constexpr std::string_view kName = "tasks", kKey = "run, position";
  static constexpr void columns(auto visit) {
    using T = TaskRecord;
    visit("run", &T::run); visit("position", &T::index); visit("id", &T::id); visit("state", &T::state);
    visit("reason", &T::reason); visit("cause", &T::cause); visit("attempts", &T::attempts);
    visit("earlier_attempts", &T::earlier_attempts); visit("retry_at", &T::retry_at); visit("outputs", &T::outputs);
    visit("cursor_name", &T::cursor_name); visit("cursor_read", &T::cursor_read);
    visit("cursor_revision", &T::cursor_revision); visit("cursor_write", &T::cursor_write);
    visit("exit_code", &T::exit_code); visit("said_no_error", &T::cause_is_last_line); visit("excerpt", &T::excerpt);
    visit("instances", &T::instances); visit("part_of", &T::part_of); visit("place", &T::place);
    visit("axis_values", &T::values); visit("opened", &T::opened); visit("waits_for", &T::waits_for);
    visit("wait_until", &T::wait_until); visit("polls", &T::polls); visit("question", &T::question);
    visit("approved", &T::approved); visit("since", &T::since); visit("left_files", &T::left_files);
    visit("removed_files", &T::removed_files); visit("child", &T::child);
    visit("allowed_failure", &T::is_allowed_failure); visit("decisions", &T::decisions);
  }
};

template <>
struct Table<AttemptRecord> {
  static constexpr std::string_view kName = "attempts", kKey = "run, task, number";
  static constexpr void columns(auto visit) {
    using T = AttemptRecord;
    visit("run", &T::run); visit("task", &T::task); visit("number", &T::number); visit("state", &T::state);
    visit("reason", &T::reason); visit("cause", &T::cause); visit("exit_code", &T::exit_code);
    visit("signal", &T::signal); visit("started_at", &T::started_at); visit("ended_at", &T::ended_at);
    visit("peak_memory_bytes", &T::peak_memory); visit("cpu_microseconds", &T::cpu_time);
    visit("reports", &T::reports); visit("log_bytes", &T::log_size); visit("boot", &T::boot); visit("pace", &T::pace);
    visit("image_digest", &T::image_digest); visit("pod", &T::pod); visit("obstacle", &T::obstacle);
    visit("outputs", &T::outputs); visit("not_yet", &T::says_not_yet);
  }
};

template <>
struct Table<CursorRecord> {
  static constexpr std::string_view kName = "cursors", kKey = "dag, name";
  static constexpr void columns(auto visit) {
    using T = CursorRecord;
    visit("dag", &T::dag); visit("name", &T::name); visit("value", &T::value); visit("revision", &T::revision);
    visit("changed_at", &T::changed_at); visit("held_back", &T::held_back); visit("shards", &T::shards);
  }
};

template <>
struct Table<CursorChange> {
  static constexpr std::string_view kName = "cursor_changes", kKey = "revision";
  static constexpr void columns(auto visit) {
    using T = CursorChange;
    visit("revision", &T::revision); visit("dag", &T::dag); visit("name", &T::name); visit("value", &T::value);
    visit("source", &T::source); visit("run", &T::run); visit("actor", &T::actor); visit("at", &T::at);
  }
};

template <>
struct Table<MissedSlots> {
  static constexpr std::string_view kName = "missed_slots", kKey = "id";
  static constexpr void columns(auto visit) {
    using T = MissedSlots;
    visit("id", &T::id); visit("dag", &T::dag); visit("first", &T::first); visit("last", &T::last);
    visit("count", &T::count); visit("reason", &T::reason);
  }
};

template <>
struct Table<Span> {
  static constexpr std::string_view kName = "spans", kKey = "dag, span_start";
  static constexpr void columns(auto visit) {
    visit("dag", &Span::dag); visit("span_start", &Span::start); visit("span_end", &Span::end);
    visit("state", &Span::state); visit("slots", &Span::slots);
  }
};

template <>
struct Table<SeenFile> {
  static constexpr std::string_view kName = "seen_files", kKey = "dag, path";
  static constexpr void columns(auto visit) {
    visit("dag", &SeenFile::dag); visit("path", &SeenFile::path); visit("version", &SeenFile::version);
  }
};

template <>
struct Table<Action> {
  static constexpr std::string_view kName = "actions", kKey = "id";
  static constexpr void columns(auto visit) {
    using T = Action;
    visit("id", &T::id); visit("at", &T::at); visit("actor", &T::actor); visit("verb", &T::verb); visit("dag", &T::dag);
    visit("run", &T::run); visit("detail", &T::detail);
  }
};

template <>
struct Table<Baseline> {
  static constexpr std::string_view kName = "baselines", kKey = "dag, task";
  static constexpr void columns(auto visit) {
    using T = Baseline;
    visit("dag", &T::dag); visit("task", &T::task); visit("seconds", &T::seconds); visit("outputs", &T::outputs);
    visit("parts", &T::parts); visit("habits", &T::habits);
  }
};

template <>
struct Table<Incident> {
  static constexpr std::string_view kName = "incidents", kKey = "id";
  static constexpr void columns(auto visit) {
    using T = Incident;
    visit("id", &T::id); visit("dag", &T::dag); visit("kind", &T::kind); visit("subject", &T::subject);
    visit("opened_at", &T::opened_at); visit("resolved_at", &T::resolved_at); visit("trouble", &T::trouble);
    visit("count", &T::count); visit("signatures", &T::signatures); visit("failed_runs", &T::failed_runs);
    visit("slots_on_time", &T::slots_on_time); visit("told", &T::told); visit("pending", &T::pending);
    visit("due", &T::due); visit("acked_until", &T::acked_until); visit("told_to", &T::told_to);
    visit("groups", &T::groups);
  }
};

template <>
struct Table<Message> {
  static constexpr std::string_view kName = "messages", kKey = "id";
  static constexpr void columns(auto visit) {
    visit("id", &Message::id); visit("channel", &Message::channel); visit("alert", &Message::alert);
  }
};
// clang-format on

/// Whether rows of this type are written at each step of a run, with most fields at their initial values. Putting those
/// values in the statement, and not in its parameters, spares the server a fifth of its work.
template <class Row>
constexpr bool kIsSparse = std::same_as<Row, TaskRecord> || std::same_as<Row, AttemptRecord>;

struct Column {
  std::string_view name;
  std::string_view type;
  Cell initial;  ///< The field's value in a new record.
};

/// A set of columns, with one bit for each. The first column has the lowest bit.
using ColumnSet = std::uint64_t;
inline constexpr ColumnSet kEveryColumn = ~ColumnSet();

template <class Row>
std::vector<Column> columns_of() {
  static_assert(has_every_field<Row>([](auto visit) { Table<Row>::columns(visit); }),
                "each field must have one column");
  std::vector<Column> columns;
  Table<Row>::columns([&]<class Field>(const char* name, [[maybe_unused]] Field Row::* field) {
    Column& column = columns.emplace_back(name, SqlType<Field>::kName);
    if constexpr (kIsSparse<Row>) column.initial = cell(Row{}.*field);
  });
  return columns;
}

std::string upsert_sql(std::string_view table, std::string_view key, const std::vector<Column>& columns,
                       ColumnSet sent);
std::string select_sql(std::string_view table, const std::vector<Column>& columns);

template <class Row>
ColumnSet columns_to_send(std::span<const Row> rows) {
  if constexpr (kIsSparse<Row>) {
    static const Row initial{};
    ColumnSet sent = 1;
    ColumnSet column = 1;
    Table<Row>::columns([&](const char*, auto field) {
      if (std::ranges::any_of(rows, [&](const Row& row) { return row.*field != initial.*field; })) sent |= column;
      column <<= 1U;
    });
    return sent;
  }
  return kEveryColumn;
}

/// Builds the statement that inserts the rows. Each replaces any stored row with the same key.
template <class Row>
Statement upsert(std::span<const Row> rows) {
  // The server keeps a plan for each form of the statement, so the number of forms is limited.
  constexpr std::size_t kMostForms = 48;
  thread_local std::map<ColumnSet, std::string> forms;
  ColumnSet sent = columns_to_send(rows);
  if (forms.size() >= kMostForms && !forms.contains(sent)) sent = kEveryColumn;
  std::string& sql = forms[sent];
  if (sql.empty()) sql = upsert_sql(Table<Row>::kName, Table<Row>::kKey, columns_of<Row>(), sent);
  Statement statement{sql};
  Table<Row>::columns([&](const char*, auto field) {
    if (sent % 2 == 1) statement.parameters.push_back(array_cell(rows, field));
    sent /= 2;
  });
  return statement;
}

/// The same for rows that are known to be new, which spares the server a search for each.
template <class Row>
Statement insert(std::span<const Row> rows) {
  Statement statement = upsert(rows);
  statement.sql.erase(statement.sql.rfind(" ON CONFLICT "));
  return statement;
}

/// Builds `SELECT table.* FROM table`, followed by `rest`.
template <class Row>
Statement select(std::string_view rest, std::vector<Cell> parameters = {}) {
  static const std::string sql = select_sql(Table<Row>::kName, columns_of<Row>());
  return {fmt::format("{} {}", sql, rest), std::move(parameters)};
}

template <class Row>
Row row_as(const auto& rows, int row) {
  Row record{};
  int column = 0;
  Table<Row>::columns([&](const char*, auto field) { read_cell(rows.cell(row, column++), record.*field); });
  return record;
}

template <class Row>
std::vector<Row> rows_as(const auto& rows) {
  std::vector<Row> records;
  records.reserve(static_cast<std::size_t>(rows.size()));
  for (int row = 0; row < static_cast<int>(rows.size()); ++row) records.push_back(row_as<Row>(rows, row));
  return records;
}

template <class Row>
std::vector<Row> fetch(Connection& connection, std::string_view rest, std::vector<Cell> parameters = {}) {
  Statement statement = select<Row>(rest, std::move(parameters));
  return rows_as<Row>(connection.query(std::move(statement.sql), std::move(statement.parameters)));
}

/// The SQL condition for the rows that users see as the tasks of run `$1`.
inline constexpr std::string_view kListedTasks =
    "run = $1 AND instances = 0 AND (part_of IS NULL OR place IS NOT NULL)";

/// Starts a transaction in which all following statements see the database at one moment.
inline const Statement kBeginSnapshot{"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"};
inline const Statement kCommit{"COMMIT"};

}  // namespace dagward::store
