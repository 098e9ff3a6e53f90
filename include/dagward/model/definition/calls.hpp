#pragma once

// What can be wrong between DAGs whose tasks call each other with `dag`.

#include "dagward/model/definition/dag.hpp"

namespace dagward {

/// Finds the DAGs whose calls lead back to themselves, directly or by way of an `after`. The result maps each one's id
/// to a sentence with its cycle.
std::map<std::string, std::string> call_cycles(const std::vector<DagPtr>& dags);

/// Returns why the task of `caller` can never start a run of `callee`, such as for a param that it lacks.
std::optional<std::string> call_problem(const Dag& caller, const Task& task, const Dag& callee);

/// Returns the first of those mistakes for each DAG that has one. A call of a DAG that is not among these is none.
std::map<std::string, std::string> call_problems(const std::vector<DagPtr>& dags);

}  // namespace dagward
