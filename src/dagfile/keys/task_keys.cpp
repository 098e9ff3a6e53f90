#include <fmt/core.h>

#include <array>

#include "dagfile/keys/keys.hpp"
#include "dagward/dagfile/container.hpp"
#include "dagward/dagfile/folder.hpp"
#include "dagward/logscan/patterns.hpp"
#include "dagward/model/cursor.hpp"
#include "dagward/model/decimal.hpp"
#include "dagward/model/definition/instances.hpp"
#include "dagward/model/definition/reference.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

constexpr std::size_t kMostPatterns = 100;
constexpr std::size_t kMostPools = 100;

void read_run(const Value& value, TaskDraft& draft) {
  Task& task = draft.task;
  draft.has_run = true;
  task.script.clear();
  task.argv.clear();
  if (value.node().kind != Node::Kind::List) {
    if (value.nonempty_text(task.script) && has_reference(task.script)) {
      value.report(
          "'${{ }}' is never pasted into shell code; give the value a name under 'env', and use \"$NAME\" here");
    }
    return;
  }
  task.argv.reserve(value.node().items.size());
  for (const Value& item : value.items()) read_template(item, task.argv.emplace_back());
  if (task.argv.empty() || task.argv.front().empty()) value.report_must("start with the program to run");
}

void read_exit_codes(const Value& list, std::vector<int>& codes) {
  codes.clear();
  for (const Value& item : list.items()) {
    if (int code = 0; item.integer(code, 1, 255)) codes.push_back(code);
  }
  std::ranges::sort(codes);
  codes.erase(std::ranges::unique(codes).begin(), codes.end());
}

void read_bound(const Value& value, std::optional<std::string>& bound) {
  if (value.nonempty_text(bound.emplace()) && !parse_number(*bound))
    value.report_must("be a number, such as 1000 or 0.5");
}

void read_max_drop(const Value& value, Expectation& expected) {
  const std::string_view text = trim(value.node().text);
  const auto percent = text.ends_with('%') ? parse_number(text.substr(0, text.size() - 1)) : std::nullopt;
  if (!percent || *percent < 0 || *percent > 100) return value.report_must("be from 0% to 100%, with the percent sign");
  expected.max_drop = static_cast<double>(*percent);
}

void read_patterns(const Value& list, TaskDraft& draft) {
  std::vector<std::string>& patterns = draft.task.extras.edit().fail_if_log_matches;
  patterns.clear();
  for (const Value& item : list.items()) {
    if (patterns.size() == kMostPatterns) return item.report_must(fmt::format("have at most {} items", kMostPatterns));
    if (!item.nonempty_text(patterns.emplace_back())) continue;
    if (const auto problem = logscan::pattern_problem(patterns.back())) item.report(*problem);
  }
}

void read_pools(const Value& value, TaskDraft& draft) {
  auto& pools = draft.task.extras.edit().pools;
  pools.clear();
  if (value.node().kind != Node::Kind::Map) {
    if (std::string name; !value.node().null && value.id(name)) pools[name] = 1;
    return;
  }
  if (value.node().entries.size() > kMostPools) return value.report_must("name at most 100 pools");
  for (const Entry& entry : value.node().entries) {
    if (std::string name; value.key_of(entry).id(name)) value.value_of(entry).integer(pools[name], 1, kMostAtOnce);
  }
}

/// Returns the map as the JSON text that an item of a list made at run time would be.
std::string read_map_item(const Value& map, const Axis& axis) {
  const auto entries = map.entries("name: seoul");
  if (entries.empty()) map.report("this item is an empty map");
  read_variable_names(map, entries, "MATRIX_" + upper_ascii(axis.name) + "_");
  std::string json = "{";
  for (const Entry& entry : entries) {
    const Value value = map.value_of(entry);
    if (has_reference(entry.value->text))
      value.report("in a list, a '${{ }}' is plain text; pass it through 'env', or make the whole axis from it");
    if (std::string text; value.text(text))
      json += fmt::format("{}{}:{}", json.size() > 1 ? "," : "", json_quoted(entry.key->text), json_quoted(text));
  }
  return json + '}';
}

