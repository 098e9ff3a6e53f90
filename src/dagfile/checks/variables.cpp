// A shell takes a variable that does not exist for an empty one, and only a shell expands variables at all.

#include <fmt/core.h>

#include <algorithm>

#include "dagfile/checks/run_checks.hpp"
#include "dagward/model/definition/instances.hpp"
#include "dagward/model/definition/reference.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

constexpr auto kOfEveryTask =
    names("DAGWARD_DAG", "DAGWARD_RUN", "DAGWARD_TASK", "DAGWARD_ATTEMPT", "DAGWARD_INTERVAL_START",
          "DAGWARD_INTERVAL_END", "DAGWARD_SINCE", "DAGWARD_OUTPUT", "DAGWARD_RUN_DIR", "DAGWARD_HOME");

/// The check stops after this many mistakes, because finding a similar name takes time, and nobody mends so many in one
/// go.
constexpr std::size_t kMostMistakes = 100;

bool has_our_prefix(std::string_view name) {
  return name.starts_with("PARAM_") || name.starts_with("MATRIX_") || name.starts_with("DAGWARD_");
}

/// Calls `visit` with the offset and the name of each `$NAME` and `${NAME` in text that no shell reads.
template <class Visit>
void for_each_dollar(std::string_view text, Visit visit) {
  for (std::size_t at = text.find('$'); at != std::string_view::npos; at = text.find('$', at + 1)) {
    const std::string_view rest = text.substr(at + 1);
    const std::string_view name = leading_name(rest.substr(rest.starts_with('{') ? 1 : 0));
    if (!name.empty() && (at == 0 || !std::string_view("\\$").contains(text[at - 1]))) visit(at, std::string(name));
  }
}

bool is_only(std::string_view text, const std::string& variable) {
  return text == "$" + variable || text == "${" + variable + "}";
}

/// Adds the names that the script takes care of by itself: it sets them, as in `read NAME`, or says what to do without
/// them.
void add_own_names(const ShellText& shell, bool is_shared, std::set<std::string_view>& own) {
  const auto add = [&](const ShellWord& word) {
    if (const std::string_view name = leading_name(word.text); has_our_prefix(name)) own.insert(name);
  };
  for (const ShellCommand& command : shell.script.commands) {
    std::ranges::for_each(command.assignments, add);
    if (command.words.empty() || is_listed(command.words.front().text, "echo")) continue;
    std::string_view before;
    for (const ShellWord& word : command.words) {
      add(word);
      const std::size_t name = word.text.find_first_not_of("${");
      if (is_shared && is_listed(before, "-n -z") && name != std::string::npos)
        own.insert(leading_name(std::string_view(word.text).substr(name)));
      before = word.text;
    }
  }
  for (const VariableUse& use : shell.script.variables) {
    if (use.allows_unset) own.insert(use.name);
  }
}

/// Whether variables may come from somewhere that the file does not show.
bool reads_variables(const ParsedScript& run, const Task& task) {
  const auto is_env_file = [](const std::string& word) { return word.starts_with("--env-file"); };
  return std::ranges::any_of(task.extras->container_args, is_env_file) ||
         std::ranges::any_of(run.commands(), [](const Command& command) {
           return is_listed(command.words.front(), "source . eval") ||
                  (is_listed(command.words.front(), "export declare") && command.words.back().starts_with('$'));
         });
}

bool is_about_failures(std::string_view name) { return name == "DAGWARD_FAILED_TASKS" || name == "DAGWARD_CAUSE"; }

bool has_field_variable(const Axis& axis, const std::string& item, std::string_view name) {
  return std::ranges::any_of(fields_of(item), [&](const auto& field) {
    return name == "MATRIX_" + upper_ascii(axis.name + "_" + field.first);
  });
}

/// Whether every instance gets the variable from this axis. Items that are made at run time may have any field.
bool gives_variable(const Axis& axis, const std::string& name) {
  const std::string own = "MATRIX_" + upper_ascii(axis.name);
  if (!name.starts_with(own + "_")) return name == own;
  return std::ranges::all_of(axis.values,
                             [&](const std::string& item) { return has_field_variable(axis, item, name); });
}

void check_list(const Command& list) {
  if (!list.code.empty() || is_listed(list.calls.back().name, "envsubst grep sed")) return;
  for (std::size_t word = 0; word < list.words.size(); ++word) {
    // Longer text may be code for a shell that the program starts.
    if (list.words[word].contains(' ') && list.calls.back().name != "echo") continue;
    if (list.items[word]->style() == '\'') continue;
    for_each_dollar(list.words[word], [&](std::size_t offset, const std::string& name) {
      if (!has_our_prefix(name)) return;
      list.items[word]->report(offset, fmt::format("a 'run' list has no shell, so the program would get the text "
                                                   "'${}'; write 'run' as text, or put the item in single quotes if "
                                                   "that is meant",
                                                   one_line(name)));
    });
  }
}

}  // namespace

