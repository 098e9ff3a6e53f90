#pragma once

#include <string>

#include "dagward/model/definition/tree.hpp"

namespace dagward::worker {

/// Says that the run's tree has been deleted or replaced, in words for an attempt's cause. The text is empty if the
/// tree is still there.
std::string loss_of(const Tree& tree);

}  // namespace dagward::worker