void read_axis(const Value& value, Axis& axis) {
  const Node& node = value.node();
  if (node.kind == Node::Kind::Text && has_reference(node.text)) {
    read_template(value, axis.source);
    if (!is_one_reference(node.text)) value.report_must("be a list, or one '${{ }}' with nothing around it");
    return;
  }
  if (node.null) return value.report_must("be a list of values, or a '${{ }}' that gives a JSON array");
  if (node.plain && node.text.contains(',')) value.report("this is one value; write several as a list: [a, b]");
  if (node.items.size() == 1 && is_one_reference(node.items.front()->text))
    value.report("in a list, a '${{ }}' is plain text; to make the axis from it, leave out the brackets");
  if (node.kind == Node::Kind::Map) return value.report_must("be a list; for items that are maps, write [{name: a}]");
  for (const Value& item : value.items()) {
    if (item.node().kind == Node::Kind::Map) {
      axis.values.push_back(read_map_item(item, axis));
    } else if (std::string text; item.text(text)) {
      axis.values.push_back(std::move(text));
    }
  }
}

void report_shared_variables(const Value& map, const std::vector<Axis>& axes) {
  std::map<std::string, std::string> owners;
  for (const Axis& axis : axes) owners.emplace(upper_ascii(axis.name), axis.name);
  for (const Axis& axis : axes) {
    for (const std::string& item : axis.values) {
      for (const auto& [key, value] : fields_of(item)) {
        const auto [owner, is_new] = owners.emplace(upper_ascii(axis.name + "_" + key), axis.name + "." + key);
        if (is_new || owner->second.starts_with(axis.name + ".")) continue;
        return map.report(fmt::format("{} and {} would both be the variable MATRIX_{}", in_quotes(owner->second),
                                      in_quotes(axis.name + "." + key), owner->first));
      }
    }
  }
}

void read_matrix(const Value& map, TaskDraft& draft) {
  draft.fan_out = map;
  draft.task.extras.edit().matrix.clear();
  const auto entries = map.entries("arch: [amd64, arm64]");
  read_variable_names(map, entries, "MATRIX_");
  for (const Entry& entry : entries)
    read_axis(map.value_of(entry), draft.task.extras.edit().matrix.emplace_back(entry.key->text));
  report_shared_variables(map, draft.task.extras->matrix);
}

void read_each(const Value& value, TaskDraft& draft) {
  if (value.node().kind == Node::Kind::Text && !has_reference(value.node().text)) {
    draft.each = value;
  } else {
    value.report_must("name one task that fans out; to list items, use 'matrix', and to wait for more tasks, 'needs'");
  }
}

void read_call(const Value& value, TaskDraft& draft) {
  draft.call = value;
  if (has_reference(value.node().text)) return refuse_reference(value);
  if (has_yaml_ending(value.node().text)) return value.report_must("be the id of a DAG, and not the name of its file");
  value.id(draft.task.extras.edit().call);
}

void read_call_params(const Value& map, TaskDraft& draft) {
  const auto entries = map.entries("table: gems");
  read_variable_names(map, entries, "PARAM_");
  for (const Entry& entry : entries)
    read_template(map.value_of(entry), draft.task.extras.edit().call_params[entry.key->text]);
}

void read_approval(const Value& value, TaskDraft& draft) {
  if (value.node().plain && std::ranges::count(names("true", "false", "yes", "no"), lower_ascii(value.node().text)) > 0)
    value.report_must("be the question to ask; for a task that asks none, leave the key out");
  if (std::string question; value.nonempty_text(question)) read_template(value, draft.task.extras.edit().approval);
}

void read_leftovers(const Value& value, TaskDraft& draft) {
  if (Leftovers choice{}; value.choice(choice)) draft.task.kills_leftovers = choice == Leftovers::Kill;
}

void read_last_line(const Value& value, TaskDraft& draft) {
  if (value.id(draft.task.extras.edit().last_line) &&
      std::ranges::count(names("progress", "checkpoint"), draft.task.extras->last_line) > 0)
    value.report_must("name an output that counts once the task has ended, such as rows or cursor");
}

// clang-format off
constexpr auto kExpectationKeys = std::to_array<Key<Expectation>>({
    {"min", [](const Value& v, Expectation& e) { read_bound(v, e.min); },
     "number", "The output must be at least this."},
    {"max", [](const Value& v, Expectation& e) { read_bound(v, e.max); },
     "number", "The output must be at most this."},
    {"equals", [](const Value& v, Expectation& e) { refuse_reference(v); v.text(e.equals.emplace()); },
     "text", "The output must equal this."},
    {"max_drop", read_max_drop,
     "percent", "How far it may fall below the median of the last ten successes, such as 50%."},
    {"changes_within", [](const Value& v, Expectation& e) { v.span(e.changes_within); },
     "duration", "Alert if it stands still for this long."},
});

