#pragma once

#include <string>

#include "dagward/model/definition/tree.hpp"

namespace dagward::worker {

/// A commit that is checked out again is as good as the first for a run's next task, but not for one that is at work in
/// it. So this gives a commit's tree the identity of its present checkout.
void note_checkout(Tree& tree);

/// Says that the run's tree has been deleted, replaced or damaged, in words for an attempt's cause. The text is empty
/// if the tree is still there.
std::string loss_of(const Tree& tree);

}  // namespace dagward::worker
