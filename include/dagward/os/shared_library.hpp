#pragma once

namespace dagward::os {

/// A library that is loaded only once it is needed, and then stays. libpq and libcurl bring thirty more with them, and
/// loading those would be half the time of a command that only sends the daemon a request.
class SharedLibrary {
 public:
  /// Throws `std::runtime_error`, as `find` does.
  explicit SharedLibrary(const char* file);

  template <class Function>
  [[nodiscard]] Function* find(const char* name) const {
    return reinterpret_cast<Function*>(address_of(name));
  }

 private:
  [[nodiscard]] void* address_of(const char* name) const;

  void* handle_;
};

}  // namespace dagward::os

/// Declares a member that points to the function of this name in the `SharedLibrary` member `library`.
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name that is declared.
#define DAGWARD_LIBRARY_FUNCTION(name) decltype(::name)* name = library.find<decltype(::name)>(#name)
