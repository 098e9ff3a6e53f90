#pragma once

#include <list>

#include "kubernetes/transport/loop_thread.hpp"

namespace dagward::kubernetes {

/// Lets a limited number of calls go on at once, in the order in which they ask.
class Turns {
 public:
  Turns(LoopThread& loop, std::size_t most) : loop_(loop), most_(most) {}

  /// Calls back when it is the caller's turn, which lasts until the handle is dropped.
  Handle take(os::Callback on_turn);

 private:
  struct Ticket {
    os::Callback on_turn;
    Handle call;  ///< It is set once the turn has come.
  };

  void serve_waiting();

  LoopThread& loop_;
  std::size_t most_;
  std::list<Ticket> waiting_;
  std::list<Ticket> served_;
};

}  // namespace dagward::kubernetes
