#pragma once

// Checks for tasks that would run and succeed without doing what their author meant. Each check refuses only what it
// can tell from the file, and its message says what to write instead.

#include <set>

#include "dagfile/checks/parsed_script.hpp"
#include "dagfile/keys/keys.hpp"

namespace dagward::dagfile {

/// Makes all of the checks below. Call it once the tasks have been read.
void check_runs(const Value& tasks, const DagDraft& draft);

/// Reports code that YAML has changed, by joining its lines or by cutting it at a `#`.
void check_line_breaks(const ParsedScript& run);

/// Reports a `${{ }}` in a word of a `run` list that a program would run as code.
void check_pasted_code(const ParsedScript& run, const Dag& dag, const Task& task);
/// Reports a `${{ }}` in a variable of `env` that bash or git would run as code.
void check_pasted_env(const Value& env);

/// Reports a program that is called in such a way that it exits with 0 after an error.
void check_hidden_errors(const ParsedScript& run, const Dag& dag, const Task& task);

/// Reports Airflow's templates, which nothing here fills in, in a value and all that is under it.
void check_foreign_templates(SourceFile& source, const Node& value, std::string_view key);

/// Reports variables that would be empty, or that nothing would expand.
class VariableChecker {
 public:
  explicit VariableChecker(const Dag& dag);

  /// Checks one task's `run`. `is_shared` says that other tasks have the same `run`, so its script may test for
  /// variables that only some of them have.
  void check_run(const ParsedScript& run, const Task& task, bool is_shared);
  /// Checks a task's `env`, or the `env` of all tasks if `task` is null. Call it only after `check_run` for every task.
  void check_env(const Value& env, const Task* task) const;

 private:
  [[nodiscard]] bool has(const Task& task, const std::string& name) const;
  [[nodiscard]] std::string advice_for(const Task& task, const std::string& name) const;
  [[nodiscard]] bool is_meant_as_variable(const Task* task, std::string_view value, std::size_t offset,
                                          const std::string& name) const;
  void check_shell_text(const ShellText& shell, const Task& task, const std::set<std::string_view>& own_names,
                        bool reads_files) const;
  void note_expanded_variables(const ParsedScript& run);

  const Dag& dag_;
  std::set<std::string> of_every_task_;
  std::set<std::string> expanded_again_;  ///< The variables whose values some task hands to a shell.
};

}  // namespace dagward::dagfile
