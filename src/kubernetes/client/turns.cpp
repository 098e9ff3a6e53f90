#include "kubernetes/client/turns.hpp"

namespace dagward::kubernetes {

Handle Turns::take(os::Callback on_turn) {
  const auto ticket = waiting_.insert(waiting_.end(), {std::move(on_turn)});
  serve_waiting();
  return Handle([this, ticket] {
    (ticket->call ? served_ : waiting_).erase(ticket);
    serve_waiting();
  });
}

void Turns::serve_waiting() {
  while (served_.size() < most_ && !waiting_.empty()) {
    served_.splice(served_.end(), waiting_, waiting_.begin());
    served_.back().call = loop_.after(0s, std::move(served_.back().on_turn));
  }
}

}  // namespace dagward::kubernetes
