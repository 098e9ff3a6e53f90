#pragma once

#include <memory>

namespace dagward {

/// A value whose copies share its memory until one of them is edited. A new one takes no memory beyond a pointer.
template <class T>
class Shared {
 public:
  Shared() = default;
  explicit Shared(T value) : value_(std::make_shared<T>(std::move(value))) {}

  const T& operator*() const {
    static const T initial{};
    return value_ ? *value_ : initial;
  }
  const T* operator->() const { return &**this; }

  /// References that were taken before this call must not be used after it.
  T& edit() {
    if (value_.use_count() != 1) value_ = std::make_shared<T>(**this);
    return *value_;
  }

  /// Gives up its own memory if it is equal to a new value or to `other`.
  void share_if_equal(const Shared& other) {
    if (*this == Shared()) {
      value_.reset();
    } else if (*this == other) {
      value_ = other.value_;
    }
  }

  bool operator==(const Shared& other) const { return value_ == other.value_ || **this == *other; }

 private:
  std::shared_ptr<T> value_;
};

}  // namespace dagward
