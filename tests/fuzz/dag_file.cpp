#include "dagward/dagfile/dagfile.hpp"
#include "dagward/model/text.hpp"
#include "target.hpp"

void try_input(std::string_view input) {
  using namespace dagward;
  const dagfile::Checked checked = dagfile::check_text("fuzz.yaml", input, "UTC");
  invariant((checked.dag == nullptr) != checked.diagnostics.empty(), "a file gives a DAG or says why not");
  invariant(find_unstorable(dagfile::render(checked.diagnostics)) == std::string::npos, "a message can be stored");
  if (!checked.dag) return;
  invariant(topological_order(*checked.dag, successors_of(*checked.dag)).size() == checked.dag->tasks.size(),
            "a DAG has no cycle");
  for (const Task& task : checked.dag->tasks)
    invariant(find_unstorable(task.script) == std::string::npos, "a script can be stored");
}
