#include "dagfile/keys/references.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "dagward/model/definition/instances.hpp"
#include "dagward/model/definition/reference.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

constexpr std::size_t kMostSuggestions = 20;

template <class Item>
std::vector<std::string_view> names_in(const std::vector<Item>& items, std::string Item::* name) {
  std::vector<std::string_view> all;
  all.reserve(items.size());
  for (const Item& item : items) all.emplace_back(item.*name);
  return all;
}

/// Checks each `${{ }}` reference in a DAG: that what it names exists, and that it may stand in that place.
class ReferenceChecker {
 public:
  ReferenceChecker(SourceFile& source, const Dag& dag) : source_(source), dag_(dag) {
    for (const Task& task : dag.tasks) indexes_.emplace(task.id, indexes_.size());
  }

  /// Checks each text at or directly under `node`. Without a `task`, the text applies to every task.
  void check(const Node& node, std::optional<TaskIndex> task, bool is_matrix = false) {
    check_text(node, task, is_matrix);
    for (const Node* item : node.items) check_text(*item, task, is_matrix);
    for (const Entry& entry : node.entries) check_text(*entry.value, task, is_matrix);
  }

  /// Checks that each task whose output is read is upstream of its readers. One pass over the graph checks 64 such
  /// tasks.
  void check_upstream() {
    if (askers_.empty()) return;
    const std::vector<TaskIndex> order = topological_order(dag_, successors_of(dag_));
    if (order.size() < dag_.tasks.size()) return;
    for (auto first = askers_.begin(); first != askers_.end();) {
      std::vector<std::uint64_t> own(order.size());
      std::vector<std::uint64_t> above(order.size());
      auto end = first;
      for (std::uint64_t bit = 1; bit != 0 && end != askers_.end(); bit <<= 1U) own[end++->first] = bit;
      for (const TaskIndex task : order) {
        for (const TaskIndex need : dag_.tasks[task].needs) above[task] |= above[need] | own[need];
      }
      for (; first != end; ++first) {
        for (const auto& [task, node] : first->second) {
          if ((above[task] & own[first->first]) == 0) report_not_upstream(first->first, task, *node);
        }
      }
    }
  }

 private:
  void check_text(const Node& node, std::optional<TaskIndex> task, bool is_matrix) {
    if (!has_reference(node.text)) return;
    // A mistake of syntax has been reported where the text was read.
    std::ignore = substitute(node.text, [&](const Reference& reference) {
      if (reference.scope == Scope::Params) check_param(reference.name, node);
      if (reference.scope == Scope::Tasks) check_output(reference.name, node, task);
      if (reference.scope == Scope::Matrix && is_matrix)
        node.report(source_, "an axis cannot be made from another axis");
      if (reference.scope == Scope::Matrix && !is_matrix) check_axis(reference.name, node, task);
      return "";
    });
  }

  void check_param(std::string_view name, const Node& node) {
    if (std::ranges::find(dag_.params, name, &Param::name) != dag_.params.end()) return;
    const std::string hint = suggest(name, dag_.params, &Param::name);
    node.report(source_, "there is no param " + in_quotes(name) + (hint.empty() ? " under 'params'" : hint));
  }

  void check_axis(std::string_view name, const Node& node, std::optional<TaskIndex> task) {
    if (!task && !axes_of_all_.insert(name).second) return;
    const std::string_view axis_name = name.substr(0, name.find('.'));
    for (const Task& each : task ? std::span(dag_.tasks).subspan(*task, 1) : std::span(dag_.tasks)) {
      if (!task && !each.has_command()) continue;
      const auto axis = std::ranges::find(each.extras->matrix, axis_name, &Axis::name);
      if (axis == each.extras->matrix.end()) {
        return node.report(source_,
                           fmt::format("the task {} has no matrix axis {}{}", in_quotes(each.id), in_quotes(axis_name),
                                       suggest(axis_name, each.extras->matrix, &Axis::name)));
      }
      if (axis_name == name) continue;
      for (const std::string& item : axis->values) {
        if (const auto value = matrix_value({&*axis, 1}, {&item, 1}, name); !value)
          return node.report(source_, value.error());
      }
    }
  }

