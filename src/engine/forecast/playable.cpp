#include "engine/forecast/playable.hpp"

#include <algorithm>
#include <set>

#include "dagward/model/definition/instances.hpp"
#include "dagward/model/definition/reference.hpp"
#include "engine/cursors/baselines.hpp"

namespace dagward::engine {
namespace {

/// No file can give an axis this name.
constexpr std::string_view kAssumedAxis = "(assumed)";

/// The rest of the text stays, since the engine looks in it for `DAGWARD_SINCE`.
void disable_references(std::string& text) {
  for (std::size_t at = text.find("${{"); at != std::string::npos; at = text.find("${{", at + 1)) text[at] = '_';
}

void disable_references(Variables& variables) {
  for (auto& [name, text] : variables) disable_references(text);
}

bool reads_only_params(const Axis& axis) {
  const auto if_param = [](const Reference& reference) {
    return reference.scope == Scope::Params ? Result<std::string>() : std::unexpected("");
  };
  return substitute(axis.source, if_param).has_value();
}

void each_definition(ForecastInputs& inputs, const std::function<void(DagPtr&)>& visit) {
  const auto visit_if_set = [&](DagPtr& dag) {
    if (dag) visit(dag);
  };
  for (StoredDag& dag : inputs.snapshot.dags) visit_if_set(dag.definition);
  for (StoredRun& run : inputs.snapshot.runs) {
    visit(run.definition);
    for (auto& [version, callee] : run.callee_definitions) visit(callee);
  }
  if (!inputs.deploy) return;
  for (DagFile& file : inputs.deploy->files) visit_if_set(file.dag);
}

class DefinitionRewriter {
 public:
  explicit DefinitionRewriter(ForecastInputs& inputs) {
    for (const LastRunTask& task : inputs.last_runs) {
      const std::string part = part_of_name(task.id);
      if (part.empty()) continue;
      std::string& items = last_items_[{task.dag, std::string(family_of(task.id))}];
      (items += items.empty() ? "" : ",") += json_quoted(label_of_part(part));
    }
    each_definition(inputs, [&](const DagPtr& dag) {
      for (const Task& task : dag->tasks) called_.insert(task.extras->call);
    });
  }

  DagPtr playable(const DagPtr& original) {
    DagPtr& known = rewritten_[original];
    if (known) return known;
    Dag dag = *original;
    disable_references(dag.env);
    // A caller's param may have come from an output, and what stands in for that must not be refused.
    for (Param& param : dag.params) param = {.name = param.name, .fallback = param.fallback};
    for (Task& task : dag.tasks) rewrite(dag, task);
    return known = std::make_shared<const Dag>(std::move(dag));
  }

 private:
  void rewrite(const Dag& dag, Task& task) const {
    TaskExtras& extras = task.extras.edit();
    extras.expect.clear();
    for (std::string& argument : task.argv) disable_references(argument);
    disable_references(extras.image);
    disable_references(extras.approval);
    disable_references(task.env);
    disable_references(extras.call_params);
    const bool is_known = !called_.contains(dag.id) && std::ranges::all_of(extras.matrix, reads_only_params);
    if (is_made_at_run_time(task) && !is_known)
      extras.matrix = {{.name = std::string(kAssumedAxis), .source = last_instances(dag, task)}};
    task.extras.share_if_equal({});
  }

  /// Returns one axis, as a JSON array, that gives the instances the names that they had in the last run.
  [[nodiscard]] std::string last_instances(const Dag& dag, const Task& task) const {
    auto items = last_items_.find({dag.id, task.id});
    if (items == last_items_.end()) items = last_items_.find({dag.renamed_from, task.id});
    std::string array = items == last_items_.end() ? R"(["?"])" : '[' + items->second + ']';
    disable_references(array);
    return array;
  }

  std::map<std::pair<std::string, std::string>, std::string> last_items_;  ///< By DAG and task.
  std::set<std::string> called_;
  std::map<DagPtr, DagPtr> rewritten_;
};

}  // namespace

void make_playable(ForecastInputs& inputs) {
  DefinitionRewriter rewriter(inputs);
  each_definition(inputs, [&](DagPtr& dag) { dag = rewriter.playable(dag); });
}

bool has_assumed_matrix(const Task& task) {
  return !task.extras->matrix.empty() && task.extras->matrix.front().name == kAssumedAxis;
}

}  // namespace dagward::engine
