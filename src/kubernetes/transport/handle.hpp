#pragma once

#include <utility>

#include "dagward/os/loop.hpp"

namespace dagward::kubernetes {

/// Stands for something that goes on in the background. Dropping the handle, or assigning to it, cancels that, and none
/// of its callbacks is called afterwards. One of those callbacks may do so too.
class [[nodiscard]] Handle {
 public:
  Handle() = default;
  explicit Handle(os::Callback cancel) : cancel_(std::move(cancel)) {}
  Handle(Handle&& other) noexcept : cancel_(std::exchange(other.cancel_, nullptr)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(cancel_, other.cancel_);
    return *this;
  }
  ~Handle() {
    if (cancel_) cancel_();
  }

  /// Returns a handle for something that cancels itself when it is destroyed.
  static Handle owning(auto pointer) {
    return Handle([owned = std::move(pointer)] {});
  }

  /// Whether it was given something to stand for. That may have ended since.
  explicit operator bool() const { return static_cast<bool>(cancel_); }

 private:
  os::Callback cancel_;
};

}  // namespace dagward::kubernetes
