#pragma once

// The options by which a command chooses many DAGs, runs or incidents.

#include "cli/framework/command.hpp"
#include "dagward/model/json.hpp"

namespace dagward::cli {

inline constexpr Option kTagOption{"--tag TAG", "Only the DAGs with this tag"};
inline constexpr Option kOwnerOption{"--owner OWNER", "Only the DAGs with this owner"};

/// Returns the options, followed by those of all selectors.
std::vector<Option> with_selectors(std::vector<Option> options);

bool has_selectors(const Arguments& arguments);

/// Returns the arguments of a request, with the selectors that were given added.
Json with_selectors_of(const Arguments& arguments, Json request = Json::object());

}  // namespace dagward::cli
