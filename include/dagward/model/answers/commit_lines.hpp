#pragma once

#include "dagward/model/incident.hpp"

namespace dagward {

/// Returns a line for each of the incident's commits, and a last one that counts those that it does not list.
std::vector<std::string> commit_lines(const IncidentDetails& trouble);

}  // namespace dagward
