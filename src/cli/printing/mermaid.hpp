#pragma once

#include "dagward/model/definition/dag.hpp"

namespace dagward::cli {

/// Returns a Mermaid flowchart with one node for each task. A task's instances share its node.
std::string mermaid_of(const Dag& dag);

}  // namespace dagward::cli
