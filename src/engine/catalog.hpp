#pragma once

// Keeps the active DAGs equal to the files that are there.

#include "state.hpp"

namespace dagward::engine {

void apply_catalog(State& state, const Catalog& catalog);

/// Makes `definition` the DAG's own, without saving anything.
void use_definition(State& state, DagState& dag, DagPtr definition);

}  // namespace dagward::engine
