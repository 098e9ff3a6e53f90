#pragma once

#include <optional>
#include <string>

#include "dagward/model/states.hpp"

namespace dagward::kubernetes {

/// How an attempt ends, where that is not simply as its worker says.
struct Ending {
  std::optional<Reason> reason;  ///< With none, the attempt was stopped.
  std::string cause;
};

/// What to do about an attempt now. The same step is given until the facts change, so each action is one to keep up.
struct Step {
  enum class Action : std::uint8_t {
    Wait,
    Create,
    Upload,
    Follow,   ///< Have a stream to the worker.
    Confirm,  ///< Read the pod afresh, since a watch can fall behind without a sign.
    Dismiss,  ///< Let the worker exit, so that the kubelet tells why it ended the pod.
    End
  };

  Action action = Action::Wait;
  std::string obstacle;
  bool is_unproved = false;
  std::optional<Ending> ending;  ///< If the action is `End` and this is unset, the worker's outcome stands.
};

inline Step end_with(std::optional<Reason> reason, std::string cause) {
  return {.action = Step::Action::End, .ending = Ending{reason, std::move(cause)}};
}

}  // namespace dagward::kubernetes