constexpr auto kCursorKeys = std::to_array<Key<CursorSpec>>({
    {"name", [](const Value& v, CursorSpec& c) { v.id(c.name); },
     "id", "The default is the task's id. Set it to the old id to keep a cursor across a rename."},
    {"initial", [](const Value& v, CursorSpec& c) { refuse_reference(v); v.text(c.initial); },
     "text", "What the first run reads."},
    {"order", [](const Value& v, CursorSpec& c) { if (CursorOrder order{}; v.choice(order)) c.order = order; },
     "order", "Makes a step backwards a failure."},
    {"changes_within", [](const Value& v, CursorSpec& c) { v.span(c.changes_within); },
     "duration", "Alert if it stands still for this long."},
});
// clang-format on

void read_expect(const Value& map, TaskDraft& draft) {
  draft.task.extras.edit().expect.clear();
  for (const Entry& entry : map.entries("rows: {min: 1}")) {
    Expectation& expected = draft.task.extras.edit().expect.emplace_back();
    map.key_of(entry).id(expected.output);
    map.value_of(entry).keys<Expectation>(kExpectationKeys, expected, "min: 1");
    if (expected.min && expected.max && is_number_below(*expected.max, *expected.min)) {
      map.value_of(entry).report("'min' is above 'max', so no value could pass");
    }
  }
}

void read_cursor(const Value& value, TaskDraft& draft) {
  draft.cursor = value;
  CursorSpec& cursor = draft.task.extras.edit().cursor.emplace();
  const std::string word = lower_ascii(value.node().text);
  if (word == "false") draft.task.extras.edit().cursor.reset();
  if (word == "true" || word == "false") return;
  value.keys<CursorSpec>(kCursorKeys, cursor, "initial: 0");
  if (cursor.initial.empty()) return;
  if (const auto problem = cursor_problem(cursor.order, cursor.initial)) {
    value.value_of(*value.node().find("initial")).report(*problem);
  }
}