  void check_output(std::string_view name, const Node& node, std::optional<TaskIndex> task) {
    const auto find = [&](std::string_view id) {
      const auto found = indexes_.find(id);
      return found == indexes_.end() ? std::nullopt : std::optional(found->second);
    };
    const auto report = [&](std::string message) { node.report(source_, std::move(message)); };
    const auto named = split_output_name(name, find);
    if (!named && find(name)) return report(fmt::format("name one of its outputs: tasks.{}.OUTPUT", name));
    const std::string_view first = name.substr(0, name.find('.'));
    if (!named) return report("there is no task " + in_quotes(first) + suggest(first, dag_.tasks, &Task::id));
    const Task& wanted = dag_.tasks[named->task];
    if (named->output.starts_with("outputs."))
      return report(fmt::format("leave out 'outputs': tasks.{}{}", wanted.id, named->output.substr(7)));
    if (const auto problem = id_problem(named->output))
      return report(fmt::format("{} cannot be an output: {}", in_quotes(named->output), *problem));
    if (!wanted.has_command() && wanted.extras->call.empty() && !wanted.extras->approval.empty())
      return report(in_quotes(wanted.id) + " only asks for approval, so it has no outputs");
    if (is_join(wanted) && !wanted.needs.empty())
      return report(in_quotes(wanted.id) + " has no 'run', so it has no outputs; name a task before it");
    if (!task) return report("this is for every task, and no task is upstream of all; put it in a task's own 'env'");
    askers_[named->task].emplace_back(*task, &node);
  }

  void report_not_upstream(TaskIndex wanted, TaskIndex task, const Node& node) {
    node.report(source_, wanted == task
                             ? "a task cannot read its own output"
                             : fmt::format("{} is not upstream of {}; add it to 'needs'",
                                           in_quotes(dag_.tasks[wanted].id), in_quotes(dag_.tasks[task].id)));
  }

  template <class Item>
  std::string suggest(std::string_view word, const std::vector<Item>& items, std::string Item::* name) {
    return ++suggestions_ > kMostSuggestions ? "" : did_you_mean(word, names_in(items, name));
  }

  SourceFile& source_;
  const Dag& dag_;
  std::unordered_map<std::string_view, TaskIndex> indexes_;
  /// For each task whose output is read, the tasks that read it, with the value that has each reference.
  std::map<TaskIndex, std::vector<std::pair<TaskIndex, const Node*>>> askers_;
  std::set<std::string_view> axes_of_all_;
  std::size_t suggestions_ = 0;
};

/// Whether the task has kept what `defaults` has for this key.
bool takes_default(const Task& task, std::string_view key) {
  if (key == "run") return task.has_command();
  if (key == "matrix") return !task.each && !task.extras->matrix.empty();
  if (key == "image") return !task.extras->image.empty();
  if (key == "params") return !task.extras->call.empty();
  return key != "env";
}

}  // namespace

void check_references(const Value& tasks, const DagDraft& draft) {
  ReferenceChecker checker(tasks.source(), draft.dag);
  const auto by_default = [&](std::string_view key) {
    return draft.defaults ? draft.defaults->node().find(key) : nullptr;
  };
  if (draft.env) checker.check(draft.env->node(), std::nullopt);
  if (const Entry* env = by_default("env")) checker.check(*env->value, std::nullopt);
  for (TaskIndex task = 0; const Entry& entry : tasks.node().entries) {
    for (const std::string_view key : names("run", "env", "approval", "matrix", "image", "params")) {
      const Entry* found = entry.value->find(key);
      if (found == nullptr && takes_default(draft.dag.tasks[task], key)) found = by_default(key);
      // References in `run` text are refused whatever they name.
      if (found != nullptr && (key != "run" || found->value->kind == Node::Kind::List))
        checker.check(*found->value, task, key == "matrix");
    }
    ++task;
  }
  checker.check_upstream();
}

}  // namespace dagward::dagfile
