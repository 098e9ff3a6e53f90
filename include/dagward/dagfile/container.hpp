#pragma once

// The parts of the container keys that the configuration and the daemon need too.

#include "dagward/dagfile/value.hpp"

namespace dagward::dagfile {

/// Returns why the text is not the name of an image, or nothing if it is. Check a name that was made at run time too,
/// or the container engine might take it for an option.
std::optional<std::string> image_problem(std::string_view image);

/// Whether a volume's source names a volume that the container engine manages, rather than a path.
bool is_named_volume(std::string_view source);

/// Reads `container_args`, and reports any option that would take the container out of Dagward's control.
void read_container_args(const Value& list, std::vector<std::string>& options);

}  // namespace dagward::dagfile