// clang-format off
constexpr auto kTaskKeys = std::to_array<Key<TaskDraft>>({
    {"run", read_run,
     "run", "Text runs in bash and stops at the first failure, or runs in the program of its #! line. A list is a program and its arguments, with no shell."},
    {"needs", [](const Value& v, TaskDraft& d) { d.needs = v.items(); },
     "ids", "The tasks that must end first."},
    {"when", [](const Value& v, TaskDraft& d) { d.when = v; v.choice(d.task.when); },
     "when", "How its needs must have ended. The default is success."},
    {"timeout", [](const Value& v, TaskDraft& d) { d.has_timeout = v.duration(d.task.timeout, 1ms); },
     "duration", "For each attempt, or for a whole poll. The default is 1h, and 24h with 'approval' or 'dag'."},
    {"kill_grace", [](const Value& v, TaskDraft& d) { v.duration(d.task.kill_grace, 0s); },
     "duration", "From SIGTERM to SIGKILL. The default is 10s."},
    {"retries", [](const Value& v, TaskDraft& d) { v.integer(d.task.retries, 0, kMostAtOnce); },
     "count_or_zero", "Further attempts after a failure."},
    {"retry_delay", [](const Value& v, TaskDraft& d) { v.duration(d.task.retry_delay, 0s); },
     "duration", "Before the first retry, and then it doubles. The default is 30s."},
    {"max_retry_delay", [](const Value& v, TaskDraft& d) { d.has_max_retry_delay = v.duration(d.task.max_retry_delay, 0s); },
     "duration", "Where that doubling stops. The default is 1h."},
    {"fatal_exit_codes", [](const Value& v, TaskDraft& d) { read_exit_codes(v, d.task.extras.edit().fatal_exit_codes); },
     "exit_codes", "Fail with no retry."},
    {"skip_exit_codes", [](const Value& v, TaskDraft& d) { d.skip_exit_codes = v; read_exit_codes(v, d.task.extras.edit().skip_exit_codes); },
     "exit_codes", "End as skipped."},
    {"allow_failure", [](const Value& v, TaskDraft& d) { v.boolean(d.task.allow_failure); },
     "boolean", "Its failure is shown, but counts as success for 'when' and for the run."},
    {"allow_skip", [](const Value& v, TaskDraft& d) { v.boolean(d.task.allow_skip); },
     "boolean", "Its skip is an ordinary branch, and counts as done for the run, for cursors and for DAGWARD_SINCE."},
    {"leftovers", read_leftovers,
     "leftovers", "What outlives its main process gets 'kill_grace' to finish, or is killed at once. The default is wait."},
    {"env", [](const Value& v, TaskDraft& d) { read_env(v, d.task.env); },
     "env", "Variables. References such as ${{ tasks.fetch.rows }} may stand in their values."},
    {"secrets", [](const Value& v, TaskDraft& d) { read_secrets(v, d.task.extras.edit().secrets, d.task.extras.edit().secret_names); },
     "secrets", "Each becomes a variable, and is masked in the log. {VARIABLE: NAME} gives one another name."},
    {"workdir", [](const Value& v, TaskDraft& d) { d.workdir = v; refuse_reference(v); v.nonempty_text(d.task.extras.edit().workdir); },
     "text", "Relative to the DAG file's folder, which is the default. With 'image', an absolute path in the container."},
    {"cursor", read_cursor,
     "cursor", "A durable bookmark, which the task reads in DAGWARD_CURSOR."},
    {"inputs", [](const Value& v, TaskDraft& d) { v.boolean(d.task.has_inputs); },
     "boolean", "Gives it the file DAGWARD_INPUTS, which has the state and the outputs of each task upstream, as JSON."},
    {"last_line", read_last_line,
     "id", "Reports the last line that it prints as the output of this name."},
    {"expect", read_expect,
     "expect", "What its outputs must be for an exit with 0 to count."},
    {"fail_if_log_matches", read_patterns,
     "texts", "RE2 patterns. A line of the log that matches one ends the attempt as failed."},
    {"stall_timeout", [](const Value& v, TaskDraft& d) { v.span(d.task.extras.edit().stall_timeout); },
     "duration", "Ends an attempt whose progress and checkpoint have not changed for this long."},
    {"slow_after", [](const Value& v, TaskDraft& d) { v.span(d.task.extras.edit().slow_after); },
     "duration", "Warns after this long, and lets the attempt go on."},
    {"memory", [](const Value& v, TaskDraft& d) { v.size(d.task.memory, kMiB); },
     "size", "A limit for the whole process tree, and a claim on memory_budget."},
    {"user", [](const Value& v, TaskDraft& d) { refuse_reference(v); v.nonempty_text(d.task.extras.edit().user); },
     "text", "The account to run as. It takes a daemon that runs as root. With 'image', a user of the container."},
    {"pool", read_pools,
     "pool", "A pool of the configuration, or {name: N} to claim N of its slots."},
    {"priority", [](const Value& v, TaskDraft& d) { v.integer(d.task.priority, -kMostAtOnce, kMostAtOnce); },
     "integer", "A higher one starts first. The default is 0."},
    {"matrix", read_matrix,
     "matrix", "An instance for each combination. An axis is a list of texts or maps, or a reference to a JSON array."},
    {"shards", [](const Value& v, TaskDraft& d) { d.fan_out = v; v.integer(d.task.shards, 1, kMostAtOnce); },
     "count", "Runs the task as this many instances, each with its number in DAGWARD_SHARD."},
    {"each", read_each,
     "id", "Gives the task the instances of this one. Each waits only for its own."},
    {"max_parallel", [](const Value& v, TaskDraft& d) { v.integer(d.task.max_parallel, 1, kMostAtOnce); },
     "count", "Instances at once."},
    {"poll", [](const Value& v, TaskDraft& d) { v.span(d.task.poll); },
     "duration", "Run again at this interval until it exits with 0, holding no worker between."},
    {"approval", read_approval,
     "text", "A question. The task waits for 'dagward approve', and then does its 'run', if it has one."},
    {"dag", read_call,
     "id", "Runs this DAG with the same interval, and ends as it does, holding no worker."},
    {"params", read_call_params,
     "call_params", "With 'dag': the params of the run that it starts. References may stand in their values."},
    {"image", read_image,
     "text", "Runs the task in a container of this image. false undoes one from 'defaults'."},
    {"volumes", read_volumes,
     "texts", "Each is SOURCE:TARGET or SOURCE:TARGET:ro. A source is a path, such as ./data, or the name of an engine's volume."},
    {"container_args", [](const Value& v, TaskDraft& d) { read_container_args(v, d.task.extras.edit().container_args); },
     "texts", "More options for 'docker create' or 'podman create', such as --network=host."},
    {"keep_entrypoint", [](const Value& v, TaskDraft& d) { v.boolean(d.task.keep_entrypoint); },
     "boolean", "Gives the 'run' list to the image's entrypoint as its arguments."},
    {"kubernetes", read_kubernetes,
     "kubernetes", "Runs the task's 'image' as a pod of the configuration's cluster. false undoes one from 'defaults'."},
    {"cpu", read_cpu,
     "cpu", "With 'kubernetes': the cores that the pod asks for, such as 2 or 500m."},
});
// clang-format on

}  // namespace

std::span<const Key<TaskDraft>> task_keys() { return kTaskKeys; }
std::span<const Key<CursorSpec>> cursor_keys() { return kCursorKeys; }
std::span<const Key<Expectation>> expectation_keys() { return kExpectationKeys; }

}  // namespace dagward::dagfile