VariableChecker::VariableChecker(const Dag& dag) : dag_(dag), of_every_task_(kOfEveryTask.begin(), kOfEveryTask.end()) {
  for (const Param& param : dag.params) of_every_task_.insert("PARAM_" + upper_ascii(param.name));
  for (const auto& [name, value] : dag.env) of_every_task_.insert(name);
  of_every_task_.insert(dag.secrets.begin(), dag.secrets.end());
}

bool VariableChecker::has(const Task& task, const std::string& name) const {
  if (name == "DAGWARD_CURSOR") return task.extras->cursor.has_value();
  if (name == "DAGWARD_INPUTS") return task.has_inputs;
  if (name == "DAGWARD_UPSTREAM") return task.when == When::Always;
  if (is_about_failures(name)) return task.when == When::Always || task.when == When::Failure;
  if (name == "DAGWARD_FILE") return !dag_.watch.empty();
  // Only a run from git has it, and the file does not show how it is deployed.
  if (name == "DAGWARD_REVISION") return true;
  if (name == "DAGWARD_SHARD" || name == "DAGWARD_SHARDS") return task.shards > 0;
  return of_every_task_.contains(name) || task.env.contains(name) ||
         std::ranges::count(task.extras->secrets, name) > 0 ||
         std::ranges::any_of(task.extras->matrix, [&](const Axis& axis) { return gives_variable(axis, name); }) ||
         std::ranges::any_of(task.extras->container_args,
                             [&](const std::string& word) { return word.contains(name + "="); });
}

/// Returns a hint for an unknown variable, or an empty text if nothing in the file suggests what was meant.
std::string VariableChecker::advice_for(const Task& task, const std::string& name) const {
  if (name == "DAGWARD_CURSOR") return "give the task 'cursor: {}'";
  if (name == "DAGWARD_INPUTS") return "give the task 'inputs: true'";
  if (name == "DAGWARD_UPSTREAM") return "only a task with 'when: always' gets it";
  if (is_about_failures(name)) return "only a task with 'when: failure' or 'when: always' gets it";
  if (name == "DAGWARD_FILE") return "only a DAG with 'watch' gets it";
  if (name == "DAGWARD_SHARD" || name == "DAGWARD_SHARDS") return "give the task 'shards: N'";
  std::vector<std::string> known(kOfEveryTask.begin(), kOfEveryTask.end());
  known.insert(known.end(),
               {"DAGWARD_CURSOR", "DAGWARD_UPSTREAM", "DAGWARD_SHARD", "DAGWARD_SHARDS", "DAGWARD_FAILED_TASKS",
                "DAGWARD_CAUSE", "DAGWARD_FILE", "DAGWARD_REVISION", "DAGWARD_INPUTS"});
  for (const Param& param : dag_.params) known.push_back("PARAM_" + upper_ascii(param.name));
  for (const Axis& axis : task.extras->matrix) {
    if (std::ranges::any_of(axis.values, [&](const std::string& item) { return has_field_variable(axis, item, name); }))
      return fmt::format("only some items of the axis '{}' have that field", axis.name);
    const Fields fields = axis.values.empty() ? Fields() : fields_of(axis.values.front());
    for (const auto& [key, value] : fields) known.push_back("MATRIX_" + upper_ascii(axis.name + "_" + key));
    known.push_back("MATRIX_" + upper_ascii(axis.name));
  }
  // The names are compared without their prefix, which would make all short names similar to each other.
  const std::string prefix = name.substr(0, name.find('_') + 1);
  std::vector<std::string_view> endings;
  for (const std::string_view each : known) {
    if (each.starts_with(prefix)) endings.push_back(each.substr(prefix.size()));
  }
  const std::string ending = name.substr(prefix.size());
  if (const auto near = nearest(upper_ascii(ending), endings)) return fmt::format("did you mean ${}{}?", prefix, *near);
  for (const std::string_view each : endings) {
    if (ending.starts_with(each) && ending.substr(each.size()).starts_with('_'))
      return fmt::format("did you mean ${{{}{}}}{}?", prefix, each, one_line(ending.substr(each.size())));
  }
  return "";
}

