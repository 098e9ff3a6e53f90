#pragma once

// The keys besides `schedule` and `after` that say when a DAG starts, and when it must be done.

#include "dagward/dagfile/value.hpp"
#include "dagward/model/definition/dag.hpp"

namespace dagward::dagfile {

void read_due(const Value& value, Dag& dag);
/// A relative pattern begins at `dag.folder`.
void read_watch(const Value& value, Dag& dag);

/// Reports those of the keys that do not go together.
void check_start_keys(const Value& root);

}  // namespace dagward::dagfile
