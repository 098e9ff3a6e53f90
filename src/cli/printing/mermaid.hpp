#pragma once

#include "dagward/model/dag.hpp"

namespace dagward::cli {

/// A flowchart with a node for each task. A task's instances are one node.
std::string mermaid_of(const Dag& dag);

}  // namespace dagward::cli
