#include "dagfile/checks/run_checks.hpp"

#include <unordered_map>

namespace dagward::dagfile {
namespace {

void check_templates_under(SourceFile& source, const Node& map) {
  for (const Entry& entry : map.entries) check_foreign_templates(source, *entry.value, entry.key->text);
}

}  // namespace

void check_runs(const Value& tasks, const DagDraft& draft) {
  SourceFile& source = tasks.source();
  const Dag& dag = draft.dag;
  const auto& entries = tasks.node().entries;
  const Entry* default_run = draft.defaults ? draft.defaults->node().find("run") : nullptr;
  std::vector<const Node*> runs;
  std::unordered_map<const Node*, int> users;
  for (const Entry& entry : entries) {
    const Entry* own = entry.value->find("run");
    const Entry* run = own != nullptr ? own : default_run;
    ++users[runs.emplace_back(run != nullptr ? run->value : nullptr)];
    check_templates_under(source, *entry.value);
  }

  VariableChecker variables(dag);
  for (std::size_t index = 0; index < runs.size(); ++index) {
    if (runs[index] == nullptr || !dag.tasks[index].extras->call.empty()) continue;
    const Task& task = dag.tasks[index];
    const ParsedScript run(source, *runs[index]);
    check_line_breaks(run);
    check_pasted_code(run, dag, task);
    check_hidden_errors(run, dag, task);
    variables.check_run(run, task, users[runs[index]] > 1);
  }

  const auto check_env = [&](const Value& env, const Task* task) {
    check_pasted_env(env);
    variables.check_env(env, task);
  };
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (const Entry* env = entries[index].value->find("env")) check_env(tasks.value_of(*env), &dag.tasks[index]);
  }
  if (draft.defaults) {
    check_templates_under(source, draft.defaults->node());
    if (const Entry* env = draft.defaults->node().find("env")) check_env(tasks.value_of(*env), nullptr);
  }
  if (draft.env) {
    check_foreign_templates(source, draft.env->node(), "env");
    check_env(*draft.env, nullptr);
  }
  for (const Value& fallback : draft.param_defaults) check_foreign_templates(source, fallback.node(), "params");
}

}  // namespace dagward::dagfile
