#pragma once

#include <optional>

#include "dagward/api/http.hpp"

namespace dagward::api {

/// The body of a response that goes on for as long as the client stays. The server calls it on its own thread, so no
/// call may block.
class BodyStream {
 public:
  struct Piece {
    std::string bytes;  ///< These are sent now. There may be none.
    Duration pause;     ///< The server asks for the next piece after this time, or sooner if it is woken.
  };

  virtual ~BodyStream() = default;

  /// Any thread may call `wake` from now on, to have the server ask for the next piece.
  virtual void start(std::function<void()> wake) = 0;
  /// Gives nothing once the body has ended.
  virtual std::optional<Piece> next() = 0;
};

}  // namespace dagward::api
