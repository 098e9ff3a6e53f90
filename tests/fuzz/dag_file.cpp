#include "dagfile/checker.hpp"
#include "dagward/model/text.hpp"
#include "target.hpp"

// What follows a line of `===` is the content of every base and file of holidays that the DAG file names.
void try_input(std::string_view input) {
  using namespace dagward;
  constexpr std::string_view kSeparator = "\n===\n";
  const std::string_view file = input.substr(0, input.find(kSeparator));
  const std::string_view named = input.substr(std::min(file.size() + kSeparator.size(), input.size()));
  dagfile::Checker checker("UTC", [&](const std::string&) { return std::string(named); });
  const dagfile::Checked checked = checker.check("fuzz.yaml", std::string(file));
  invariant((checked.dag == nullptr) != checked.diagnostics.empty(), "a file gives a DAG or says why not");
  invariant(find_unstorable(dagfile::render(checked.diagnostics)) == std::string::npos, "a message can be stored");
  if (!checked.dag) return;
  invariant(topological_order(*checked.dag, successors_of(*checked.dag)).size() == checked.dag->tasks.size(),
            "a DAG has no cycle");
  for (const Task& task : checked.dag->tasks)
    invariant(find_unstorable(task.script) == std::string::npos, "a script can be stored");
  if (checked.dag->resolved.empty()) return;
  const DagPtr again = checker.check("fuzz.yaml", checked.dag->resolved).dag;
  invariant(again && again->tasks == checked.dag->tasks, "the resolved file gives the same tasks");
}
