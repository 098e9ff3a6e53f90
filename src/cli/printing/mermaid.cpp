#include "cli/printing/mermaid.hpp"

#include <fmt/core.h>

#include "dagward/model/definition/instances.hpp"

namespace dagward::cli {
namespace {

std::string label_of(const Task& task) {
  std::string label = task.id;
  if (is_made_at_run_time(task)) {
    label += " × ?";
  } else if (task.fans_out()) {
    label += fmt::format(" × {}", count_instances(task));
  }
  if (!task.extras->call.empty()) label += ": " + task.extras->call;
  if (task.poll) label += ", every " + format_duration(*task.poll);
  return label;
}

}  // namespace

// Nodes are numbered, since an id may be one of Mermaid's own words, such as `end`. No id holds a quote.
std::string mermaid_of(const Dag& dag) {
  std::string text = "flowchart LR\n";
  for (TaskIndex index = 0; const Task& task : dag.tasks) {
    const auto [open, close] = !task.extras->approval.empty() ? std::pair("{{", "}}")
                               : task.fans_out()              ? std::pair("[[", "]]")
                               : !task.extras->call.empty()   ? std::pair("([", "])")
                               : is_join(task)                ? std::pair("((", "))")
                                                              : std::pair("[", "]");
    text += fmt::format("  t{}{}\"{}\"{}\n", index++, open, label_of(task), close);
  }
  for (TaskIndex index = 0; const Task& task : dag.tasks) {
    const std::string arrow = task.when == When::Success ? "-->" : fmt::format("-.->|{}|", name_of(task.when));
    const std::string by_item =
        task.when == When::Success ? "==>|each|" : fmt::format("-.->|each, {}|", name_of(task.when));
    for (const TaskIndex need : task.needs)
      text += fmt::format("  t{} {} t{}\n", need, need == task.each ? by_item : arrow, index);
    ++index;
  }
  return text;
}

}  // namespace dagward::cli