void VariableChecker::check_shell_text(const ShellText& shell, const Task& task,
                                       const std::set<std::string_view>& own_names, bool reads_files) const {
  std::set<std::string_view> seen;
  for (const VariableUse& use : shell.script.variables) {
    if (!has_our_prefix(use.name) || own_names.contains(use.name) || !seen.insert(use.name).second) continue;
    if (shell.placed->source().mistake_count() > kMostMistakes || has(task, use.name)) continue;
    std::string advice = advice_for(task, use.name);
    if (advice.empty() && reads_files) continue;
    const std::string name = one_line(use.name);
    const std::string key = lower_ascii(name.substr(name.find('_') + 1));
    if (advice.empty() && name.starts_with("PARAM_")) advice = fmt::format("list '{}' under 'params'", key);
    if (advice.empty() && name.starts_with("MATRIX_")) advice = fmt::format("give its 'matrix' the axis '{}'", key);
    if (advice.empty()) advice = "Dagward sets none of that name";
    shell.placed->report(use.offset, fmt::format("the task {0} has no variable ${1}, so it would be empty; {2} (if it "
                                                 "may come from elsewhere, write ${{{1}:-}})",
                                                 in_quotes(task.id), name, advice));
  }
}

void VariableChecker::note_expanded_variables(const ParsedScript& run) {
  const auto note = [&](std::size_t, std::string name) { expanded_again_.insert(std::move(name)); };
  for (const Command& command : run.commands()) {
    for (const InlineCode& code : command.code) {
      for (std::size_t word = code.first; word < code.end && command.shell != nullptr; ++word)
        for_each_dollar(command.words[word], note);
    }
    if (command.calls.back().name == "envsubst" && run.whole() != nullptr) {
      for_each_dollar(run.whole()->text(), note);
      break;
    }
  }
}

void VariableChecker::check_run(const ParsedScript& run, const Task& task, bool is_shared) {
  note_expanded_variables(run);
  if (const Command* list = run.list()) check_list(*list);
  std::set<std::string_view> own_names;
  for (const ShellText& shell : run.shell_texts()) add_own_names(shell, is_shared, own_names);
  const bool reads_files = reads_variables(run, task);
  for (const ShellText& shell : run.shell_texts()) {
    if (!shell.is_elsewhere) check_shell_text(shell, task, own_names, reads_files);
  }
}

/// Whether whoever wrote `$name` at that offset of a variable's value meant it to be expanded.
bool VariableChecker::is_meant_as_variable(const Task* task, std::string_view value, std::size_t offset,
                                           const std::string& name) const {
  if (has_our_prefix(name) || (task != nullptr ? has(*task, name) : of_every_task_.contains(name))) return true;
  // In a sentence, `$HOME` may be only a word about the variable.
  const bool is_in_path = !value.contains(' ') || value.substr(offset, name.size() + 4).contains('/');
  return (is_in_path && is_listed(name, "HOME PATH USER PWD TMPDIR")) ||
         (is_only(value, name) && upper_ascii(name) == name);
}

void VariableChecker::check_env(const Value& env, const Task* task) const {
  for (const Entry& entry : env.node().entries) {
    const std::string& own_name = entry.key->text;
    const SourceMappedText value(env.source(), *entry.value);
    if (!value.text().contains('$') || expanded_again_.contains(own_name)) continue;
    // As in a shell, single quotes say that a `$` is literal. A search path that names itself is reported even so.
    const bool is_literal = value.style() == '\'' || value.text().contains('\n') || own_name == "PS4";
    std::size_t first = is_literal ? std::string::npos : value.text().find("$(date");
    std::string advice = "write the value out in full, or put it in single quotes if that is meant, or ";
    for_each_dollar(value.text(), [&](std::size_t offset, const std::string& name) {
      const bool extends_path = name == own_name && name.ends_with("PATH");
      if (extends_path) advice = "write the folders out in full, or ";
      if (extends_path || (!is_literal && is_meant_as_variable(task, value.text(), offset, name)))
        first = std::min(first, offset);
    });
    if (first == std::string::npos) continue;
    if (is_only(value.text(), own_name)) {
      advice =
          "to take it from the daemon's environment, list it under 'secrets', or under 'pass_env' in the configuration";
    } else if (has_reference(value.text()) || value.text().contains('"')) {
      advice += "put its parts together in 'run' text";
    } else {
      advice += fmt::format("start 'run' with: export {}=\"{}\"", one_line(own_name), one_line(value.text(), 200));
    }
    value.report(first, "no shell reads 'env', so this '$' would stay as it is; " + advice);
  }
}

}  // namespace dagward::dagfile
