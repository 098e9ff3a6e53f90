#pragma once

#include "dagward/model/json.hpp"

namespace dagward::cli {

void print_dags(const Json& daemon, const Json& dags);

/// Prints what is wrong with the daemon, and with each broken DAG.
void print_problems(const Json& daemon, const Json& dags);

}  // namespace dagward::cli
