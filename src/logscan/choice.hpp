#pragma once

// Which of the clues in a log explains the failure at its end.

#include "logscan/clues.hpp"

namespace dagward::logscan {

struct Choice {
  Clue clue;
  bool is_far_from_end = false;
};

/// Errors that follow each other closely are one failure, and the first that gives a reason explains it. If the
/// program goes on and fails again, the later failure counts. Returns nothing if it has got over all its errors.
std::optional<Choice> choose_clue(Lines lines);

}  // namespace dagward::logscan
