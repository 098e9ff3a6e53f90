#include "keys.hpp"

#include <fmt/core.h>

#include <array>

#include "dagward/logscan/patterns.hpp"
#include "dagward/model/cursor.hpp"
#include "dagward/model/text.hpp"
#include "dagward/schedule/zone.hpp"

namespace dagward::dagfile {
namespace {

constexpr int kMostAtOnce = 1'000'000;
constexpr int kMostRetries = 1'000'000;
constexpr std::size_t kMostTags = 100;
constexpr std::size_t kMostPatterns = 100;

bool has_reference(std::string_view text) { return text.contains("${{"); }

/// An `env` value or an item of a `run` list. `used` is what else counts against the kernel's limit.
bool read_argument(const Value& value, std::string& out, std::size_t used) {
  if (!value.text(out)) return false;
  if (has_reference(out)) value.report("'${{ }}' references are not supported");
  if (used + out.size() >= kArgumentLimit) {
    value.report(fmt::format("this is over Linux's limit of {} for an argument or a variable; put it in a file",
                             format_size(kArgumentLimit)));
  }
  return true;
}

bool read_own_variable(const Value& value, std::string& name) {
  if (!value.variable_name(name)) return false;
  if (name.starts_with("DAGWARD_")) value.report("names that start with 'DAGWARD_' are set by Dagward itself");
  return true;
}

void read_env(const Value& map, Variables& env) {
  for (const Entry& entry : map.entries("NAME: value")) {
    if (std::string name; read_own_variable(map.key_of(entry), name)) {
      read_argument(map.value_of(entry), env[name], name.size() + 1);
    }
  }
}

void read_secrets(const Value& list, std::vector<std::string>& secrets) {
  for (const Value& item : list.items()) {
    if (std::string name; read_own_variable(item, name)) secrets.push_back(std::move(name));
  }
}

void read_run(const Value& value, TaskDraft& draft) {
  Task& task = draft.task;
  draft.has_run = true;
  task.script.clear();
  task.argv.clear();
  if (value.node().kind == Node::Kind::List) {
    for (const Value& item : value.items()) read_argument(item, task.argv.emplace_back(), 0);
    if (task.argv.empty() || task.argv.front().empty()) value.report_must("start with the program to run");
  } else if (value.filled_text(task.script) && has_reference(task.script)) {
    value.report("'${{ }}' is never pasted into shell code; give the value a name under 'env', and use \"$NAME\" here");
  }
}

void read_exit_codes(const Value& list, std::vector<int>& codes) {
  codes.clear();
  for (const Value& item : list.items()) {
    if (int code = 0; item.integer(code, 1, 255)) codes.push_back(code);
  }
  std::ranges::sort(codes);
  codes.erase(std::ranges::unique(codes).begin(), codes.end());
}

void read_timezone(const Value& value, DagDraft& draft) {
  std::string name;
  if (!value.filled_text(name)) return;
  if (const auto zone = schedule::find_zone(name)) {
    draft.dag.timezone = name;
  } else {
    value.report(zone.error());
  }
}

void read_tags(const Value& value, DagDraft& draft) {
  value.each(draft.dag.tags, &Value::filled_text);
  if (draft.dag.tags.size() > kMostTags) value.report_must(fmt::format("have at most {} items", kMostTags));
}

std::string no_advice(std::string_view) { return ""; }

void read_span(const Value& value, std::optional<Duration>& span) {
  if (Duration read{}; value.duration(read, 1ms)) span = read;
}

void read_bound(const Value& value, std::optional<std::string>& bound) {
  if (value.filled_text(bound.emplace()) && !parse_number(*bound))
    value.report_must("be a number, such as 1000 or 0.5");
}

void read_max_drop(const Value& value, Expectation& expected) {
  const std::string_view text = trim(value.node().text);
  const auto percent = text.ends_with('%') ? parse_number(text.substr(0, text.size() - 1)) : std::nullopt;
  if (!percent || *percent < 0 || *percent > 100) return value.report_must("be from 0% to 100%, with the percent sign");
  expected.max_drop = static_cast<double>(*percent);
}

void read_patterns(const Value& list, TaskDraft& draft) {
  std::vector<std::string>& patterns = draft.task.fail_if_log_matches;
  patterns.clear();
  for (const Value& item : list.items()) {
    if (patterns.size() == kMostPatterns) return item.report_must(fmt::format("have at most {} items", kMostPatterns));
    if (!item.filled_text(patterns.emplace_back())) continue;
    if (const auto problem = logscan::pattern_problem(patterns.back())) item.report(*problem);
  }
}

void read_channels(const Value& list, Dag& dag) {
  if (list.node().null) list.report_must("name a channel, or be [] for none");
  list.each(dag.channels.emplace(), &Value::id);
}

// clang-format off
constexpr auto kExpectationKeys = std::to_array<Key<Expectation>>({
    {"min",            [](const Value& v, Expectation& e) { read_bound(v, e.min); }},
    {"max",            [](const Value& v, Expectation& e) { read_bound(v, e.max); }},
    {"equals",         [](const Value& v, Expectation& e) { v.text(e.equals.emplace()); }},
    {"max_drop",       read_max_drop},
    {"changes_within", [](const Value& v, Expectation& e) { read_span(v, e.changes_within); }},
});

constexpr auto kAlertKeys = std::to_array<Key<Dag>>({
    {"channels",       read_channels},
    {"after_failures", [](const Value& v, Dag& d) { v.integer(d.after_failures, 1, kMostRetries); }},
});

constexpr auto kCursorKeys = std::to_array<Key<CursorSpec>>({
    {"name",    [](const Value& v, CursorSpec& c) { v.id(c.name); }},
    {"initial", [](const Value& v, CursorSpec& c) { v.text(c.initial); }},
    {"order",   [](const Value& v, CursorSpec& c) { if (CursorOrder order{}; v.choice(order)) c.order = order; }},
    {"changes_within", [](const Value& v, CursorSpec& c) { read_span(v, c.changes_within); }},
});
// clang-format on

void read_expect(const Value& map, TaskDraft& draft) {
  draft.task.expect.clear();
  for (const Entry& entry : map.entries("rows: {min: 1}")) {
    Expectation& expected = draft.task.expect.emplace_back();
    map.key_of(entry).id(expected.output);
    map.value_of(entry).keys<Expectation>(kExpectationKeys, expected, "min: 1", no_advice);
    if (expected.min && expected.max && parse_number(*expected.max) &&
        parse_number(*expected.min) > parse_number(*expected.max)) {
      map.value_of(entry).report("'min' is above 'max', so no value could pass");
    }
  }
}

void read_cursor(const Value& value, TaskDraft& draft) {
  draft.cursor = value;
  CursorSpec& cursor = draft.task.cursor.emplace();
  const std::string word = lower_ascii(value.node().text);
  if (word == "false") draft.task.cursor.reset();
  if (word == "true" || word == "false") return;
  value.keys<CursorSpec>(kCursorKeys, cursor, "initial: 0", no_advice);
  if (cursor.initial.empty()) return;
  if (const auto problem = cursor_problem(cursor.order, cursor.initial)) {
    value.value_of(*value.node().find("initial")).report(*problem);
  }
}

// clang-format off
constexpr auto kTaskKeys = std::to_array<Key<TaskDraft>>({
    {"run",              read_run},
    {"needs",            [](const Value& v, TaskDraft& d) { d.needs = v.items(); }},
    {"when",             [](const Value& v, TaskDraft& d) { d.when = v; v.choice(d.task.when); }},
    {"timeout",          [](const Value& v, TaskDraft& d) { v.duration(d.task.timeout, 1ms); }},
    {"kill_grace",       [](const Value& v, TaskDraft& d) { v.duration(d.task.kill_grace, 0s); }},
    {"retries",          [](const Value& v, TaskDraft& d) { v.integer(d.task.retries, 0, kMostRetries); }},
    {"retry_delay",      [](const Value& v, TaskDraft& d) { v.duration(d.task.retry_delay, 0s); }},
    {"max_retry_delay",  [](const Value& v, TaskDraft& d) { d.has_max_retry_delay = v.duration(d.task.max_retry_delay, 0s); }},
    {"fatal_exit_codes", [](const Value& v, TaskDraft& d) { read_exit_codes(v, d.task.fatal_exit_codes); }},
    {"skip_exit_codes",  [](const Value& v, TaskDraft& d) { d.skip_exit_codes = v; read_exit_codes(v, d.task.skip_exit_codes); }},
    {"allow_failure",    [](const Value& v, TaskDraft& d) { v.boolean(d.task.allow_failure); }},
    {"env",              [](const Value& v, TaskDraft& d) { read_env(v, d.task.env); }},
    {"secrets",          [](const Value& v, TaskDraft& d) { read_secrets(v, d.task.secrets); }},
    {"workdir",          [](const Value& v, TaskDraft& d) { v.filled_text(d.task.workdir); }},
    {"cursor",           read_cursor},
    {"expect",           read_expect},
    {"fail_if_log_matches", read_patterns},
    {"stall_timeout",    [](const Value& v, TaskDraft& d) { read_span(v, d.task.stall_timeout); }},
    {"slow_after",       [](const Value& v, TaskDraft& d) { read_span(v, d.task.slow_after); }},
    {"memory",           [](const Value& v, TaskDraft& d) { v.size(d.task.memory, kMiB); }},
    {"user",             [](const Value& v, TaskDraft& d) { v.filled_text(d.task.user); }},
});

constexpr auto kDagKeys = std::to_array<Key<DagDraft>>({
    {"id",               [](const Value& v, DagDraft& d) { v.id(d.dag.id); }},
    {"name",             [](const Value& v, DagDraft& d) { v.text(d.dag.name); }},
    {"description",      [](const Value& v, DagDraft& d) { v.text(d.dag.description); }},
    {"owner",            [](const Value& v, DagDraft& d) { v.text(d.dag.owner); }},
    {"runbook",          [](const Value& v, DagDraft& d) { v.text(d.dag.runbook); }},
    {"tags",             read_tags},
    {"renamed_from",     [](const Value& v, DagDraft& d) { d.renamed_from = v; v.id(d.dag.renamed_from); }},
    {"start_paused",     [](const Value& v, DagDraft& d) { v.boolean(d.dag.start_paused); }},
    {"schedule",         [](const Value& v, DagDraft& d) { d.schedules = v.items(); }},
    {"timezone",         read_timezone},
    {"catchup",          [](const Value& v, DagDraft& d) { v.choice(d.dag.catchup); }},
    {"max_active_runs",  [](const Value& v, DagDraft& d) { v.integer(d.dag.max_active_runs, 1, kMostAtOnce); }},
    {"max_active_tasks", [](const Value& v, DagDraft& d) { v.integer(d.dag.max_active_tasks, 1, kMostAtOnce); }},
    {"timeout",          [](const Value& v, DagDraft& d) { d.has_timeout = v.duration(d.dag.timeout, 1ms); }},
    {"freshness",        [](const Value& v, DagDraft& d) { read_span(v, d.dag.freshness); }},
    {"alerts",           [](const Value& v, DagDraft& d) { v.keys<Dag>(kAlertKeys, d.dag, "channels: [ops]", no_advice); }},
    {"env",              [](const Value& v, DagDraft& d) { read_env(v, d.dag.env); }},
    {"secrets",          [](const Value& v, DagDraft& d) { read_secrets(v, d.dag.secrets); }},
    {"defaults",         [](const Value& v, DagDraft& d) { d.defaults = v; }},
    {"tasks",            [](const Value& v, DagDraft& d) { d.tasks = v; }},
});

/// What Airflow, GitHub Actions and others call our keys.
constexpr auto kForeignKeys = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"dag_id", "id"},                 {"cron", "schedule"},       {"schedule_interval", "schedule"},
    {"tz", "timezone"},               {"steps", "tasks"},         {"jobs", "tasks"},
    {"default_args", "defaults"},     {"environment", "env"},     {"dagrun_timeout", "timeout"},
    {"command", "run"},               {"cmd", "run"},             {"script", "run"},
    {"bash_command", "run"},          {"depends", "needs"},       {"depends_on", "needs"},
    {"dependencies", "needs"},        {"trigger_rule", "when"},   {"if", "when"},
    {"execution_timeout", "timeout"}, {"retry", "retries"},       {"continue-on-error", "allow_failure"},
    {"cwd", "workdir"},               {"dir", "workdir"},         {"working-directory", "workdir"},
});
// clang-format on

template <class Table>
bool has_key(const Table& table, std::string_view key) {
  return std::ranges::any_of(table, [&](const auto& known) { return known.name == key; });
}

template <class Table>
std::string translate(const Table& table, std::string_view key) {
  for (const auto& [theirs, ours] : kForeignKeys) {
    if (theirs == key && has_key(table, ours)) return fmt::format("did you mean '{}'?", ours);
  }
  return "";
}

}  // namespace

void read_dag_keys(const Value& map, DagDraft& draft) {
  Node own_keys = map.node();
  std::erase_if(own_keys.entries, [](const Entry& entry) { return entry.key->text.starts_with("x-"); });
  Value(map.source(), own_keys, "").keys<DagDraft>(kDagKeys, draft, "tasks: ...", [](std::string_view key) {
    return has_key(kTaskKeys, key) ? "it belongs under a task, or under 'defaults'" : translate(kDagKeys, key);
  });
}

void read_task_keys(const Value& map, TaskDraft& draft) {
  map.keys<TaskDraft>(kTaskKeys, draft, "run: COMMAND", [](std::string_view key) {
    return has_key(kDagKeys, key) ? "it is a key of the DAG, at the top of the file" : translate(kTaskKeys, key);
  });
}

}  // namespace dagward::dagfile
