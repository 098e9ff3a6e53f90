#include "dagfile/keys/keys.hpp"

#include <fmt/core.h>

#include <array>

#include "dagfile/keys/start_keys.hpp"
#include "dagward/model/definition/reference.hpp"
#include "dagward/model/text.hpp"
#include "dagward/schedule/zone.hpp"

namespace dagward::dagfile {
namespace {

constexpr std::size_t kMostTags = 100;

bool read_own_variable(const Value& value, std::string& name) {
  if (!value.variable_name(name)) return false;
  if (name.starts_with("DAGWARD_")) value.report("names that start with 'DAGWARD_' are set by Dagward itself");
  return true;
}

void read_timezone(const Value& value, DagDraft& draft) {
  std::string name;
  if (!value.nonempty_text(name)) return;
  if (const auto zone = schedule::find_zone(name)) {
    draft.dag.timezone = name;
    draft.has_timezone = true;
  } else {
    value.report(zone.error());
  }
}

void read_tags(const Value& value, DagDraft& draft) {
  value.each(draft.dag.tags, &Value::nonempty_text);
  if (draft.dag.tags.size() > kMostTags) value.report_must(fmt::format("have at most {} items", kMostTags));
}

void read_channels(const Value& list, Dag& dag) {
  if (list.node().null) list.report_must("name a channel, or be [] for none");
  list.each(dag.channels.emplace(), &Value::id);
}

// clang-format off
constexpr auto kAlertKeys = std::to_array<Key<Dag>>({
    {"channels", read_channels,
     "ids", "The channels that get this DAG's alerts. Without it, all do."},
    {"after_failures", [](const Value& v, Dag& d) { v.integer(d.after_failures, 1, kMostAtOnce); },
     "count", "Alert only once so many runs in a row have failed."},
});

constexpr auto kDagKeys = std::to_array<Key<DagDraft>>({
    {"extends", [](const Value&, DagDraft&) { /* The bases are merged in before any key is read. */ },
     "bases", "A file, or a list of files, whose keys this file takes over. Maps merge, and null removes a key."},
    {"id", [](const Value& v, DagDraft& d) { v.id(d.dag.id); },
     "id", "History, pause state and cursors follow it. The default is the file's name."},
    {"name", [](const Value& v, DagDraft& d) { v.text(d.dag.name); },
     "text", "Shown in lists and alerts."},
    {"description", [](const Value& v, DagDraft& d) { v.text(d.dag.description); },
     "text", "What the DAG is for."},
    {"owner", [](const Value& v, DagDraft& d) { v.text(d.dag.owner); },
     "text", "Who looks after it. Alerts name them."},
    {"runbook", [](const Value& v, DagDraft& d) { v.text(d.dag.runbook); },
     "text", "Where to read what to do when it fails. Alerts carry it."},
    {"tags", read_tags,
     "texts", "Labels to find it by."},
    {"renamed_from", [](const Value& v, DagDraft& d) { d.renamed_from = v; v.id(d.dag.renamed_from); },
     "id", "An earlier id, whose history, pause state and cursors this DAG takes over."},
    {"start_paused", [](const Value& v, DagDraft& d) { v.boolean(d.dag.start_paused); },
     "boolean", "Applies when the id is first seen, so that a cursor can be set before the first run."},
    {"schedule", [](const Value& v, DagDraft& d) { d.schedules = v.items(); },
     "texts", "Five cron fields, a nickname such as @daily, 'every 15m', or a list of these."},
    {"timezone", read_timezone,
     "text", "An IANA name, such as Asia/Seoul."},
    {"catchup", [](const Value& v, DagDraft& d) { v.choice(d.dag.catchup); },
     "catchup", "Which late slots run. The default is latest."},
    {"catchup_after_pause", [](const Value& v, DagDraft& d) { v.boolean(d.dag.catchup_after_pause); },
     "boolean", "If false, the slots of a pause become gaps even with 'catchup: all'."},
    {"after", [](const Value& v, DagDraft& d) { d.after = v.items(); },
     "ids", "With 'schedule', each slot waits for these DAGs' slots. Alone, it starts a run for the interval that they have done."},
    {"holidays", [](const Value&, DagDraft&) { /* checker.cpp reads it, since it may name a file. */ },
     "dates", "Days that have no slot and are no working days: a list of dates, or a file of them."},
    {"cumulative", [](const Value& v, DagDraft& d) { v.boolean(d.dag.cumulative.emplace()); },
     "boolean", "Whether a success makes good all earlier slots. The default is true for a DAG with a cursor."},
    {"due", [](const Value& v, DagDraft& d) { read_due(v, d.dag); },
     "text", "When each slot's work must be done: a time of day such as '07:00', or a time after the slot such as 3h."},
    {"watch", [](const Value& v, DagDraft& d) { read_watch(v, d.dag); },
     "text", "A pattern such as /srv/in/*.csv. Each such file starts one run, with DAGWARD_FILE."},
    {"settle", [](const Value& v, DagDraft& d) { v.duration(d.dag.settle, 1ms); },
     "duration", "How long a watched file must stand still before its run starts. The default is 10s."},
    {"max_active_runs", [](const Value& v, DagDraft& d) { v.integer(d.dag.max_active_runs, 1, kMostAtOnce); },
     "count", "Runs at once. The default is 1."},
    {"max_active_tasks", [](const Value& v, DagDraft& d) { v.integer(d.dag.max_active_tasks, 1, kMostAtOnce); },
     "count", "Tasks at once, over all of the DAG's runs."},
    {"timeout", [](const Value& v, DagDraft& d) { d.has_timeout = v.duration(d.dag.timeout, 1ms); },
     "duration", "For a whole run. The default is 24h, or the longest path of task timeouts if that is more."},
    {"freshness", [](const Value& v, DagDraft& d) { v.span(d.dag.freshness); },
     "duration", "The DAG must have succeeded within this time."},
    {"alerts", [](const Value& v, DagDraft& d) { v.keys<Dag>(kAlertKeys, d.dag, "channels: [ops]"); },
     "alerts", "Who is told of a failure, and when."},
    {"params", read_params,
     "params", "Values that a run is triggered with. One without a default is required."},
    {"env", [](const Value& v, DagDraft& d) { d.env = v; read_env(v, d.dag.env); },
     "env", "Variables for every task."},
    {"secrets", [](const Value& v, DagDraft& d) { read_secrets(v, d.dag.secrets, d.dag.secret_names); },
     "secrets", "Secrets for every task: a list of names, or {VARIABLE: NAME}."},
    {"defaults", [](const Value& v, DagDraft& d) { d.defaults = v; },
     "task", "Task keys for every task."},
    {"tasks", [](const Value& v, DagDraft& d) { d.tasks = v; },
     "tasks", "Each task under its id."},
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
    {"inputs", "params"},             {"parameters", "params"},   {"strategy", "matrix"},
    {"priority_weight", "priority"},  {"pool_slots", "pool"},     {"poke_interval", "poll"},
    {"cwd", "workdir"},               {"dir", "workdir"},         {"working-directory", "workdir"},
    {"container", "image"},           {"mounts", "volumes"},      {"options", "container_args"},
    {"docker_image", "image"},        {"entrypoint", "run"},      {"ports", "container_args"},
    {"network", "container_args"},    {"cpus", "container_args"}, {"mem_limit", "memory"},
    {"include", "extends"},           {"inherit", "extends"},     {"base", "extends"},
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

std::span<const Key<DagDraft>> dag_keys() { return kDagKeys; }
std::span<const Key<Dag>> alert_keys() { return kAlertKeys; }

// A reference that was taken as plain text would silently give a wrong result.
void refuse_reference(const Value& value) {
  if (!has_reference(value.node().text)) return;
  value.report(
      "'${{ }}' stands only in 'env' values, the items of a 'run' list, 'image', 'approval', a task's 'params' and "
      "a matrix axis");
}

bool read_template(const Value& value, std::string& out, std::size_t used) {
  if (!value.text(out)) return false;
  if (const auto read = substitute(out, [](const Reference&) { return ""; }); !read) value.report(read.error());
  if (used + out.size() >= kArgumentLimit) {
    value.report(fmt::format("this is over Linux's limit of {} for an argument or a variable; put it in a file",
                             format_size(kArgumentLimit)));
  }
  return true;
}

void read_variable_names(const Value& map, std::span<const Entry> entries, std::string_view prefix) {
  std::map<std::string, std::string> taken;
  for (const Entry& entry : entries) {
    std::string name;
    if (!map.key_of(entry).variable_name(name)) continue;
    if (const auto [first, is_new] = taken.emplace(upper_ascii(name), name); !is_new) {
      map.key_of(entry).report(fmt::format("{} and {} would both be the variable {}{}", in_quotes(first->second),
                                           in_quotes(name), prefix, first->first));
    }
  }
}

void read_env(const Value& map, Variables& env) {
  for (const Entry& entry : map.entries("NAME: value")) {
    if (std::string name; read_own_variable(map.key_of(entry), name)) {
      read_template(map.value_of(entry), env[name], name.size() + 1);
    }
  }
}

// A secret may come from the daemon's environment, so its name must not be that of one of Dagward's own variables.
void read_secrets(const Value& value, std::vector<std::string>& variables, Variables& secret_names) {
  if (value.node().kind != Node::Kind::Map) {
    for (const Value& item : value.items()) {
      if (item.node().kind == Node::Kind::Map) {
        item.report("to give a secret another name, write all of 'secrets' as a map: {TOKEN: TOKEN, URL: PROD_URL}");
      } else if (std::string name; read_own_variable(item, name)) {
        variables.push_back(std::move(name));
      }
    }
    return;
  }
  for (const Entry& entry : value.node().entries) {
    std::string variable;
    if (!read_own_variable(value.key_of(entry), variable)) continue;
    variables.push_back(variable);
    if (entry.value->null) {
      value.value_of(entry).report_must(
          fmt::format("have the name of its secret, as in '{0}: {0}'", one_line(variable)));
    } else if (std::string name; read_own_variable(value.value_of(entry), name) && name != variable) {
      secret_names[variable] = std::move(name);
    }
  }
}

void read_dag_keys(const Value& map, DagDraft& draft) {
  Node own_keys = map.node();
  std::erase_if(own_keys.entries, [](const Entry& entry) { return entry.key->text.starts_with("x-"); });
  Value(map.source(), own_keys, "").keys<DagDraft>(kDagKeys, draft, "tasks: ...", [](std::string_view key) {
    return has_key(task_keys(), key) ? "it belongs under a task, or under 'defaults'" : translate(kDagKeys, key);
  });
}

void read_task_keys(const Value& map, TaskDraft& draft) {
  map.keys<TaskDraft>(task_keys(), draft, "run: COMMAND", [](std::string_view key) {
    return has_key(kDagKeys, key) ? "it is a key of the DAG, at the top of the file" : translate(task_keys(), key);
  });
}

}  // namespace dagward::dagfile
