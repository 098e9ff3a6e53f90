#pragma once

#include <deque>
#include <span>

#include "dagward/dagfile/yaml.hpp"

namespace dagward::dagfile {

/// Merges the roots of a DAG's files, each over those before it, and reports mistakes to `source`, which is the last
/// one's. The result has no `extends` and no `x-` keys. It shares nodes with the layers, and adds its own to `nodes`.
const Node& merge_layers(std::span<const Node* const> layers, SourceFile& source, std::deque<Node>& nodes);

}  // namespace dagward::dagfile
