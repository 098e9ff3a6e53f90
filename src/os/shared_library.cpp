#include "dagward/os/shared_library.hpp"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace dagward::os {
namespace {

void* unless_null(void* found) {
  if (found == nullptr) throw std::runtime_error(std::string("cannot load a library: ") + ::dlerror());
  return found;
}

}  // namespace

SharedLibrary::SharedLibrary(const char* file) : handle_(unless_null(::dlopen(file, RTLD_NOW))) {}

void* SharedLibrary::address_of(const char* name) const { return unless_null(::dlsym(handle_, name)); }

}  // namespace dagward::os
